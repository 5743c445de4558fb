"""The form acts on what the user sees, stores it once, and loses nothing."""

from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.pages.actions import drop, follow, press, upload, with_and_without_scripts
from tests.support.samples import EXAMPLE

EXAMPLE_TOTALS = ["6440", "5905"]


def box(page):
    return page.get_by_label("Paste your input")


def expect_files(page, *names):
    expect(page.locator(".files tbody th a")).to_have_text(list(names))


@with_and_without_scripts
def test_after_back_a_pasted_input_is_scored_and_not_the_old_file(visit, stack, scripts):
    page = visit(stack, java_script_enabled=scripts)
    upload(page, {"old.txt": EXAMPLE})
    press(page, "Score")
    expect(page.locator(".total")).to_have_text(EXAMPLE_TOTALS)
    page.go_back()
    box(page).fill("AAAAA 7")
    press(page, "Score")
    expect(page.locator(".total")).to_have_text(["7", "7"])


@with_and_without_scripts
def test_text_and_a_file_together_are_both_scored(visit, stack, scripts):
    page = visit(stack, java_script_enabled=scripts)
    box(page).fill("AAAAA 7")
    upload(page, {"file.txt": EXAMPLE})
    expect(page.get_by_text("scored too")).to_be_visible(visible=scripts)
    press(page, "Score")
    expect(page.locator(".files td.number")).to_have_text(["7", "7", *EXAMPLE_TOTALS])


@with_and_without_scripts
def test_a_second_bad_files_faults_stand_above_its_own_text(visit, stack, scripts):
    page = visit(stack, java_script_enabled=scripts)
    for name, text in {"first.txt": "AAAAA 1\nAAAA 2\n", "second.txt": "KKKKK x\n"}.items():
        upload(page, {name: text})
        press(page, "Score")
        expect(page.get_by_role("alert")).to_contain_text(f"{name} cannot be scored")
        expect(box(page)).to_have_value(text)
        expect(page.get_by_label("Its name")).to_have_value(name)
    upload(page, {"workbook.xlsx": "PK\3\4"})
    press(page, "Score")
    expect(page.get_by_role("alert")).to_contain_text("cannot be edited here")
    expect(box(page)).to_be_empty()


def test_drops_and_choices_add_up_and_a_file_can_be_removed(visit, embedded):
    page = visit(embedded)
    drop(page, {"a.txt": EXAMPLE, "b.txt": EXAMPLE})
    drop(page, {"a.txt": EXAMPLE, "c.txt": EXAMPLE})
    upload(page, {"d.txt": EXAMPLE})
    press(page, "Remove b.txt")
    expect(page.locator("#chosen li > bdi")).to_have_text(["a.txt", "c.txt", "d.txt"])
    press(page, "Score")
    expect_files(page, "a.txt", "c.txt", "d.txt")


def test_a_dropped_folder_stands_for_its_files(visit, embedded, tmp_path):
    # More than the hundred that Chromium lists at a time.
    names = [f"class/{n:03}.txt" for n in range(101)] + ["class/late/000.txt", "loose.txt"]
    (tmp_path / "class/late").mkdir(parents=True)
    for name in (*names, "class/.hidden"):
        (tmp_path / name).write_text(EXAMPLE)
    page = visit(embedded)
    dragged = [str(tmp_path / name) for name in ("class", "loose.txt")]
    drag = {"x": 99, "y": 99, "data": {"items": [], "files": dragged, "dragOperationsMask": 1}}
    browser = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, **drag})
    expect(page.locator("#chosen li > bdi")).to_have_text(names)
    press(page, "Score")
    expect_files(page, *names)


@pytest.mark.parametrize(("scripts", "files"), [(True, 1000), (False, 1000), (False, 1200)])
def test_more_inputs_than_a_batch_holds_are_refused_and_the_text_stays(
    visit, embedded, scripts, files
):
    page, mark = visit(embedded, java_script_enabled=scripts), uuid4()
    box(page).fill(EXAMPLE)
    upload(page, {f"{mark}-{n}": "AAAAA 1" for n in range(files)})
    page.locator(".primary").click()
    expect(page.locator(".notice.bad:visible")).to_contain_text("up to 1,000 inputs")
    expect(box(page)).to_have_value(EXAMPLE)
    if scripts:
        page.locator("#remove-all").click()
    page.locator(".primary").click()
    expect(page.locator(".total")).to_have_text(EXAMPLE_TOTALS)
    assert embedded.count(f"jobs WHERE name LIKE '{mark}%'") == 0


def test_an_empty_file_can_be_mended_under_its_name(visit, embedded):
    page = visit(embedded)
    upload(page, {"empty.txt": ""})
    press(page, "Score")
    expect(page.get_by_label("Its name")).to_have_value("empty.txt")
    box(page).fill(EXAMPLE)
    press(page, "Score")
    expect(page.locator("h1")).to_have_text("empty.txt")


@pytest.mark.parametrize(("scripts", "count"), [(True, 1), (False, 30)])
def test_a_double_click_stores_once(visit, stack, scripts, count):
    page, mark = visit(stack, java_script_enabled=scripts), uuid4()
    upload(page, {f"{mark}-{n}.txt": EXAMPLE for n in range(count)})
    page.get_by_role("button", name="Score").dblclick(delay=40)
    expect(page.locator(".total, .files").first).to_be_visible()
    assert stack.count(f"jobs WHERE name LIKE '{mark}%'") == count


def test_one_form_stores_an_input_once_and_another_input_anew(visit, stack):
    page = visit(stack, java_script_enabled=False)

    def score(text):
        # In a new tab, so that the form stays, and no click can cancel the request before it.
        page.evaluate("document.getElementById('submit').target = '_blank'")
        box(page).fill(text)
        with page.expect_popup() as opened:
            press(page, "Score")
        opened.value.wait_for_url("**/jobs/*")
        return opened.value.url

    first = score(EXAMPLE)
    assert score(EXAMPLE) == first != score("AAAAA 7")
    page.reload()
    assert score(EXAMPLE) != first


def test_a_mended_file_keeps_its_name_down_to_the_download(visit, stack):
    page = visit(stack)
    upload(page, {"zoë.txt": "10JQK 4"})
    press(page, "Score")
    expect(box(page)).to_have_value("10JQK 4")
    box(page).fill("TJQKA 4")
    press(page, "Score")
    expect(page.locator(".total")).to_have_text(["4", "4"])
    expect(page.locator("h1")).to_have_text("zoë.txt")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the input").click()
    assert download.value.suggested_filename == "zoë.txt"


def test_a_failed_job_is_mended_from_its_text_and_replaced_in_its_batch(visit, stack):
    text, metadata = "AAAA 1\nKKKKK 2\nQQQQQ x\nJJJJJ -1\n", {"class": '7"b'}
    inputs = [{"name": "ada.txt", "input": text, "metadata": metadata}]
    batch = stack.http.post("/v1/batches?wait=60", json={"inputs": inputs}).json()
    page = visit(stack, f"/batches/{batch['id']}")
    expect(page.get_by_role("row", name="ada.txt")).to_contain_text("and 2 more faults")
    follow(page, "ada.txt")
    follow(page, "Send a mended input")
    expect(box(page)).to_have_value(text)
    expect(page.locator("[data-line]")).to_have_text(["Line 1", "Line 3", "Line 4"])
    for attempt in ("AAAA 1", EXAMPLE):
        box(page).fill(attempt)
        with page.expect_navigation():
            press(page, "Score")
    expect(page.locator(".files td.number")).to_have_text(EXAMPLE_TOTALS)
    [job] = stack.client.batch_jobs(batch["id"])
    assert (job.name, job.metadata) == ("ada.txt", metadata)


def test_a_failed_job_is_mended_only_once(visit, stack):
    batch = stack.client.submit_batch([("ada.txt", "AAAA 1")], wait=60)
    [failed] = stack.client.batch_jobs(batch.id)
    tabs = [visit(stack, f"/?mend={failed.id}") for _ in range(3)]
    for tab, text in zip(tabs, (EXAMPLE, EXAMPLE, "AAAAA 7"), strict=True):
        box(tab).fill(text)
        with tab.expect_navigation():
            press(tab, "Score")
    first, same, other = tabs
    expect_files(same, "ada.txt")
    expect(other.get_by_role("alert")).to_contain_text("already mended")
    press(other, "Score")
    expect(other.locator(".total")).to_have_text(["7", "7"])
    first.go_back()
    expect(first.get_by_role("alert")).to_contain_text("already been mended")
    assert len(list(stack.client.batch_jobs(batch.id))) == 1


def test_a_mended_input_outlasts_its_batch(visit, embedded):
    batch = embedded.client.submit_batch([("ada.txt", "AAAA 1")], wait=60)
    [failed] = embedded.client.batch_jobs(batch.id)
    page = visit(embedded, f"/?mend={failed.id}")
    embedded.client.delete_batch(batch.id)
    box(page).fill(EXAMPLE)
    press(page, "Score")
    expect(page.get_by_role("alert")).to_contain_text("batch has been deleted")
    press(page, "Score")
    expect(page.locator(".total")).to_have_text(EXAMPLE_TOTALS)


@with_and_without_scripts
def test_after_a_refusal_enter_still_checks_without_spoilers(visit, embedded, scripts):
    page = visit(embedded, java_script_enabled=scripts)
    upload(page, {"ada.txt": "AAAA 1"})
    press(page, "Check my answer")
    expect(page.get_by_role("alert")).to_be_visible()
    box(page).fill(EXAMPLE)
    page.get_by_label("Its name").press("Enter")
    expect(page.locator("h1")).to_have_text("Check my answer")


@pytest.mark.parametrize(("count", "says_so"), [(20, False), (21, True)])
def test_a_list_of_faults_says_when_there_are_more(visit, embedded, count, says_so):
    text = "AAAAA 1\n" + "AAAA 1\n" * count
    batch = embedded.client.submit_batch([("bad.txt", text)], wait=60)
    [job] = embedded.client.batch_jobs(batch.id)
    page = visit(embedded, f"/jobs/{job.id}")
    expect(page.get_by_text("more faults than these 20")).to_be_visible(visible=says_so)
    page.goto("/")
    box(page).fill(text)
    press(page, "Score")
    expect(page.locator("[data-line]")).to_have_count(20)
    expect(page.get_by_text("more faults than these 20")).to_be_visible(visible=says_so)


@pytest.mark.parametrize(
    ("text", "advice"),
    [("32T3K 765 T55J5 684", "on its own line"), ("<html>32T3K 765", "saved web page")],
)
def test_a_refused_paste_comes_back_with_advice_that_fits(visit, embedded, text, advice):
    page = visit(embedded)
    box(page).fill(text)
    press(page, "Score")
    expect(page.get_by_role("alert")).to_contain_text(advice)
    expect(box(page)).to_have_value(text)


def test_an_invisible_mark_in_a_files_name_refuses_nothing(visit, embedded):
    page = visit(embedded)
    upload(page, {"\u202aada.txt\u202c": EXAMPLE, "\u2066bob\u2069.txt": EXAMPLE})
    press(page, "Score")
    expect_files(page, "ada.txt", "bob.txt")
