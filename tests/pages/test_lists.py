"""Finding and deleting stored work. Each test has a project of its own."""

import re
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from camelcards import generate
from camelcards.client import Client, Filters
from tests.pages.actions import follow, press, with_and_without_scripts
from tests.support import naive
from tests.support.samples import EXAMPLE

PHONE = {"width": 340, "height": 700}


@pytest.fixture
def key_with(keyed):
    project = uuid4().hex

    def key_with(scope):
        return keyed.new_key(project, scope)

    return key_with


@pytest.fixture
def client(keyed, key_with):
    return Client(keyed.url, key_with("manage"))


@pytest.fixture
def open_as(visit, keyed, key_with):
    def open_as(scope, path, **options):
        headers = {"Authorization": f"Bearer {key_with(scope)}"}
        return visit(keyed, path, extra_http_headers=headers, **options)

    return open_as


def send_batch(client, *names):
    return client.submit_batch([(name, EXAMPLE) for name in names], wait=60)


def expect_rows(page, names):
    expect(page.locator(".files tbody th > a")).to_have_text(list(names))


def search(page, name):
    page.get_by_role("searchbox").fill(name)
    with page.expect_navigation():
        press(page, "Search")


def test_at_home_a_batch_is_one_row_and_earlier_work_stays_in_reach(open_as, client):
    client.submit(EXAMPLE, name="earlier.txt")
    send_batch(client, *(f"{n}.txt" for n in range(30)))
    page = open_as("manage", "/")
    recent = page.get_by_role("region", name="Recent work").locator("li a")
    expect(recent).to_have_text(["0.txt and 29 more", "earlier.txt"])
    for _ in range(8):
        client.submit(EXAMPLE, name="later.txt")
    page.reload()
    expect(recent).to_have_text(["later.txt"] * 8)
    follow(page, "All batches")
    follow(page, "0.txt and 29 more")
    expect(page.locator("h1")).to_have_text("A batch of 30 files")


def test_a_search_of_jobs_is_kept_while_paging_both_ways(open_as, client):
    send_batch(client, *(f"{name} {n}" for n in range(55) for name in ("Zoë 5%&", "Zoë 55&")))
    page = open_as("read", "/jobs", java_script_enabled=False)
    search(page, " 5%&\tZOE ")
    for link, newest in [("Next", 29), ("Next", 4), ("Previous", 29), ("Previous", 54)]:
        follow(page, link)
        expect_rows(page, (f"Zoë 5%& {n}" for n in range(newest, max(newest - 25, -1), -1)))
        expect(page.get_by_role("link", name="Next")).to_be_visible(visible=newest != 4)
        expect(page.get_by_role("link", name="Previous")).to_be_visible(visible=newest != 54)
    page.get_by_label("Status").select_option("failed")
    press(page, "Search")
    expect(page.get_by_text("No job matches")).to_be_visible()


def test_batches_are_paged_and_found_by_any_of_their_files(open_as, client):
    for n in range(26):
        client.submit_batch([(f"first {n}", EXAMPLE), (f"second {n}.", EXAMPLE)])
    page = open_as("manage", "/batches")
    follow(page, "Next")
    expect_rows(page, ["first 0 and 1 more"])
    follow(page, "Delete first 0 and 1 more")
    expect(page.locator("h1")).to_have_text("Delete this batch and its 2 jobs?")
    press(page, "Delete")
    expect(page.get_by_role("alert")).to_have_text("Deleted 1 batch.")
    expect_rows(page, (f"first {n} and 1 more" for n in range(25, 0, -1)))
    search(page, "SECOND 12.")
    expect_rows(page, ["first 12 and 1 more"])
    assert len(list(client.jobs())) == 50


@with_and_without_scripts
def test_a_job_is_deleted_only_once_that_is_confirmed(open_as, client, scripts):
    send_batch(client, "ada 1", "ada 2", "bob")
    page = open_as("manage", "/jobs?name=ada", java_script_enabled=scripts)
    follow(page, "Delete ada 1")
    follow(page, "Cancel")
    expect_rows(page, ["ada 2", "ada 1"])
    follow(page, "Delete ada 1")
    press(page, "Delete")
    expect_rows(page, ["ada 2"])
    page.go_back()
    page.reload()
    expect(page.locator("h1")).to_have_text("Nothing to delete")
    assert [job.name for job in client.jobs()] == ["bob", "ada 2"]


def test_a_double_click_on_delete_sends_its_form_once(open_as, client):
    page = open_as("manage", f"/jobs/{client.submit(EXAMPLE).id}/delete")
    # Held back, since how far the first request has got by the second click is a matter of luck.
    page.evaluate("sent = 0; onsubmit = event => { sent += 1; event.preventDefault() }; null")
    page.get_by_role("button", name="Delete").dblclick()
    assert page.evaluate("sent") == 1


def test_deleting_a_search_spares_what_came_after_the_question(open_as, client):
    send_batch(client, "ada 1", "ada 2", "bob")
    page = open_as("manage", "/jobs")
    expect(page.get_by_text("Delete all that match")).to_have_count(0)
    search(page, "ada")
    follow(page, "Delete all that match")
    expect(page.locator("h1")).to_have_text("Delete 2 jobs?")
    client.submit(EXAMPLE, name="ada 3")
    press(page, "Delete")
    expect(page.get_by_role("alert")).to_have_text("Deleted 2 jobs.")
    assert [job.name for job in client.jobs()] == ["ada 3", "bob"]


@pytest.mark.parametrize(
    "query", ["", "name=", "name=+&status=", "nmae=ada", "name=&status=failed"]
)
def test_an_empty_or_mistyped_search_deletes_nothing(open_as, client, query):
    client.submit_batch([("bad", "x")], wait=60)
    requests = open_as("manage", "/jobs").request
    assert requests.post(f"/jobs/delete?{query}").status == 422
    assert len(list(client.jobs())) == 1


@pytest.mark.parametrize(
    ("query", "named"),
    [("metadata.run=", "run"), ("name=a&name=b", "name")],
)
def test_an_empty_or_repeated_filter_does_not_become_a_wider_search(open_as, query, named):
    page = open_as("manage", f"/jobs?{query}&status=failed")
    expect(page.locator("h1")).to_have_text("That cannot be done")
    expect(page.locator(".lead")).to_contain_text(named)


def test_a_runs_label_leads_to_its_jobs_and_their_exports(open_as, client):
    send_batch(client, "other")
    client.submit_batch([("a", EXAMPLE), ("b", "x")], metadata={"run": "<a> & b"}, wait=60)
    page = open_as("read", "/batches")
    follow(page, "run=<a> & b")
    expect_rows(page, "ba")
    for table, rows in (("jobs", 2), ("hands", 5)):
        with page.expect_download() as download:
            page.get_by_role("link", name=f"Download the {table}").click()
        assert len(download.value.path().read_text().splitlines()) == 1 + rows


def test_a_key_that_may_not_delete_adds_a_mended_file_beside_the_failed_one(open_as, client):
    batch = client.submit_batch([("a", "x")], wait=60)
    [failed] = client.batch_jobs(batch.id)
    page = open_as("submit", f"/?mend={failed.id}")
    page.get_by_label("Paste your input").fill(EXAMPLE)
    press(page, "Score")
    expect(page.locator(".counts .status, .facts .status")).to_have_text(
        ["1 succeeded", "1 failed"]
    )


def test_a_batch_finishes_again_without_the_job_that_was_mended(open_as, client):
    batch = client.submit_batch([("a", EXAMPLE), ("b", "x")], wait=60)
    [failed] = client.jobs(Filters(status="failed"))
    page = open_as("manage", f"/?mend={failed.id}")
    page.get_by_label("Paste your input").fill(EXAMPLE)
    press(page, "Score")
    expect(page.locator(".facts .status")).to_have_text(["2 succeeded"])
    finishes = [event.data for event in client.events(type="batch.finished", wait=0)]
    assert [(each["job_count"], each["counts"]["failed"]) for each in finishes] == [(2, 1), (2, 0)]
    assert finishes[-1] == client.batch(batch.id).model_dump(mode="json")


def test_a_player_with_a_display_name_is_never_shown_by_their_id(open_as, client):
    club, race = (client.create_board(str(uuid4()), kind=k).slug for k in ("winnings", "race"))
    client.enter(club, "user-17", EXAMPLE)
    client.race_input(race, "user-17")
    client.update_player("user-17", display_name="Ada")
    race_job = next(client.jobs())
    page = open_as("manage", "/")
    job_pages = [f"/jobs/{race_job.id}{tail}" for tail in ("", "/check", "/delete")]

    def expect_shown(path, name):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(name)
        expect(page.locator("main")).not_to_contain_text("user-17")
        expect(page.locator("[type=text][value='user-17']")).to_have_count(0)

    for path in ("/jobs?player=user-17", "/jobs/delete?player=user-17", *job_pages):
        expect_shown(path, "Ada")

    client.add_players(race, ["Bob"])
    expect_shown(f"/boards/{race}/manage/again", "Ada")
    press(page, "Create the race")
    page.wait_for_url("**/manage")
    assert {each.player for each in client.players(page.url.split("/")[-2])} == {"user-17", "Bob"}

    client.delete_board(race)
    for path in ("/", f"/jobs?search={race}", f"/jobs/delete?search={race}", *job_pages):
        expect_shown(path, race)

    expect_shown("/players/erase?player=user-17", "Ada")
    press(page, "Erase")
    expect(page.get_by_text("has been erased")).to_be_visible()
    assert [job.player for job in client.jobs() if job.board] == ["Bob"]


def test_a_batch_leads_to_its_failures(open_as, client):
    batch = client.submit_batch([("a", EXAMPLE), ("b", "x")], wait=60)
    page = open_as("read", f"/batches/{batch.id}")
    follow(page, "List those that failed")
    expect_rows(page, "b")


@pytest.mark.parametrize("scope", ["submit", "read", "manage"])
def test_a_key_is_offered_just_what_it_may_do(open_as, client, scope):
    batch = send_batch(client, "ada")
    [job] = client.batch_jobs(batch.id)
    page = open_as(scope, "/")
    reads, submits, manages = scope != "submit", scope != "read", scope == "manage"
    for offer, is_made in {
        **{"Try the example": submits, "no spoilers": manages},
        **{"All jobs": reads, "All boards": reads, "Start a race": manages},
    }.items():
        expect(page.get_by_text(offer)).to_have_count(int(is_made))
    own_pages = [f"/jobs/{job.id}", f"/batches/{batch.id}"]
    for path in own_pages + ["/jobs", "/batches"] * reads:
        assert page.goto(path).ok
        expect(page.get_by_role("link", name="Delete")).to_have_count(int(manages))
    for path in own_pages:
        assert page.request.post(f"{path}/delete").status == (200 if manages else 403)


def test_a_races_job_is_in_no_list_and_offers_no_deletion_even_to_who_may_manage(open_as, client):
    slug = str(uuid4())
    client.create_board(slug, kind="race")
    client.race_input(slug, "runner")
    [job] = client.jobs()
    page = open_as("manage", f"/jobs/{job.id}")
    expect(page.get_by_role("link", name="Download the input")).to_be_visible()
    expect(page.get_by_role("link", name="Delete")).to_have_count(0)
    for path in ("/", "/jobs", f"/jobs?board={slug}", f"/jobs/delete?board={slug}"):
        page.goto(path)
        expect(page.locator("main")).not_to_contain_text("runner")
        expect(page.locator("main")).to_contain_text(re.compile("Nothing|No job"))


def test_a_job_sent_to_be_checked_hides_its_answers_until_asked(open_as, client):
    text = generate(50, seed=3)
    totals = [str(total) for total in naive.totals(text).values()]
    page = open_as("manage", "/")
    page.get_by_label("Paste your input").fill(text)
    press(page, "Check my answer")
    expect(page.locator("h1")).to_have_text("Check my answer")
    [job] = client.jobs()
    client.job(job.id, wait=60)
    for path in (f"/jobs/{job.id}/delete", "/", "/jobs"):
        page.goto(path)
        seen = page.content()
        if "delete" not in path:
            follow(page, f"Input {job.id.hex[:6]}")
        assert not any(total in seen + page.content() for total in totals)
    page.goto("/jobs")
    search(page, name := f"Input {job.id.hex[:6]}")
    expect(page.get_by_text("A download has every answer")).to_be_visible()
    follow(page, name)
    follow(page, "Show me the answers")
    expect(page.locator(".total")).to_have_text(totals)


def test_one_hand_is_found_in_a_job(open_as, client):
    text = "".join(f"KT{hand[2:]}\n" for hand in generate(60, seed=4).splitlines()) + "AAAJ2 77"
    page = open_as("read", f"/jobs/{client.submit(text, wait=60).id}")
    rows = page.locator(".hands tbody tr")

    def find(cards):
        page.get_by_label("Find a hand").fill(cards)
        with page.expect_navigation():
            press(page, "Find")

    for typed in (" aaaj2 ", "AAAJ2 77", "AAAJ2,77", "A A A J 2"):
        find(typed)
        expect(rows).to_contain_text(["bid 77 · line 61"])
    find("kt")
    for link, count in [("Next", 10), ("Previous", 50), ("Part 2", 50), ("Next", 10)]:
        follow(page, link)
        expect(rows).to_have_count(count)
    find("22")
    expect(page.locator("#found")).to_contain_text("No hand here begins with 22")
    find("<x>")
    expect(page.locator("#found")).to_contain_text("should be")
    expect(page.get_by_label("Find a hand")).to_have_value("<x>")
    follow(page, "Show all hands")
    expect(rows).to_have_count(50)


def test_on_a_phone_answers_stay_whole_and_hands_keep_their_winnings(open_as, client):
    inputs = [("a long name " * 9, "AAAAA 254110999"), ("most", f"AAAAA {2**53 - 1}")]
    batch = client.submit_batch(inputs, wait=60)
    page = open_as("manage", "/", viewport=PHONE)
    lines_of_each = """cells => cells.map(cell => {
        const text = new Range();
        text.selectNodeContents(cell);
        return text.getClientRects().length;
    })"""
    for path in (f"/batches/{batch.id}", "/jobs"):
        page.goto(path)
        assert page.locator("td.number").evaluate_all(lines_of_each) == [1] * 4
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    follow(page, "most")
    assert page.locator(".total").evaluate_all(lines_of_each) == [1, 1]
    for winnings in (page.get_by_text(f"wins {2**53 - 1:,}").nth(part) for part in (0, 1)):
        expect(winnings).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
