import re
from datetime import timedelta
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from camelcards import score
from camelcards.infra import clock
from camelcards.infra.clock import now
from camelcards_api.pages import board_view
from tests.pages.actions import follow, on_one_service, press, sign_in, with_and_without_scripts
from tests.support.processes import eventually

PHONE = {"width": 360, "height": 740}


@pytest.fixture
def slug():
    return str(uuid4())


@pytest.fixture
def race(stack, slug):
    return stack.client.create_board(slug, kind="race", public=True, joining=True).slug


def names_on(page):
    return [name.strip() for name in page.locator("tbody th").all_inner_texts()]


def test_a_board_follows_its_title_state_and_stars_until_it_is_deleted(visit, stack, race):
    client = stack.client
    client.update_board(race, opens_at=now() + timedelta(minutes=10))
    page = visit(stack, f"/boards/{race}")
    expect(page.locator(".countdown")).to_have_text(re.compile(r"Opens in (9:\d\d|10:00)"))

    client.update_board(race, title="Final", opens_at=None, closes_at=now() + timedelta(hours=2))
    client.claim(race, "a", part=2, answer=score(client.race_input(race, "a")).part2)
    client.update_board(race, freezes_at=now())
    expect(page.locator(".facts .status")).to_have_text(["Open", "Frozen"])
    expect(page.locator("h1")).to_have_text("Final")
    expect(page).to_have_title(re.compile("^Final"))
    expect(page.locator(".countdown")).to_contain_text("Closes in 1:5")
    expect(page.locator(".legend span")).to_have_text(["Part 1: 0", "Part 2: 1"])

    client.delete_board(race)
    expect(page.locator("h1")).to_have_text("Not found")


def test_a_board_that_is_made_private_asks_for_a_key(visit, new_service):
    stack = new_service(api_keys="organiser")
    stack.client.create_board("shown", kind="race", public=True)
    page = visit(stack, "/boards/shown")
    with page.expect_response(lambda reply: reply.status == 401) as refusal:
        stack.client.update_board("shown", public=False)
    assert "Basic" not in refusal.value.headers["www-authenticate"]
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()


@on_one_service
def test_a_countdown_goes_by_the_clock_of_the_service(visit, stack, race):
    stack.client.update_board(race, closes_at=now() + timedelta(minutes=30))
    page = visit(stack, "/healthz")
    page.clock.set_system_time(now() + timedelta(minutes=20))
    page.goto(f"/boards/{race}")
    expect(page.locator(".countdown")).to_contain_text("Closes in 29:")


@on_one_service
def test_a_request_that_hangs_is_owned_up_to_and_then_overtaken(visit, stack, race):
    page = visit(stack, f"/boards/{race}")
    page.route(f"**/boards/{race}", lambda _: None)
    expect(page.get_by_text("Cannot reach the service")).to_be_visible()
    page.unroute(f"**/boards/{race}")
    stack.client.race_input(race, "newcomer")
    expect(page.get_by_text("newcomer")).to_be_visible()
    expect(page.get_by_text("Cannot reach the service")).to_be_hidden()


def test_paging_and_searching_reach_everyone_and_keep_a_pause(visit, stack, race):
    names = [f"{'Zoë' if number % 2 else 'Max'} {number}" for number in range(120)]
    stack.client.add_players(race, names)
    page = visit(stack, f"/boards/{race}")
    follow(page, "Pause updates")
    for link, first in (("Next", 50), ("Next", 100), ("Previous", 50), ("Previous", 0)):
        follow(page, link)
        assert names_on(page) == names[first:][:50]
    expect(page.get_by_role("link", name="Previous")).to_have_count(0)

    page.get_by_label("Player").fill("zoe\t")
    press(page, "Find")
    for link, first in (("Next", 50), ("Previous", 0), ("Next", 50)):
        follow(page, link)
        assert names_on(page) == names[1::2][first:][:50]
    page.set_viewport_size({"width": 320, "height": 568})
    follow(page, "Zoë 119")
    expect(page.locator("tr[aria-current]")).to_be_in_viewport(ratio=0.9)
    assert names_on(page) == names[-7:]
    expect(page.get_by_role("link", name="Resume updates")).to_be_visible()


def test_a_class_fits_a_projector_with_no_name_cut_and_the_address_on_one_line(visit, new_service):
    stack = new_service(public_url="https://camelcards.informatik.goethe-gymnasium.example:8443")
    client, page = stack.client, visit(stack, "/healthz")
    closes_at = now() + timedelta(hours=1)
    client.create_board("7b", kind="race", title="Class 7B", joining=True, closes_at=closes_at)
    names = [f"Alexandra Papadopoulou-Meyer {number}" for number in range(32)]
    overflowing = """[...document.querySelectorAll("tbody th")]
        .filter(cell => cell.scrollWidth > cell.clientWidth).length"""
    address = page.locator(".joining b")
    for size in (9, 12, 13, 24, 32):
        client.add_players("7b", names[:size])
        page.goto("/boards/7b")
        for width, height in ((1280, 720), (1920, 1080), (1024, 768)):
            page.set_viewport_size({"width": width, "height": height})
            eventually(lambda wanted=width: page.evaluate("innerWidth") == wanted)
            used = page.evaluate(
                "[document.body.scrollWidth, document.documentElement.scrollHeight]"
            )
            assert (used, page.evaluate(overflowing)) == ([width, height], 0), size
            assert address.evaluate("address => address.getClientRects().length") == 1


def test_a_surname_is_not_broken_on_a_phone(visit, embedded, slug):
    embedded.client.create_board(slug, kind="race")
    embedded.client.add_players(slug, ["Maximiliane Wolfeschlegelstein"])
    page = visit(embedded, f"/boards/{slug}", viewport=PHONE)
    lines_of_the_surname = """name => {
        const surname = new Range();
        surname.selectNodeContents(name.firstChild);
        surname.setStart(name.firstChild, "Maximiliane ".length);
        return surname.getClientRects().length;
    }"""
    assert page.get_by_text("Maximiliane").evaluate(lines_of_the_surname) == 1


def test_players_of_one_display_name_each_lead_to_their_own_entries(visit, stack, slug):
    stack.client.create_board(slug, kind="winnings")
    for bid in (1, 2):
        stack.client.update_player(f"{slug}-{bid}", display_name="Nils Park")
        stack.client.enter(slug, f"{slug}-{bid}", f"AAAAA {bid}", name=f"bid {bid}", wait=60)
    page = visit(stack, f"/boards/{slug}")
    page.get_by_label("Player").fill("Park Nils")
    press(page, "Find")
    expect(page.locator(".notice")).to_have_text("These names match “Park Nils”.")
    page.get_by_role("link", name="Nils Park").last.click()
    expect(page.locator("tr[aria-current] .rank")).to_have_text("2")
    follow(page, "Their entries")
    expect(page.get_by_role("link", name=re.compile(r"^bid \d"))).to_have_text(["bid 1"])


def test_a_racer_leads_to_their_answers(visit, stack, slug):
    stack.client.create_board(slug, kind="race")
    stack.client.add_players(slug, ["Nils Park"])
    stack.client.claim(slug, "Nils Park", part=1, answer=5)
    page = visit(stack, f"/boards/{slug}")
    follow(page, "Nils Park")
    expect(page.locator("main")).to_contain_text("Part 1: wrong")


@with_and_without_scripts
def test_a_finished_day_is_picked_by_its_date_and_paged_through(
    visit, new_service, monkeypatch, scripts
):
    monkeypatch.setattr(board_view, "_ROWS_PER_PAGE", 1)
    stack, day = new_service(), now() - timedelta(days=3)
    with monkeypatch.context() as past:
        past.setattr(clock, "_offset", day.replace(hour=12) - now())
        stack.client.create_board("daily", kind="winnings", reset="daily")
        for bid, player in enumerate(("second", "first"), 1):
            stack.client.enter("daily", player, f"AAAAA {bid}", wait=60)
        page = visit(stack, "/boards/daily?live=0", java_script_enabled=scripts)
        follow(page, "Next")
    page.reload()
    follow(page, "Previous")
    assert names_on(page) == ["first"]

    follow(page, "Now")
    expect(page.locator(".facts .status")).to_have_text(["Open", "Paused"])
    press(page, "Show")
    expect(page.locator("h2")).to_have_text("No players yet")
    eventually(lambda: stack.client.standings_page("daily", at=day).final)
    page.get_by_label("Date").fill(f"{day:%F}")
    press(page, "Show")
    expect(page.locator(".facts .status")).to_have_text(["Ended", "Final", "Paused"])
    assert names_on(page) == ["first"]


def test_an_update_leaves_the_date_that_is_being_typed(visit, embedded, slug):
    embedded.client.create_board(slug, kind="winnings", reset="weekly")
    page = visit(embedded, f"/boards/{slug}")
    page.get_by_label("Date").press_sequentially("0304")
    embedded.client.enter(slug, "newcomer", "AAAAA 1")
    expect(page.get_by_text("newcomer")).to_be_visible()
    page.keyboard.type("2026")
    expect(page.get_by_label("Date")).to_have_value("2026-03-04")


def test_another_site_frames_a_public_board_and_reads_its_standings(visit, stack, race):
    stack.client.race_input(race, "framed")
    # The same server under another name is another site.
    page = visit(stack, "/healthz")
    elsewhere = stack.url.replace("127.0.0.1", "localhost") + "/elsewhere"
    frame = f'<iframe src="{stack.url}/boards/{race}?embed=1" width=600 height=600></iframe>'
    page.context.grant_permissions(["local-network-access"])
    page.route(elsewhere, lambda route: route.fulfill(body=frame, content_type="text/html"))
    page.goto(elsewhere)
    framed = page.frame_locator("iframe")
    expect(framed.get_by_text("framed")).to_be_visible()
    expect(framed.get_by_role("link", name="Jobs")).to_have_count(0)

    read = "url => fetch(url).then(reply => reply.json(), () => 'refused')"
    standings = f"{stack.url}/v1/boards/{race}/standings"
    assert page.evaluate(read, standings)["player_count"] == 1
    stack.client.update_board(race, public=False)
    assert page.evaluate(read, standings) == "refused"


def test_the_list_of_boards_goes_on_past_a_page(visit, stack):
    titles = [stack.client.create_board(str(uuid4()), kind="winnings").title for _ in range(51)]
    page = visit(stack, "/boards")
    follow(page, "Next")
    expect(page.locator(".boards bdi").first).to_have_text(titles[0])
    follow(page, "Previous")
    expect(page.locator(".boards bdi")).to_have_text(titles[:0:-1])


def test_an_update_that_finds_the_session_ended_keeps_what_was_typed(visit, keyed_embedded, slug):
    keyed_embedded.client.create_board(slug, kind="race", closes_at=now())
    page = visit(keyed_embedded, f"/boards/{slug}/manage")
    sign_in(page, "secret")
    page.get_by_role("button", name="Reopen").first.click()
    page.get_by_label("For how many minutes?").fill("45")
    page.context.clear_cookies()
    expect(page.get_by_text("Your session has ended")).to_be_visible()
    expect(page.get_by_label("For how many minutes?")).to_have_value("45")
