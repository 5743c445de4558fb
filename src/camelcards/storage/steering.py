"""Steer PostgreSQL to an index that it would pass over."""

from typing import Any

from sqlalchemy import FunctionElement
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler


class Leading(FunctionElement[bool]):
    """`Leading(column, value)` is `column = value`, for a query ordered by that column first."""

    inherit_cache = True


@compiles(Leading)
def _spell(element: Leading, compiler: SQLCompiler, **options: Any) -> str:
    column, value = element.clauses
    # Given `=`, PostgreSQL drops the column from the order. For a common value it then reads the
    # whole table from its end in the hope of an early match, though all the matches may be old.
    is_postgresql = compiler.dialect.name == "postgresql"
    condition = column.between(value, value) if is_postgresql else column == value
    return compiler.process(condition, **options)
