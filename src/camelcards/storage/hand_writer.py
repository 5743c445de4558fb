"""Write hand rows as fast as each database takes them. This is where a job's time goes."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import numpy as np
import psycopg
from sqlalchemy import Connection

from camelcards.scoring.scores import HandColumns

_COLUMNS = ", ".join(("job_key", *HandColumns._fields))

# A row of PostgreSQL's binary COPY format is a field count, then a size and a value for each
# field. Every field here has a fixed width, so a NumPy record array can be that format.
_COPY_TYPES = {
    "job_key": ">i8",
    "line": ">i4",
    "cards": "S5",
    "bid": ">i8",
    "part1_type": ">i2",
    "part1_rank": ">i4",
    "part2_type": ">i2",
    "part2_rank": ">i4",
}
_COPY_ROW = np.dtype(
    [("field_count", ">i2")]
    + [
        pair
        for name, kind in _COPY_TYPES.items()
        for pair in ((f"{name}_size", ">i4"), (name, kind))
    ]
)
_COPY_START = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_COPY_END = b"\xff\xff"
_ROWS_IN_A_WRITE = 50_000
_ROWS_IN_AN_INSERT = 250


def insert_hands(connection: Connection, hands_by_job_key: Mapping[int, HandColumns]) -> None:
    if connection.dialect.name == "postgresql":
        _copy(connection, hands_by_job_key)
    else:
        _insert(connection, hands_by_job_key)


def _copy(connection: Connection, hands_by_job_key: Mapping[int, HandColumns]) -> None:
    driver = cast("psycopg.Connection[Any]", connection.connection.driver_connection)
    statement = f"COPY hands ({_COLUMNS}) FROM STDIN (FORMAT binary)"
    with driver.cursor() as cursor, cursor.copy(statement) as copy:
        for data in binary_copy_data(hands_by_job_key):
            copy.write(data)


def binary_copy_data(hands_by_job_key: Mapping[int, HandColumns]) -> Iterator[bytes]:
    yield _COPY_START
    for job_key, columns in hands_by_job_key.items():
        for start in range(0, len(columns.line), _ROWS_IN_A_WRITE):
            values = [column[start : start + _ROWS_IN_A_WRITE] for column in columns]
            rows = np.empty(len(values[0]), _COPY_ROW)
            rows["field_count"] = len(_COPY_TYPES)
            for name, value in zip(_COPY_TYPES, (job_key, *values), strict=True):
                rows[f"{name}_size"] = _COPY_ROW[name].itemsize
                rows[name] = value
            yield rows.tobytes()
    yield _COPY_END


def _insert(connection: Connection, hands_by_job_key: Mapping[int, HandColumns]) -> None:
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
