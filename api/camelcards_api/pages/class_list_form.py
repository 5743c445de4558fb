"""The class list's part of a form. Nobody is entered until their name has been shown."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from camelcards.boards.races.class_list import (
    ClassList,
    Layout,
    evident_layout,
    read_names,
    read_table,
)
from camelcards.errors import BadRequest

MAX_LIST_BYTES = 1024 * 1024
_COLUMN_FIELDS = ("column1", "column2", "column3")
CLASS_LIST_FIELDS = ("players", *_COLUMN_FIELDS, "heading", "first_row", "shown", "button")


class Preview(NamedTuple):
    """A class list as it was read. The form sends back the digests `first_row` and `shown`."""

    samples: dict[int, list[str]]
    layout: Layout
    class_list: ClassList
    fault: str | None
    first_row: str
    shown: str

    def is_confirmed_by(self, sent: Mapping[str, str]) -> bool:
        is_usable = self.layout.columns and not self.fault
        return bool(is_usable) and sent["shown"] == self.shown and sent["button"] != "preview"


def preview_of(sent: Mapping[str, str], entered: Iterable[str] = ()) -> Preview | None:
    """Read the form's class list, or return None if it is empty. `entered` are in the race."""
    table = read_table(sent["players"])
    if not table.rows:
        return None
    samples, first_row = table.samples(), _digest(table.rows[0].cells)
    layout = evident_layout(table)
    # A choice of columns does not carry over to another list.
    if sent["first_row"] == first_row:
        offered = {str(column): column for column in samples}
        chosen = [offered[sent[name]] for name in _COLUMN_FIELDS if sent[name] in offered]
        layout = Layout(list(dict.fromkeys(chosen)), bool(sent["heading"]))
    try:
        class_list, fault = read_names(table, layout, entered), None
    except BadRequest as refusal:
        class_list, fault = ClassList([], []), str(refusal)
    return Preview(samples, layout, class_list, fault, first_row, _digest((table, layout)))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
