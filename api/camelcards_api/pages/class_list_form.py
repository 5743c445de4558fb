"""The class list's part of a form: a list is pasted, and then its names are checked in a box."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from camelcards.boards.races.class_list import (
    Layout,
    Review,
    evident_layout,
    read_names,
    read_table,
    review,
)
from camelcards.schemas.names import normalized_name

MAX_LIST_BYTES = 1024 * 1024
_COLUMN_FIELDS = ("column1", "column2", "column3")
# `players` is what was pasted, and `names` is the box. `shown` says that the form had the box.
CLASS_LIST_FIELDS = ("players", *_COLUMN_FIELDS, "heading", "names", "shown", "button")


class Preview(NamedTuple):
    """The form's second step. `is_confirmed` means that the lines of `text` are to be entered."""

    samples: dict[int, list[str]]
    layout: Layout
    left_out: list[str]
    text: str
    review: Review
    is_confirmed: bool


def preview_of(sent: Mapping[str, str], taken: Set[str] = frozenset()) -> Preview | None:
    """Read the form's class list, if it has one. `taken` has the names of those in the race."""
    table = read_table(sent["players"])
    if not (table.rows or sent["shown"]):
        return None
    samples, layout = table.samples(), evident_layout(table)
    if sent["shown"]:
        offered = {str(column): column for column in samples}
        chosen = [offered[sent[name]] for name in _COLUMN_FIELDS if sent[name] in offered]
        layout = Layout(list(dict.fromkeys(chosen)), bool(sent["heading"]))
    names, left_out = read_names(table, layout) if layout.columns else ([], [])
    left_out += [f"{name} (in the race)" for name in names if normalized_name(name) in taken]
    # Without scripts, the box is still empty when a form comes with its first choice of columns.
    is_unfilled = len(samples) > 1 and not sent["names"].strip() and not sent["button"]
    fills = not sent["shown"] or sent["button"] == "fill" or is_unfilled
    new_names = (name for name in names if normalized_name(name) not in taken)
    text = "\n".join(new_names) if fills else sent["names"]
    found = review(text.splitlines(), taken)
    is_confirmed = not (fills or sent["button"] or found.faults or found.repeats)
    return Preview(samples, layout, left_out, text, found, is_confirmed)
