"""Find ranks without counting all the players above.

Ranks are not stored, since one new leader would change them all. A winnings board keeps a
histogram of its results instead, in buckets of a few hundred rows. A rank is the sum of the
buckets before the player's own, plus a count within that one. A race is small, and has no buckets.
"""

from collections import Counter
from collections.abc import Collection
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    FromClause,
    ScalarSelect,
    bindparam,
    func,
    insert,
    literal,
    select,
    update,
)

from camelcards.infra.database.bulk import in_array
from camelcards.infra.database.tables import IN_RANK_ORDER, rank_buckets, standings

BUCKET_ROWS = 512
# The first bucket starts below every result.
_LOWEST = -(2**62)
_SCOPE = ("board_key", "period", "part")


class Bucket(NamedTuple):
    board_key: int
    period: int
    part: int
    first_result: int


# The count is None if the bucket is a board's first, and has no row yet.
_BucketAndCount = tuple[Bucket, int | None]


def _same_scope(table: FromClause) -> list[ColumnElement[bool]]:
    return [table.c[name] == standings.c[name] for name in _SCOPE]


def _of_own_bucket(name: str) -> ScalarSelect[Any]:
    """Select a column of the bucket that holds the outer query's row of `standings`."""
    query = select(rank_buckets.c[name]).where(
        *_same_scope(rank_buckets), rank_buckets.c.first_result <= standings.c.result
    )
    nearest = query.order_by(rank_buckets.c.first_result.desc()).limit(1)
    return nearest.correlate(standings).scalar_subquery()


_FIRST_RESULT = func.coalesce(_of_own_bucket("first_result"), literal(_LOWEST, BigInteger))
_OTHERS = standings.alias("others")
_BETTER_IN_BUCKET = (
    select(func.count())
    .where(*_same_scope(_OTHERS), IN_RANK_ORDER)
    .where(_OTHERS.c.result >= _FIRST_RESULT, _OTHERS.c.result < standings.c.result)
    .correlate(standings)
    .scalar_subquery()
)
_OF_JOBS = in_array(standings.c.job_key, "job_keys")
_POSITIONS = select(standings.c.job_key, _FIRST_RESULT, _BETTER_IN_BUCKET).where(
    _OF_JOBS, standings.c.part == bindparam("part")
)
_BUCKETS_OF_JOBS = select(*standings.c[_SCOPE], _FIRST_RESULT, _of_own_bucket("row_count")).where(
    _OF_JOBS
)
_COUNTS_BEFORE = (
    select(rank_buckets.c.first_result, rank_buckets.c.row_count)
    .where(*(rank_buckets.c[name] == bindparam(name) for name in _SCOPE))
    .where(rank_buckets.c.first_result <= bindparam("first_result"))
    .order_by(rank_buckets.c.first_result)
)
_ADD = (
    update(rank_buckets)
    .where(*(rank_buckets.c[name] == bindparam(f"its_{name}") for name in Bucket._fields))
    .values(row_count=rank_buckets.c.row_count + bindparam("change"))
)


def find_ranks(
    connection: Connection, board_key: int, period: int, part: int, job_keys: Collection[int]
) -> dict[int, int]:
    """Return the ranks of these entries by job key. One that is not ranked is left out."""
    positions = connection.execute(_POSITIONS, {"job_keys": list(job_keys), "part": part}).all()
    rows_before = {_LOWEST: 0}
    if (last := max((first for _, first, _ in positions), default=_LOWEST)) > _LOWEST:
        counts = connection.execute(_COUNTS_BEFORE, Bucket(board_key, period, part, last)._asdict())
        firsts, row_counts = zip(*counts.all(), strict=True)
        rows_before = dict(zip(firsts, accumulate(row_counts, initial=0), strict=False))
    return {key: rows_before[first] + better + 1 for key, first, better in positions}


def buckets_of(connection: Connection, job_keys: Collection[int]) -> list[_BucketAndCount]:
    """Return the bucket of each row that these jobs have in the standings."""
    rows = connection.execute(_BUCKETS_OF_JOBS, {"job_keys": list(job_keys)}) if job_keys else ()
    return [(Bucket(*row[:-1]), row[-1]) for row in rows]


def update_buckets(
    connection: Connection,
    removed: Collection[_BucketAndCount],
    added: Collection[_BucketAndCount],
) -> None:
    """Update the counts, given `buckets_of` before rows were deleted and after the inserts."""
    changes = Counter(bucket for bucket, _ in added)
    changes.subtract(bucket for bucket, _ in removed)
    counts = dict([*removed, *added])
    if new := [each._asdict() | {"row_count": 0} for each, n in counts.items() if n is None]:
        connection.execute(insert(rank_buckets), new)
    _add(connection, {bucket: change for bucket, change in changes.items() if change})
    for bucket, change in changes.items():
        before = counts[bucket] or 0
        # A bucket that holds a large tie stays large, so a split is tried only at each multiple.
        if (before + change) // BUCKET_ROWS > before // BUCKET_ROWS:
            rest: tuple[Bucket, int] | None = bucket, before + change
            while rest and rest[1] >= BUCKET_ROWS:
                rest = _split(connection, *rest)


def _split(connection: Connection, bucket: Bucket, row_count: int) -> tuple[Bucket, int] | None:
    """Cut off the first rows, and return the bucket of the rest with its count, if it is new.

    The cut is just after a result, so that no count has to pass over the players who tie on it.
    """
    scope = {name: getattr(bucket, name) for name in _SCOPE}
    results = select(standings.c.result).filter_by(**scope)
    results = results.where(IN_RANK_ORDER, standings.c.result >= bucket.first_result)
    middle = results.order_by(standings.c.result).offset(BUCKET_ROWS // 2).limit(1)
    upper = bucket._replace(first_result=connection.scalars(middle).one() + 1)
    if connection.execute(select(rank_buckets).filter_by(**upper._asdict())).first():
        return None
    lower = results.where(standings.c.result < upper.first_result).with_only_columns(func.count())
    moved = row_count - connection.scalars(lower).one()
    connection.execute(insert(rank_buckets).values(**upper._asdict(), row_count=moved))
    _add(connection, {bucket: -moved})
    return upper, moved


def _add(connection: Connection, changes: dict[Bucket, int]) -> None:
    rows = [
        {f"its_{name}": value for name, value in bucket._asdict().items()} | {"change": change}
        for bucket, change in changes.items()
    ]
    if rows:
        connection.execute(_ADD, rows)
