"""A lesson, as the organiser and several players live it."""

import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from camelcards import score
from camelcards.client import PlayerClient
from tests.pages.actions import (
    NAME,
    click,
    follow,
    on_one_service,
    sign_in,
    with_and_without_scripts,
)
from tests.support.buggy import Solver
from tests.support.replies import post_form

PHONE = {"viewport": {"width": 340, "height": 700}}
NEXT_YEAR = datetime.now(UTC).year + 1


def press(page, name):
    click(page.get_by_role("button", name=name).first)


def send(page, part, typed):
    page.get_by_label(f"Your answer to part {part}").fill(str(typed))
    with page.expect_navigation():
        page.locator(f"#send-{part}").dblclick()


def test_a_whole_lesson_needs_no_terminal(visit, stack):
    teacher = visit(stack, "/boards/new", timezone_id="Asia/Tokyo")
    expect(teacher.locator("main")).to_contain_text("camelcards key create")
    expect(teacher.locator("main")).to_contain_text("Only this computer can reach")
    teacher.get_by_label("Class list").fill("Name\nAda\n\nada\nAbsent\n")
    teacher.get_by_label("Later").check()
    teacher.get_by_label("Day and time").fill(f"{NEXT_YEAR}-12-07T09:00")
    press(teacher, "Create the race")
    press(teacher, "Create the race")
    expect(teacher.locator("#remarks")).to_contain_text("“ada” repeats an earlier name")
    teacher.locator("#names").fill("Ada\nAbsent")
    expect(teacher.locator("#remarks")).to_have_text(
        "Left out of your list: line 1 (Name). 2 players"
    )
    press(teacher, "Create the race")
    expect(teacher.locator(".facts")).to_contain_text("2 players")
    slug = re.search("/boards/(.+)/manage", teacher.url)[1]
    assert stack.client.board(slug).opens_at == datetime(NEXT_YEAR, 12, 7, tzinfo=UTC)

    slips = visit(stack, f"/boards/{slug}/slips")
    expect(slips.locator(".slip svg")).to_have_count(2)
    ada = visit(stack, slips.locator(".slip code").first.inner_text(), **PHONE)
    expect(ada.locator("#hands")).to_have_count(0)
    sam = visit(stack, "/join", java_script_enabled=False, **PHONE)
    sam.get_by_label("Join code").fill(teacher.locator("#join-code").inner_text().lower())
    for name, then in ((" ADA", "If that is you, ask the organiser"), ("Sam", "You are in")):
        sam.get_by_label("Your name").fill(name)
        press(sam, "Join")
        expect(sam.locator("main")).to_contain_text(then)
    expect(teacher.locator(".lobby")).to_contain_text("Sam")

    press(teacher, "Start now")
    expect(teacher.locator(".timer")).to_contain_text(re.compile(r"4[45]:\d\d"))
    expect(teacher.locator(".invitation.large .qr")).to_be_visible()
    text = ada.get_by_label("Your input").input_value()
    with ada.expect_download() as download:
        ada.get_by_role("link", name="Download").click()
    assert download.value.path().read_text() == text
    press(ada, "Copy")
    ada.get_by_label("Your answer to part 2").press("Control+v")
    expect(ada.get_by_label("Your answer to part 2")).to_have_value(re.compile(f"^{text[:5]}"))
    ada.get_by_label("Your answer to part 2").fill("1,234")
    send(ada, 1, "12 or 13")
    expect(ada.locator("#part-1")).to_contain_text("more than one number")
    send(ada, 1, f"Part 1: {score(text).part1:,}")
    expect(ada.locator("#part-1")).to_contain_text("Right!")
    expect(ada.get_by_label("Your answer to part 2")).to_have_value("1,234")
    send(ada, 2, Solver(2, "joker_ties_as_jack").total(text))
    ada.reload()
    expect(ada.locator("#part-2")).to_contain_text("Your J still ranks as a jack")
    expect(ada.locator("#part-2")).to_contain_text("9 tries left")

    sam.goto("/join")
    follow(sam, "Carry on as Sam")
    wrong = Solver(2, "joker_ties_as_jack").total(sam.get_by_label("Your input").input_value())
    for answer in (score(text).part2, 1, wrong, wrong):
        send(sam, 2, answer)
    for said in ("another player's input", "counted only once", "7 tries left"):
        expect(sam.locator("#part-2")).to_contain_text(said)

    expect(teacher.locator(".group.stuck")).to_contain_text("Sam")
    expect(teacher.locator(".invitation.large")).to_have_count(0)
    expect(teacher.locator(".group.not_started")).to_contain_text("Absent")
    expect(teacher.locator("main")).to_contain_text(re.compile(r"2 players\s+Their J still ranks"))
    tokens = [each.token for each in stack.client.players(slug)]
    for secret in (*tokens, score(text).part1, score(text).part2, wrong):
        assert str(secret) not in teacher.content()
    press(teacher, "Pardon")
    expect(teacher.locator(".group.stuck")).not_to_contain_text("Sam")

    press(teacher, "Freeze the board")
    press(teacher, "Close the race")
    press(teacher, "Yes, close it")
    expect(teacher.locator(".timer")).to_contain_text("Closed")
    expect(teacher.locator(".group h2")).to_have_text(
        ["2 did not finish", "1 did not start", "0 finished"]
    )
    press(teacher, "Thaw the board")
    with teacher.expect_download() as download:
        teacher.get_by_role("link", name="Download the results").click()
    assert "1,Ada,1," in download.value.path().read_text()
    expect(ada.locator("#part-2")).to_contain_text("The race is closed")

    follow(teacher, "Race again")
    expect(teacher.locator("main")).to_contain_text("1 player joined with the code last time")
    press(teacher, "Create the race")
    expect(teacher.locator(".group.not_started").get_by_role("link")).to_have_text(
        ["Absent", "Ada"]
    )
    sam.goto("/join")
    expect(sam.locator("main")).not_to_contain_text("Carry on")
    sam.get_by_label("Join code").fill(teacher.locator("#join-code").inner_text())
    sam.get_by_label("Your name").fill("Sam")
    press(sam, "Join")
    expect(sam.locator(".facts")).to_contain_text("round 2")


def test_the_organiser_shows_replaces_renames_and_removes(visit, stack, slug):
    first, _ = stack.client.add_players(slug, [NAME, "Bo"])
    PlayerClient(first.link).claim(part=1, answer=123454321)
    page = visit(stack, f"/boards/{slug}/manage", **PHONE)
    click(page.get_by_role("link", name=NAME).first)
    player_page = page.url
    for path in (first.link, f"/boards/{slug}/slips", f"/boards/{slug}/manage", player_page):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(NAME)
        assert (page.locator("main img").count(), page.locator("h1").count()) == (0, 1)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, path
    for link, secret in (("Show the numbers", "123454321"), ("Show the link", first.token)):
        assert secret not in page.content()
        follow(page, link)
        expect(page.locator("main")).to_contain_text(secret)

    press(page, "Replace the link")
    expect(page.locator("main")).to_contain_text("the old one has stopped working")
    dead = stack.http.get(first.link)
    assert (dead.status_code, "Back to the start" in dead.text) == (404, False)
    for name, then in (("bo", "Someone has that name"), ("Al", "Al")):
        page.get_by_label("Name").fill(name)
        press(page, "Rename")
        expect(page.locator("main")).to_contain_text(then)
    expect(page.locator("h1")).to_have_text("Al")
    page.evaluate("history.go(-2)")  # This passes the refused form, which no cache holds.
    expect(page.locator("main")).to_contain_text("That player has been renamed or removed")
    click(page.get_by_role("link", name="Al", exact=True).first)
    page.get_by_text("Remove from the race").click()
    press(page, "Yes, remove them")
    expect(page.locator(".facts")).to_contain_text("1 player")


@on_one_service
def test_an_update_does_not_overtake_the_reply_to_a_rename(visit, stack, slug):
    stack.client.add_players(slug, ["Typo"])
    path, held = f"/boards/{slug}/manage/player?player=Typo", []
    page = visit(stack, path)
    page.route(
        stack.url + path,
        lambda route: held.append(route) if route.request.method == "POST" else route.continue_(),
    )
    page.get_by_label("Name").fill("Ada")
    with page.expect_request(lambda request: request.method == "POST"):
        page.get_by_role("button", name="Rename").click(no_wait_after=True)
    reply = post_form(stack.http, path, button="rename", name="Ada")
    for _ in range(2):
        page.wait_for_event("response", lambda update: "missing" in update.url)
    held[0].fulfill(status=reply.status_code, headers={"Location": reply.headers["location"]})
    expect(page.locator("h1")).to_have_text("Ada")


@with_and_without_scripts
def test_columns_fill_the_box_and_exactly_its_lines_are_entered(visit, stack, slug, scripts):
    stack.client.add_players(slug, ["Al Roux"])
    page = visit(stack, f"/boards/{slug}/manage", java_script_enabled=scripts, **PHONE)
    follow(page, "Add players")
    rows = f"Nom,Prénom,Code\nPoints,,10\nRoux,Léa,Hunter2x\nROUX,Al,x\nW,{NAME[1:]},x"
    page.get_by_label("Class list").fill(rows)
    press(page, "Show the names")
    press(page, "Add these players")
    box, remarks = page.get_by_label("One name on each line"), page.locator("#remarks")
    expect(remarks).to_contain_text("several columns")
    page.get_by_label("Column with the name").select_option("1")
    page.get_by_label("Followed by").select_option("0")
    page.get_by_label("The first row is a heading").check()
    if not scripts:
        press(page, "Add these players")
    expect(box).to_have_value(f"Points\nLéa Roux\n{NAME[1:]} W")
    expect(remarks).to_contain_text("line 1 (Nom); Al ROUX (in the race)")
    names = ["Roux, Léa", f"{NAME[1:]} W", "cy@x.org", *(f"Pupil {n}" for n in range(30))]
    box.fill("\n".join(names))
    if scripts:
        expect(remarks).to_contain_text(re.compile("“cy@x.org” seems.*33 players", re.DOTALL))
    assert box.evaluate("box => box.scrollHeight <= box.clientHeight")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    press(page, "Add these players")
    expect(page.locator("main")).to_contain_text("Added 33 players")
    assert [each.player for each in stack.client.players(slug)] == ["Al Roux", *names]


def test_a_class_list_survives_the_end_of_a_session(visit, keyed):
    page = visit(keyed, "/boards/new")
    sign_in(page, "secret")
    page.get_by_label("Class list").fill("Ada,Hunter2x\nBo,horse")
    press(page, "Create the race")
    page.get_by_label("Column with the name").select_option("0")
    expect(page.locator("#names")).to_have_value("Ada\nBo")
    page.context.clear_cookies()
    press(page, "Create the race")
    sign_in(page, "secret")
    expect(page.locator(".facts")).to_contain_text("2 players")


def test_a_race_is_postponed_reopened_run_again_and_deleted(visit, stack, slug):
    client, names = stack.client, ["Team", "Lovelace, Ada"]
    links = client.add_players(slug, names)
    page = visit(stack, f"/boards/{slug}/manage", java_script_enabled=False)
    follow(page, "Edit or postpone")
    extended = client.update_board(slug, closes_at=datetime.now(UTC) + timedelta(hours=2))
    page.get_by_label("Title").fill("Class 7B")
    page.get_by_label("Wrong answers allowed").fill("4")
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("Class 7B")
    assert (client.board(slug).closes_at, client.board(slug).max_wrong) == (extended.closes_at, 4)

    follow(page, "Edit or postpone")
    page.get_by_label("Later").check()
    page.get_by_label("Day and time").fill(f"{NEXT_YEAR}-12-07T09:00")
    page.get_by_label("Length in minutes").fill("30")
    for zone, then in (("Mars", "time zone should be"), ("Asia/Tokyo", "Starts in")):
        page.get_by_label("Time zone").fill(zone)
        press(page, "Save")
        expect(page.locator("main")).to_contain_text(then)
    assert client.board(slug).closes_at == datetime(NEXT_YEAR, 12, 7, 0, 30, tzinfo=UTC)

    press(page, "Start now")
    page.get_by_role("button", name="Close the race").dblclick()
    expect(page.locator(".timer")).to_contain_text("Time left")
    page.reload()
    for button in ("Close the race", "Yes, close it", "Reopen the race"):
        press(page, button)
    page.get_by_label("For how many minutes").fill("40")
    page.get_by_role("button", name="Reopen", exact=True).click()
    expect(page.locator(".timer")).to_contain_text("Time left")
    assert client.board(slug).closes_at > datetime.now(UTC) + timedelta(minutes=35)

    follow(page, "Race again")
    expect(page.locator("#names")).to_have_value("\n".join(names))
    press(page, "Create the race")
    expect(page.locator(".facts")).to_contain_text("2 players")
    again = re.search("/boards/(.+)/manage", page.url)[1]
    assert [each.player for each in client.players(again)] == names
    assert client.board(again).max_wrong == 4

    follow(page, "Delete the race")
    press(page, "Delete")
    expect(page.locator("h1")).to_have_text("Boards")
    page.go_back()
    page.reload()
    expect(page.locator("h1")).to_have_text("Nothing to delete")
    assert list(client.players(slug)) == links


@on_one_service
def test_claims_stay_still_under_the_pointer_and_a_pardon_can_be_undone(visit, stack, slug):
    ada, bo = (PlayerClient(each.link) for each in stack.client.add_players(slug, ["Ada", "Bo"]))
    ada.claim(part=1, answer=1)
    page = visit(stack, f"/boards/{slug}/manage")
    page.get_by_role("button", name="Pardon").hover()
    bo.claim(part=1, answer=1)
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda request: request.resource_type == "fetch")
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("main")).to_contain_text("Pardoned Ada's answer to part 1")
    press(page, "Undo")
    expect(page.get_by_role("button", name="Pardon")).to_have_count(2)
    assert [each.pardoned for each in stack.client.claims(slug)] == [False, False]


def test_a_browser_joins_again_only_for_someone_else(visit, stack, slug):
    path = f"/join?code={stack.client.board(slug).join_code.lower()}"
    page = visit(stack, java_script_enabled=False)
    for name, then in (("Sam", "Your input"), ("sam", "Your input"), ("Kim", "already joined")):
        page.goto(path)
        page.get_by_label("Your name").fill(name)
        press(page, "Join")
        expect(page.locator("main")).to_contain_text(then)
    assert stack.client.board(slug).player_count == 1
    page.get_by_label("I am someone else").check()
    press(page, "Join")
    expect(page.locator("h1")).to_have_text("Kim")
