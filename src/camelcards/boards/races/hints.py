"""The mistakes behind wrong claims. They are worked out after the verdict, and stored."""

from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import select, update

from camelcards.checker.findings import Explanation
from camelcards.runtime import Runtime, Transaction
from camelcards.storage.tables import claims, inputs

EXPLANATIONS = TypeAdapter(list[Explanation])


class WrongAnswer(NamedTuple):
    """A wrong number for one racer's input. However often it is claimed, it has one diagnosis."""

    job_key: int
    part: int
    answer: int


def stored_hint_or_input(runtime: Runtime, wrong_answer: WrongAnswer) -> list[Explanation] | bytes:
    """What is known already, or else the input to work it out from."""
    alike = select(claims.c.explanations).filter_by(**wrong_answer._asdict())
    with runtime.database.reading() as connection:
        known = list(connection.scalars(alike))
        if known and None not in known:
            return EXPLANATIONS.validate_python(known[0])
        content = connection.scalar(
            select(inputs.c.content).filter_by(job_key=wrong_answer.job_key)
        )
    return [] if content is None else bytes(content)


def store_hint(
    transaction: Transaction, wrong_answer: WrongAnswer, explanations: list[Explanation]
) -> None:
    found = {
        "mistakes": list(dict.fromkeys(id for each in explanations for id in each.mistakes)),
        "explanations": EXPLANATIONS.dump_python(explanations, mode="json"),
    }
    transaction.connection.execute(update(claims).filter_by(**wrong_answer._asdict()).values(found))
