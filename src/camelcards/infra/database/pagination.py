"""Keyset pagination, for every list. A cursor is the last row's sort key, as joined integers."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import BigInteger, ColumnElement, Connection, Row, Select, literal, tuple_

from camelcards.errors import BadRequest
from camelcards.infra.database.columns import UtcTime, from_microseconds, to_microseconds
from camelcards.schemas.paging import Page

AnyRow = Row[*tuple[Any, ...]]
Query = Select[*tuple[Any, ...]]
Item = TypeVar("Item")

BAD_CURSOR = "cursor: should be the next_cursor of this list's previous page"


def parse_cursor(cursor: str, length: int = 1) -> list[int]:
    numbers = cursor.split("_")
    if len(numbers) != length or not all(re.fullmatch("-?[0-9]{1,18}", n) for n in numbers):
        raise BadRequest(BAD_CURSOR)
    return [int(number) for number in numbers]


@dataclass(frozen=True)
class Paginator:
    """Pages a query by its `keys`: integer or time columns that it selects, unique together."""

    query: Query
    keys: Sequence[ColumnElement[Any]]
    descending: bool = False
    # These come after the cursor's condition, because SQLite seeks to the first of two bounds.
    where: Sequence[ColumnElement[bool]] = ()
    # These columns have one value in all rows. They lead the ORDER BY, so that it matches an index.
    index_prefix: Sequence[ColumnElement[Any]] = ()
    parameters: Mapping[str, Any] | None = None

    def rows(
        self, connection: Connection, limit: int | None, cursor: str | None, backwards: bool = False
    ) -> Sequence[AnyRow]:
        """Return the rows after the cursor or, `backwards`, before it. The nearest come first."""
        query, descending = self.query, self.descending != backwards
        if cursor:
            keys, bound = tuple_(*self.keys), self._bound(cursor)
            query = query.where(keys < bound if descending else keys > bound)
        order = (each.desc() if descending else each for each in (*self.index_prefix, *self.keys))
        query = query.where(*self.where).order_by(*order).limit(limit)
        return connection.execute(query, self.parameters).all()

    def page(
        self,
        connection: Connection,
        limit: int,
        cursor: str | None,
        to_item: Callable[[AnyRow], Item],
    ) -> Page[Item]:
        rows = self.rows(connection, limit + 1, cursor)
        items = [to_item(row) for row in rows[:limit]]
        return Page(items=items, next_cursor=self.next_cursor(rows, limit))

    def next_cursor(self, rows: Sequence[AnyRow], limit: int) -> str | None:
        """Return the next page's cursor, if any. `rows` must have been read with `limit + 1`."""
        return self.cursor_of(rows[limit - 1]) if len(rows) > limit else None

    def previous_cursor(self, connection: Connection, limit: int, cursor: str | None) -> str | None:
        """Return the previous page's cursor: "" for the first page, None if there is none."""
        if not cursor:
            return None
        rows = self.rows(connection, limit, cursor, backwards=True)
        return self.cursor_of(rows[-1]) if len(rows) == limit else ""

    def cursor_of(self, row: AnyRow) -> str:
        values = (row._mapping[key] for key in self.keys)
        return "_".join(str(to_microseconds(v) if isinstance(v, datetime) else v) for v in values)

    def _bound(self, cursor: str) -> ColumnElement[Any]:
        try:
            values = [
                literal(from_microseconds(number), key.type)
                if isinstance(key.type, UtcTime)
                # BigInteger, because a forged cursor may not fit a narrower column.
                else literal(number, BigInteger)
                for key, number in zip(self.keys, parse_cursor(cursor, len(self.keys)), strict=True)
            ]
        except OverflowError:
            raise BadRequest(BAD_CURSOR) from None
        return tuple_(*values)
