"""The one way to search names, of jobs and of players."""

from sqlalchemy import ColumnElement, and_, true

from camelcards.schemas.names import searchable


def has_every_word(searchable_column: ColumnElement[str], text: str) -> ColumnElement[bool]:
    """Match the names that contain every word of the text. The column holds `searchable(name)`."""
    words = searchable(text).split()
    return and_(true(), *(searchable_column.contains(word, autoescape=True) for word in words))
