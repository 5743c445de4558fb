"""What a race's pages say, where that needs no browser."""

import re
from datetime import timedelta

import httpx
import pytest

from camelcards import score
from camelcards.client import PlayerClient
from camelcards.infra.clock import now
from tests.support.replies import post_form, text_of


@pytest.fixture
def race(stack, slug):
    start = now() - timedelta(minutes=10)
    times = {"opens_at": start, "closes_at": start + timedelta(minutes=30)}
    return stack.client.create_board(slug, kind="race", title="7B", joining=True, **times).slug


def edit(stack, race, **changes):
    usual = {"title": "7B", "start": "keep", "max_wrong": "10", "penalty_seconds": "60"}
    return post_form(stack.http, f"/boards/{race}/manage/settings", **usual | changes)


def test_a_postponed_race_lists_those_who_had_started(stack, race):
    ada, _ = stack.client.add_players(race, ["Ada", "Bo"])
    PlayerClient(ada.link).input()
    edit(stack, race, start="soon")
    assert "2 entered Ada Bo" in text_of(stack.http.get(f"/boards/{race}/manage"))


def test_a_banned_racer_is_set_apart_and_gets_no_slip(stack, race):
    cheat = f"cheat-{race}"
    stack.client.add_players(race, ["Ada", cheat])
    stack.client.claim(race, cheat, part=1, answer=1)
    stack.client.update_player(cheat, banned=True)
    page = text_of(stack.http.get(f"/boards/{race}/manage"))
    assert "7B 1 player " in page
    assert (f"1 banned {cheat}" in page, page.count(cheat)) == (True, 1)
    for path in ("slips", "manage/again"):
        page = stack.http.get(f"/boards/{race}/{path}").text
        assert ("Ada" in page, cheat in page) == (True, False)


def test_a_length_that_has_already_run_is_refused(stack, race):
    before = stack.client.board(race)
    refusal = edit(stack, race, minutes="5")
    assert "would close the race now, in minute 11" in refusal.text
    assert stack.client.board(race) == before
    edit(stack, race, minutes="15")
    assert stack.client.board(race).closes_at == before.opens_at + timedelta(minutes=15)


def test_racing_again_copies_the_length_that_was_planned(stack, race):
    def press(button):
        close = stack.client.board(race).closes_at
        shown = close.isoformat() if close else ""
        post_form(stack.http, f"/boards/{race}/manage", button=button, close=shown)
        assert stack.client.board(race).closes_at != close

    def offered():
        page = stack.http.get(f"/boards/{race}/manage/again").text
        return re.findall(r'name="(?:title|minutes)".* value="(.*?)"', page)

    for button in ("extend", "extend", "close", "reopen"):
        press(button)
        assert offered() == ["7B, round 2", "30"]
    edit(stack, race, title="7B, round 2", minutes="50")
    assert offered() == ["7B, round 3", "50"]
    edit(stack, race, minutes="", shown_minutes="50")
    press("close")
    assert offered() == ["7B, round 2", ""]


def test_a_lone_star_is_drawn_alike_on_every_page(stack, race):
    [ada] = stack.client.add_players(race, ["Ada"])
    stack.client.claim(race, "Ada", part=2, answer=score(PlayerClient(ada.link).input()).part2)
    board = f"/boards/{race}"
    for path in (ada.link, board, f"{board}/manage", f"{board}/manage/player?player=Ada"):
        assert re.findall("[★☆]", stack.http.get(path).text)[:2] == ["★", "☆"], path


def test_a_pardon_corrects_the_frozen_standings_only_for_an_earlier_answer(stack, race):
    client = stack.client
    client.add_players(race, ["Ada"])
    client.claim(race, "Ada", part=1, answer=1)
    client.update_board(race, freezes_at=now())
    client.claim(race, "Ada", part=1, answer=2)
    for claim, wrong in zip(client.claims(race), (1, 0), strict=True):
        client.pardon(race, claim.id)
        frozen = stack.http.get(f"/v1/boards/{race}/standings?frozen=true").json()
        assert frozen["items"][0]["wrong"] == wrong


def test_a_deleted_race_is_named_as_a_cause_to_players_and_visitors(new_service):
    stack = new_service(api_keys="organiser")
    stack.client.create_board("gone", kind="race", public=True)
    stack.client.create_board("private", kind="race")
    [ada] = stack.client.add_players("gone", ["Ada"])
    stack.client.delete_board("gone")
    with httpx.Client(base_url=stack.url, headers={"Accept": "text/html"}, timeout=60) as visitor:
        assert "race may have been deleted" in visitor.get(ada.link).text
        gone, private, jobs = map(visitor.get, ("/boards/gone", "/boards/private", "/jobs"))
    assert text_of(gone) == text_of(private)
    assert ("has been deleted" in gone.text, "has been deleted" in jobs.text) == (True, False)


def test_erasing_by_a_display_name_asks_which_player_is_meant(stack, race):
    name = f"Zoë {race}"
    players = [f"{race}-1", f"{race}-2", name]
    stack.client.add_players(race, players)
    for player in players[:2]:
        stack.client.update_player(player, display_name=name)
    asked = post_form(stack.http, "/players/erase", player=name)
    choices = re.findall(r'href="([^"]+)"><span>Choose', asked.text)
    assert (len(choices), stack.client.board(race).player_count) == (3, 3)
    for choice in choices[1:]:
        fields = re.findall(r'name="(player|listed)".* value="(.*?)"', stack.http.get(choice).text)
        assert post_form(stack.http, "/players/erase", **dict(fields)).status_code == 303
    assert [each.player for each in stack.client.players(race)] == players[:1]
