"""Hands on SQLite, which has no arrays: a row for each."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from sqlalchemy import Connection, Text, cast, delete, func, select

from camelcards.infra.database.tables import hands
from camelcards.scoring.rules import HAND_SIZE
from camelcards.scoring.scores import HandColumns

_COLUMNS = ", ".join(("job_key", *HandColumns._fields))
_ROWS_IN_AN_INSERT = 250
# Each column comes as one string, because a Python object for each value is most of the cost.
_READ = select(
    hands.c.job_key,
    *(
        func.aggregate_strings(cast(hands.c[name], Text), "" if name == "cards" else ",")
        for name in HandColumns._fields
    ),
).group_by(hands.c.job_key)


def insert(connection: Connection, hands_by_job_key: Mapping[int, HandColumns]) -> None:
    # Many rows to a statement: `executemany` gives up the GIL after each row, and then crawls
    # whenever another thread of the embedded server is busy.
    for job_key, columns in hands_by_job_key.items():
        for start in range(0, len(columns.line), _ROWS_IN_AN_INSERT):
            lines, cards, *numbers = (each[start : start + _ROWS_IN_AN_INSERT] for each in columns)
            fields = np.full(len(lines), job_key), lines, cards.astype(str), *numbers
            values: list[Any] = [None] * len(fields) * len(lines)
            for position, field in enumerate(fields):
                values[position :: len(fields)] = field.tolist()
            placeholders = ",".join([f"({','.join('?' * len(fields))})"] * len(lines))
            connection.exec_driver_sql(
                f"INSERT INTO hands ({_COLUMNS}) VALUES {placeholders}", tuple(values)
            )


def read(
    connection: Connection, job_keys: Collection[int], first_line: int, last_line: int
) -> dict[int, HandColumns]:
    query = _READ.where(hands.c.job_key.in_(job_keys), hands.c.line.between(first_line, last_line))
    found = {}
    for job_key, *joined in connection.execute(query):
        columns = [
            np.frombuffer(text.encode(), f"S{HAND_SIZE}")
            if name == "cards"
            else np.fromstring(text, np.int64 if name == "bid" else np.int32, sep=",")
            for name, text in zip(HandColumns._fields, joined, strict=True)
        ]
        by_line = columns[0].argsort(kind="stable")
        found[job_key] = HandColumns(*(column[by_line] for column in columns))
    return found


def remove(connection: Connection, job_keys: Collection[int]) -> None:
    connection.execute(delete(hands).where(hands.c.job_key.in_(job_keys)))
