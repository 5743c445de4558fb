"""The service as a tutorial would build it: a message a job, and an ORM object a hand."""

import os

from celery import Celery
from fastapi import Body, FastAPI
from sqlalchemy import BigInteger, ForeignKey, create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from benchmarks import plain

engine = create_engine(os.environ["DATABASE_URL"])
worker = Celery(broker=os.environ["BROKER_URL"])
api = FastAPI()


class Base(DeclarativeBase):
    pass


class Job(Base):
    __tablename__ = "textbook_jobs"

    id: Mapped[int] = mapped_column(primary_key=True)
    input: Mapped[str]
    status: Mapped[str] = mapped_column(default="queued")
    part1: Mapped[int | None] = mapped_column(BigInteger)
    part2: Mapped[int | None] = mapped_column(BigInteger)


class Hand(Base):
    __tablename__ = "textbook_hands"

    job_id: Mapped[int] = mapped_column(ForeignKey(Job.id), primary_key=True)
    line: Mapped[int] = mapped_column(primary_key=True)
    cards: Mapped[str]
    bid: Mapped[int]
    part1_type: Mapped[str]
    part1_rank: Mapped[int]
    part2_type: Mapped[str]
    part2_rank: Mapped[int]


@api.post("/v1/jobs", status_code=202)
def submit(text: str = Body(media_type="text/plain")) -> dict[str, int]:
    with Session(engine) as session:
        session.add(job := Job(input=text))
        session.commit()
        score.delay(job.id)
        return {"id": job.id}


@worker.task(ignore_result=True)
def score(job_id: int) -> None:
    with Session(engine) as session:
        job = session.get_one(Job, job_id)
        hands = plain.parse(job.input)
        first, second = plain.ranks(hands, 1), plain.ranks(hands, 2)
        session.add_all(
            Hand(
                job_id=job_id,
                line=index + 1,
                cards=cards,
                bid=bid,
                part1_type=str(plain.groups(cards, 1)),
                part1_rank=first[index],
                part2_type=str(plain.groups(cards, 2)),
                part2_rank=second[index],
            )
            for index, (cards, bid) in enumerate(hands)
        )
        job.part1, job.part2 = plain.total(hands, first), plain.total(hands, second)
        job.status = "succeeded"
        session.commit()


if __name__ == "__main__":
    Base.metadata.create_all(engine)
