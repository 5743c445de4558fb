from playwright.sync_api import expect

from camelcards import generate
from tests.pages.actions import on_one_service
from tests.support import naive
from tests.support.buggy import Solver

INPUT = generate(200, seed=41)


def check(visit, stack, answer="", ranking="", **options):
    page = visit(stack, f"/jobs/{stack.client.submit(INPUT).id}/check", **options)
    page.get_by_label("Part 2").check()
    page.get_by_label("Your answer").fill(answer)
    page.get_by_text("Check my sorted hands too").click()
    page.locator("#ranking").fill(ranking)
    with page.expect_navigation():
        page.get_by_role("button", name="Check", exact=True).click()
    return page


def test_a_pasted_total_is_explained_as_mistake_example_and_remedy(visit, stack):
    total = Solver(2, "aabbJ_as_three_of_a_kind").total(INPUT)
    page = check(
        visit, stack, f"Part 2: {total:,}.000\u200b", viewport={"width": 360, "height": 700}
    )
    expect(page.locator(".steps dt")).to_have_text(["Mistake", "Example", "Remedy"])
    expect(page.locator(".steps .hand")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@on_one_service
def test_an_earlier_printout_does_not_cloud_a_right_answer(visit, stack):
    misordered = "\n".join(sorted(INPUT.splitlines()))
    page = check(visit, stack, "1", misordered)
    expect(page.locator(".verdict.bad")).to_be_visible()
    expect(page.locator(".printout")).to_have_text(misordered)
    page.get_by_label("Your answer").fill(str(naive.totals(INPUT)["part2"]))
    page.get_by_role("button", name="Check", exact=True).click()
    expect(page.locator(".verdict.good")).to_be_visible()
    expect(page.locator(".finding")).to_have_count(0)


def test_a_rounded_total_comes_back_with_the_reason(visit, embedded):
    page = check(visit, embedded, "<b>1.99E6")
    expect(page.get_by_role("alert")).to_contain_text("'<b>1.99E6' looks rounded")
    expect(page.get_by_label("Your answer")).to_have_value("<b>1.99E6")


def test_a_printout_that_cannot_be_read_is_not_called_wrong(visit, embedded):
    page = check(visit, embedded, ranking=INPUT)
    expect(page.get_by_role("alert")).to_contain_text("could not be read")
    expect(page.locator(".finding")).to_contain_text("the input's own order")
    expect(page.locator(".bad, .cited .hand")).to_have_count(0)
    expect(page).to_have_title("Check my answer · camelcards")
    expect(page.locator(".command")).to_contain_text("camelcards debug input.txt --part 2")
