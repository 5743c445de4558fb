"""The manual leaves nothing out, and names nothing that is gone."""

import re

import pytest

from tests.released.surface import commands, routes, settings
from tests.support.manual import DOCS, PAGES, README, text_of

MANUAL = text_of(*(page.name for page in DOCS))


def test_the_operations_page_has_a_row_for_every_setting_and_no_other():
    rows = re.findall(r"(?m)^\| `(CAMELCARDS_\w+)`", text_of("operations.md"))
    assert sorted(rows) == sorted(settings())


def test_the_manual_has_every_route_and_no_other():
    def plain(route):
        return re.sub(r"\{\w+\}", "{}", route)

    named = re.findall(r"`((?:GET|POST|PATCH|DELETE) /[^`?]*)", MANUAL)
    assert set(map(plain, named)) == {plain(route) for route, _ in routes()}


def test_the_manual_has_every_command():
    names = {line.split()[-1] for line in commands() if re.fullmatch("camelcards( [a-z]+)+", line)}
    assert {name for name in names if f"`{name}" not in MANUAL} == set()


def test_the_operations_page_has_every_metric_and_no_other(embedded):
    served = re.findall(r"# TYPE (\w+)", embedded.http.get("/metrics").text)
    assert set(re.findall(r"`(camelcards_\w+)`", text_of("operations.md"))) == set(served)


def test_the_readme_lists_every_page():
    assert [page.name for page in DOCS if f"(docs/{page.name})" not in README.read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            # As GitHub makes them.
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in anchors
