import re
from uuid import uuid4

from playwright.sync_api import expect

from camelcards import generate
from tests.pages.actions import drop, follow, press, with_and_without_scripts
from tests.support import naive
from tests.support.buggy import Solver
from tests.support.replies import csv_rows
from tests.support.samples import EXAMPLE


@with_and_without_scripts
def test_one_click_gives_the_examples_answers(visit, stack, scripts):
    page = visit(stack, java_script_enabled=scripts)
    press(page, "Try the example")
    expect(page.locator(".total")).to_have_text(["6440", "5905"])
    expect(page.locator(".chart tr", has_text="Four of a kind")).to_have_text(re.compile(r"0\s+3"))
    row = page.get_by_role("row", name="K T J J T, in part 2 played as K T T T T")
    expect(row).to_contain_text("▲ 3")


def test_the_keyboard_alone_scores_an_input_and_copies_an_answer(visit, embedded):
    page = visit(embedded, permissions=["clipboard-read", "clipboard-write"])
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type(EXAMPLE)
    with page.expect_navigation():
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
    page.get_by_role("button", name="Copy part 2").press("Enter")
    expect(page.get_by_role("status")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == "5905"


def test_a_bad_input_comes_back_with_its_text_and_faulty_lines(visit, embedded):
    text = "\n32T3K 765\n</textarea><b>x 1\nKK677 28"
    page = visit(embedded)
    page.get_by_label("Paste your input").fill(text)
    press(page, "Score")
    expect(page.get_by_label("Paste your input")).to_have_value(text)
    expect(page.get_by_role("alert")).to_contain_text("Line 3 </textarea><b>x 1")
    follow(page, "Line 3")
    selected = "input.value.slice(input.selectionStart, input.selectionEnd)"
    assert page.evaluate(selected) == "</textarea><b>x 1"


def test_dropped_files_become_a_batch_that_fills_in_by_itself(visit, new_stack, redis):
    stack = new_stack(broker_url=redis.url)
    stack.start_api()
    page = visit(stack)
    drop(page, {"good.txt": EXAMPLE, "bad.txt": "10JQK 4"})
    press(page, "Score")
    expect(page.get_by_role("heading", name="0 of 2 done")).to_be_visible()
    stack.start_worker()
    expect(page.get_by_role("row", name="good.txt")).to_contain_text("6440")
    expect(page.get_by_role("row", name="bad.txt")).to_contain_text("write ten as T")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert len(csv_rows(download.value.path().read_text())) == 2


@with_and_without_scripts
def test_a_late_job_says_so_and_updates_by_itself(visit, new_stack, redis, scripts):
    stack = new_stack(broker_url=redis.url)
    stack.start_api()
    page = visit(stack, f"/jobs/{stack.client.submit(EXAMPLE).id}", java_script_enabled=scripts)
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    stack.sql("UPDATE jobs SET created_at = datetime(created_at, '-1 minute')")
    expect(page.locator("main")).to_contain_text("taking longer than usual")
    stack.start_worker()
    expect(page.locator(".total")).to_have_text(["6440", "5905"])


def test_hands_are_sorted_and_paged_both_ways(visit, stack):
    page = visit(stack, f"/jobs/{stack.client.submit(generate(120, seed=1), wait=60).id}")
    first_ranks = page.locator(".hands tbody tr").first.locator("b")
    expect(first_ranks.first).to_have_text("120")
    for link, rank in [
        *[("Part 2", 120), ("Next", 70), ("Next", 20), ("Previous", 70), ("Previous", 120)],
        *[("Part 2", 1), ("Next", 51)],
    ]:
        follow(page, link)
        expect(first_ranks.last).to_have_text(str(rank))


@with_and_without_scripts
def test_a_learner_checks_an_answer_without_seeing_the_right_one(visit, stack, scripts):
    text = generate(seed=2)
    page = visit(stack, java_script_enabled=scripts)
    upload = {"name": "input.txt", "mimeType": "text/plain", "buffer": text.encode("utf-16")}
    page.get_by_label("drop one file").set_input_files(upload)
    press(page, "Check my answer")
    page.get_by_label("Part 2").check()
    page.get_by_label("Your answer").fill("12.5")
    press(page, "Check")
    expect(page.get_by_role("alert")).to_contain_text("whole number")
    page.get_by_label("Your answer").fill(f"{Solver(2, 'joker_ties_as_jack').total(text):,}")
    press(page, "Check")
    expect(page.locator(".finding")).to_contain_text("still ranks as a jack")
    assert not any(str(total) in page.content() for total in naive.totals(text).values())


def test_a_board_refreshes_itself_and_finds_a_player(visit, stack):
    slug = str(uuid4())
    stack.client.create_board(slug, kind="winnings")
    page = visit(stack, f"/boards/{slug}")
    expect(page.get_by_text("No players yet")).to_be_visible()
    page.get_by_label("Player").fill("p1")
    for bid in range(1, 61):
        stack.client.enter(slug, f"p{bid}", f"AAAAA {bid}")
    expect(page.get_by_text("60 players")).to_be_visible()
    press(page, "Find")
    expect(page.locator("tr[aria-current]")).to_have_text(re.compile(r"60\s+p1\s+1"))
    page.get_by_label("Player").fill("P60")
    press(page, "Find")
    expect(page.get_by_text("These names match “P60”.")).to_be_visible()
    follow(page, "p60")
    follow(page, "Pause updates")
    expect(page.locator("tr[aria-current]")).to_contain_text("p60")
    expect(page.locator("[data-refresh]")).to_have_count(0)
