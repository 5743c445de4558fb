"""The manual leaves nothing out, and names nothing that is gone."""

import re

import pytest

from camelcards.schemas.events import EVENT_DATA
from tests.released.surface import commands, routes, settings
from tests.support.manual import DOCS, PAGES, README, ROOT, text_of

MANUAL = text_of(*(page.name for page in DOCS))
# The code that is given to a refusal, to a problem document or to a failed job's error.
ERROR_CODE = re.compile(
    r"""
    (?: \b (?: Refusal | Forbidden | Gone | Conflict | Unavailable | EntryRefused ) \(
      | \b super\(\).__init__\(
      | \b _problem\( \s* \d+,
      | \b JobError\( \s* code=
      | \b BadRequest\( (?: [^()] | \([^()]*\) )*? , \s* (?: code= )?
      | \b code:\ str\ =
    ) \s* "([a-z_]+)"
    """,
    re.VERBOSE,
)


def names_in_table(page, first_heading, column=1):
    [rows] = re.findall(rf"(?m)^\| {first_heading} \|.*\n((?:\|.*\n)+)", text_of(page))
    cells = "".join(row.split("|")[column + 1] for row in rows.splitlines())
    return set(re.findall(r"`([^`]+)`", cells))


def test_the_operations_page_has_a_row_for_every_setting_and_no_other():
    rows = re.findall(r"(?m)^\| `(CAMELCARDS_\w+)`", text_of("operations.md"))
    assert sorted(rows) == sorted(settings())


def test_the_table_of_errors_has_every_code_and_no_other():
    made_by_the_web_framework = {"method_not_allowed"}
    raised = set()
    for folder in ("src", "api"):
        for path in (ROOT / folder).rglob("*.py"):
            raised.update(ERROR_CODE.findall(path.read_text()))
    assert names_in_table("api.md", "Status") == raised | made_by_the_web_framework


def test_the_table_of_events_has_every_type_and_no_other():
    assert names_in_table("webhooks.md", "Type", column=0) == set(EVENT_DATA)


def test_the_table_of_metrics_has_every_metric_and_no_other(embedded):
    served = re.findall(r"# TYPE (\w+)", embedded.http.get("/metrics").text)
    assert set(re.findall(r"`(camelcards_\w+)`", text_of("monitoring.md"))) == set(served)


def test_every_route_that_the_manual_names_exists():
    def plain(route):
        return re.sub(r"\{\w+\}", "{}", route)

    named = re.findall(r"`((?:GET|POST|PATCH|DELETE) /[^`?]*)", MANUAL)
    assert named
    assert set(map(plain, named)) <= {plain(route) for route, _ in routes()}


def test_every_option_that_the_manual_names_exists():
    # The performance page names the benchmarks' own options.
    text = text_of(*(page.name for page in DOCS if page.name != "performance.md"))
    named = re.findall(r"(?:`|`camelcards [^`]*)(--[a-z-]+)", text)
    assert set(named) - {line.split()[-1] for line in commands()} == {"--help"}


@pytest.mark.parametrize("page", [README, *DOCS], ids=lambda page: page.name)
def test_no_page_is_long(page):
    assert len(page.read_text().split()) <= 2000


def test_the_readme_lists_every_page():
    assert [page.name for page in DOCS if f"(docs/{page.name})" not in README.read_text()] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            # As GitHub makes them.
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in anchors
