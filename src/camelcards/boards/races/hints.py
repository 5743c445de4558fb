"""Hints: the mistakes that explain a wrong claim. They are found after the verdict, and stored."""

from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import select, update

from camelcards.checker.findings import Explanation
from camelcards.infra.database.tables import claims, inputs
from camelcards.infra.runtime import Runtime, Transaction

EXPLANATIONS = TypeAdapter(list[Explanation])


class WrongAnswer(NamedTuple):
    """A wrong answer to one racer's input. All claims of it share one hint."""

    job_key: int
    part: int
    answer: int


def stored_hint_or_input(runtime: Runtime, wrong_answer: WrongAnswer) -> list[Explanation] | bytes:
    """Return the stored hint if there is one, or else the input from which to compute it."""
    query = select(claims.c.explanations).filter_by(**wrong_answer._asdict())
    with runtime.database.reading() as connection:
        hints = list(connection.scalars(query))
        if hints and None not in hints:
            return EXPLANATIONS.validate_python(hints[0])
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
