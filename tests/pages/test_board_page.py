import re
from datetime import timedelta
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from camelcards import score
from camelcards.clock import now
from tests.pages.actions import follow, press

PHONE = {"width": 360, "height": 740}


@pytest.fixture
def race(embedded):
    return embedded.client.create_board(str(uuid4()), kind="race", public=True, joining=True).slug


def names_on(page):
    return [name.strip() for name in page.locator("tbody th").all_inner_texts()]


def test_a_board_follows_its_title_state_and_stars_until_it_is_deleted(visit, embedded, race):
    client = embedded.client
    client.update_board(race, opens_at=now() + timedelta(minutes=10))
    page = visit(embedded, f"/boards/{race}")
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


def test_a_countdown_goes_by_the_clock_of_the_service(visit, embedded, race):
    embedded.client.update_board(race, closes_at=now() + timedelta(minutes=30))
    page = visit(embedded, "/healthz")
    page.clock.set_system_time(now() + timedelta(minutes=20))
    page.goto(f"/boards/{race}")
    expect(page.locator(".countdown")).to_contain_text("Closes in 29:")


def test_a_request_that_hangs_is_owned_up_to_and_then_overtaken(visit, embedded, race):
    page, hung = visit(embedded, f"/boards/{race}"), []
    page.route(f"**/boards/{race}", lambda route: hung.append(route), times=1)
    expect(page.get_by_text("Cannot reach the service")).to_be_visible()
    embedded.client.race_input(race, "newcomer")
    expect(page.get_by_text("newcomer")).to_be_visible()
    expect(page.get_by_text("Cannot reach the service")).to_be_hidden()
    assert len(hung) == 1


def test_paging_and_searching_reach_everyone_and_keep_a_pause(visit, embedded, race):
    names = [f"{'Zoë' if number % 2 else 'Max'} {number}" for number in range(120)]
    embedded.client.add_players(race, names)
    page = visit(embedded, f"/boards/{race}")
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
    follow(page, "Zoë 119")
    assert names_on(page) == names[-7:]
    expect(page.get_by_role("link", name="Resume updates")).to_be_visible()


def test_a_class_fits_a_projector_and_its_names_a_phone(visit, embedded, race):
    client, page = embedded.client, visit(embedded, "/healthz")
    client.add_players(race, ["Maximiliane Wolfeschlegelstein"])
    client.update_board(race, title="Class 7B", closes_at=now() + timedelta(hours=1))
    for size in (9, 12, 13, 24, 32):
        client.add_players(race, [f"Player {number}" for number in range(1, size)])
        page.goto(f"/boards/{race}")
        for width, height in ((1280, 720), (1920, 1080), (1024, 768)):
            page.set_viewport_size({"width": width, "height": height})
            used = page.evaluate(
                "[document.body.scrollWidth, document.documentElement.scrollHeight]"
            )
            assert used == [width, height], size

    page.set_viewport_size(PHONE)
    lines_of_the_surname = """name => {
        const surname = new Range();
        surname.selectNodeContents(name.firstChild);
        surname.setStart(name.firstChild, "Maximiliane ".length);
        return surname.getClientRects().length;
    }"""
    assert page.get_by_text("Maximiliane").evaluate(lines_of_the_surname) == 1


def test_another_site_frames_a_public_board_and_reads_its_standings(visit, embedded, race):
    embedded.client.race_input(race, "framed")
    # The same server under another name is another site.
    page = visit(embedded, "/healthz")
    elsewhere = embedded.url.replace("127.0.0.1", "localhost") + "/elsewhere"
    frame = f'<iframe src="{embedded.url}/boards/{race}?embed=1" width=600 height=600></iframe>'
    page.context.grant_permissions(["local-network-access"])
    page.route(elsewhere, lambda route: route.fulfill(body=frame, content_type="text/html"))
    page.goto(elsewhere)
    framed = page.frame_locator("iframe")
    expect(framed.get_by_text("framed")).to_be_visible()
    expect(framed.get_by_role("link", name="Jobs")).to_have_count(0)

    read = "url => fetch(url).then(reply => reply.json(), () => 'refused')"
    standings = f"{embedded.url}/v1/boards/{race}/standings"
    assert page.evaluate(read, standings)["player_count"] == 1
    embedded.client.update_board(race, public=False)
    assert page.evaluate(read, standings) == "refused"


def test_the_list_of_boards_goes_on_past_a_page(visit, embedded):
    titles = [embedded.client.create_board(str(uuid4()), kind="winnings").title for _ in range(51)]
    page = visit(embedded, "/boards")
    follow(page, "Next")
    expect(page.locator(".boards a").first).to_have_text(titles[0])
    follow(page, "Previous")
    expect(page.locator(".boards a")).to_have_text(titles[:0:-1])
