"""Hands on PostgreSQL: a row of arrays for each 1,000 hands of a job.

A row and an index entry for each hand would take six times the CPU and five times the disk.
"""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, FromClause, Integer, bindparam, delete, func, select

from camelcards.infra.database.bulk import in_array
from camelcards.infra.database.postgresql import driver_of
from camelcards.infra.database.tables import hand_chunks, hands
from camelcards.scoring.rules import HAND_SIZE
from camelcards.scoring.scores import HandColumns

CHUNK_SIZE = 1000

# In the binary format, an array is a header, and then a length and a value for each element.
# The header is: dimensions, has nulls, element type, length, lower bound.
_ARRAY_HEADER = struct.Struct(">5i")
_TYPE_OIDS = {">i2": 21, ">i4": 23, ">i8": 20}
_ARRAY_TYPES = {
    "line": ">i4",
    "bid": ">i8",
    "part1_type": ">i2",
    "part1_rank": ">i4",
    "part2_type": ">i2",
    "part2_rank": ">i4",
}
_ELEMENTS = {
    name: np.dtype([("size", ">i4"), ("value", kind)]) for name, kind in _ARRAY_TYPES.items()
}
_CARDS = np.dtype([("value", f"S{HAND_SIZE}"), ("space", "S1")])
# The number of fields, and then a length and a value for job_key, first_line and last_line.
_ROW_START = struct.Struct(">hiqiiii")
_COLUMNS = ", ".join(("job_key", "first_line", "last_line", *HandColumns._fields))
_COPY_START = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_NULL = (-1).to_bytes(4, signed=True)
_COPY_END = b"\xff\xff"
COPY = f"COPY hand_chunks ({_COLUMNS}) FROM STDIN (FORMAT binary)"

_READ = (
    f"SELECT job_key, first_line, {', '.join(HandColumns._fields)} FROM hand_chunks"
    " WHERE job_key = ANY(%s::bigint[]) AND first_line <= %s AND last_line >= %s"
    " ORDER BY job_key, first_line"
)
_DELETE = delete(hand_chunks).where(in_array(hand_chunks.c.job_key, "job_keys"))


def insert(connection: Connection, hands_by_job_key: Mapping[int, HandColumns]) -> None:
    with driver_of(connection).cursor() as cursor, cursor.copy(COPY) as copy:
        for data in binary_copy_data(hands_by_job_key):
            copy.write(data)


def binary_copy_data(hands_by_job_key: Mapping[int, HandColumns]) -> Iterator[bytes]:
    yield _COPY_START
    for job_key, columns in hands_by_job_key.items():
        for start in range(0, len(columns.line), CHUNK_SIZE):
            chunk = [column[start : start + CHUNK_SIZE] for column in columns]
            row = [_ROW_START.pack(3 + len(chunk), 8, job_key, 4, chunk[0][0], 4, chunk[0][-1])]
            is_consecutive = chunk[0][-1] - chunk[0][0] == len(chunk[0]) - 1
            for name, values in zip(HandColumns._fields, chunk, strict=True):
                if name == "line" and is_consecutive:
                    row.append(_NULL)
                else:
                    field = _encode(name, values)
                    row += len(field).to_bytes(4), field
            yield b"".join(row)
    yield _COPY_END


def _encode(name: str, values: NDArray[Any]) -> bytes:
    if name == "cards":
        cards = np.empty(len(values), _CARDS)
        cards["value"], cards["space"] = values, b" "
        return cards.tobytes()[:-1]
    elements = np.empty(len(values), _ELEMENTS[name])
    elements["size"], elements["value"] = elements["value"].itemsize, values
    header = _ARRAY_HEADER.pack(1, 0, _TYPE_OIDS[_ARRAY_TYPES[name]], len(values), 1)
    return header + elements.tobytes()


def _decode(name: str, field: bytes) -> NDArray[Any]:
    if name == "cards":
        return np.frombuffer(field + b" ", _CARDS)["value"]
    return np.frombuffer(field, _ELEMENTS[name], offset=_ARRAY_HEADER.size)["value"]


def read(
    connection: Connection, job_keys: Collection[int], first_line: int, last_line: int
) -> dict[int, HandColumns]:
    """Read hands in the binary format, since an object for each value would be most of the cost."""
    with driver_of(connection).cursor(binary=True) as cursor:
        result = cursor.execute(_READ, (list(job_keys), last_line, first_line)).pgresult
        assert result
        chunks = defaultdict(list)
        for row in range(result.ntuples):
            key, first, lines, *fields = (
                result.get_value(row, n) or b"" for n in range(result.nfields)
            )
            others = list(map(_decode, HandColumns._fields[1:], fields))
            counted = np.arange(len(others[0]), dtype=np.int32) + int.from_bytes(first)
            chunks[int.from_bytes(key)].append(
                [_decode("line", lines) if lines else counted, *others]
            )
    found = {}
    for job_key, its_chunks in chunks.items():
        columns = [np.concatenate(parts) for parts in zip(*its_chunks, strict=True)]
        wanted = slice(*columns[0].searchsorted([first_line, last_line + 1]))
        found[job_key] = HandColumns(*(column[wanted] for column in columns))
    return found


def remove(connection: Connection, job_keys: Collection[int]) -> None:
    connection.execute(_DELETE, {"job_keys": list(job_keys)})


@cache
def unnested(*names: str) -> FromClause:
    """Select these columns of the job `:job_key`, with a row for each hand."""
    return _unnest(select(hand_chunks).filter_by(job_key=bindparam("job_key")).subquery(), names)


@cache
def unnested_from_line(descending: bool) -> FromClause:
    """Select the hands of the first `:chunks` chunks that reach past the line `:after`."""
    first, last = hand_chunks.c["first_line", "last_line"]
    after = bindparam("after", type_=hand_chunks.c.job_key.type)
    chunks = select(hand_chunks).filter_by(job_key=bindparam("job_key"))
    chunks = chunks.where(first < after if descending else last > after)
    nearest = chunks.order_by(first.desc() if descending else first).limit(bindparam("chunks"))
    return _unnest(nearest.subquery(), HandColumns._fields)


@cache
def unnested_by_rank(rank: str) -> FromClause:
    """Select a job's hands for a query that keeps few of many hands by this rank.

    Any chunk may hold any rank. So only that array is unnested, and the other values are looked up
    by subscript for the hands that remain.
    """
    numbered = select(
        hand_chunks,
        func.unnest(hand_chunks.c[rank], type_=Integer).label("rank"),
        func.generate_series(1, CHUNK_SIZE, type_=Integer).label("n"),
    )
    hand = numbered.where(hand_chunks.c.job_key == bindparam("job_key")).subquery().c
    values = {name: hand[name][hand.n] for name in _ARRAY_TYPES}
    values["line"] = func.coalesce(values["line"], hand.first_line + hand.n - 1)
    values |= {rank: hand.rank, "cards": func.split_part(hand.cards, " ", hand.n)}
    return select(*(values[name].label(name) for name in HandColumns._fields)).subquery()


def _unnest(chunks: FromClause, names: Collection[str]) -> FromClause:
    arrays: dict[str, Any] = {name: chunks.c[name] for name in _ARRAY_TYPES}
    counted = select(func.generate_series(chunks.c.first_line, chunks.c.last_line)).correlate(
        chunks
    )
    arrays["line"] = func.coalesce(chunks.c.line, func.array(counted.scalar_subquery()))
    arrays["cards"] = func.string_to_array(chunks.c.cards, " ")
    return select(
        *(func.unnest(arrays[name], type_=hands.c[name].type).label(name) for name in names)
    ).subquery()
