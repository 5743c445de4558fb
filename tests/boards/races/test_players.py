"""The roster, joining and playing, over HTTP."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import httpx
import pytest

from camelcards import score
from camelcards.client import Filters, PlayerClient, ServiceError
from tests.support.buggy import Solver
from tests.support.in_process import InProcessStack
from tests.support.replies import all_pages, csv_rows, problem

TOMORROW = datetime.now(UTC) + timedelta(days=1)


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with InProcessStack(tmp_path_factory.mktemp("players"), api_keys="teacher") as stack:
        yield stack.start_all()


def race(stack, slug, names="a", **settings):
    stack.client.create_board(slug, kind="race", **settings)
    return [PlayerClient(each.link) for each in stack.client.add_players(slug, list(names))]


def refusal(action, *arguments, **options):
    with pytest.raises(ServiceError) as caught:
        action(*arguments, **options)
    return caught.value.status, caught.value.code


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def test_links_are_the_same_at_every_call_however_a_player_was_entered(stack, slug):
    stack.client.create_board(slug, kind="race")
    issued = stack.client.race_input(slug, "by input")
    names = ["by input", "=b", "c", "=b"]
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: stack.client.add_players(slug, names), range(3))
    assert others == [first, first]
    assert [each.player for each in first] == names[:3]
    assert first[0].link == f"{stack.url}/play/{first[0].token}"
    assert PlayerClient(first[0].link).input() == issued
    path = f"/v1/boards/{slug}/players"
    assert all_pages(stack.http, path, limit=2) == [each.model_dump() for each in first]
    rows = csv_rows(stack.http.get(f"{path}.csv").text)
    assert [(row["player"], row["link"]) for row in rows][1] == ("'=b", first[1].link)
    assert {job.name for job in stack.client.jobs(Filters(board=slug))} == {
        f"{slug}: {job.player}" for job in stack.client.jobs(Filters(board=slug))
    }


def test_an_input_is_prepared_before_the_start_but_not_handed_out(embedded, slug):
    [player] = race(embedded, slug, opens_at=TOMORROW)
    assert refusal(player.input) == (409, "board_not_open")
    assert refusal(player.claim, part=1, answer=1) == (409, "board_not_open")
    assert refusal(embedded.client.race_input, slug, "a") == (409, "board_not_open")
    embedded.client.update_board(slug, opens_at=None)
    assert player.input() == embedded.client.race_input(slug, "a")


def test_a_link_ends_with_a_reset_or_with_its_player(stack, slug):
    [old] = race(stack, slug)
    old.claim(part=1, answer=1)
    new = PlayerClient(stack.client.reset_player(slug, "a").link)
    assert refusal(old.play) == (401, "unauthorized")
    assert len(new.play().claims) == 1
    stack.client.remove_player(slug, "a")
    assert refusal(new.play) == (401, "unauthorized")


@pytest.mark.slow
def test_a_token_opens_nothing_else_and_reaches_no_log_cache_or_referer(new_stack, slug):
    keyed = new_stack(api_keys="teacher", log_level="debug").start_all()
    race(keyed, slug, opens_at=TOMORROW)
    [link] = keyed.client.players(slug)
    with httpx.Client(base_url=keyed.url, headers=bearer(link.token), timeout=60) as player:
        for path in ("/v1/jobs", f"/v1/boards/{slug}/players", f"/boards/{slug}/manage"):
            assert player.get(path).status_code == 401
        assert player.get("/v1/play").headers["cache-control"] == "no-store"
        for ending, status in (("", 200), ("/input.txt", 409), ("?part=9", 422), ("x", 404)):
            page = player.get(link.link + ending)
            assert page.status_code == status
            assert page.headers["cache-control"] == "no-store"
            assert page.headers["referrer-policy"] == "no-referrer"
    problem(keyed.http.get("/v1/play"), 401, "unauthorized")
    assert "/play/{token}" in keyed.api.log
    assert link.token not in keyed.api.log


def test_joining_needs_an_open_code_and_a_unique_name(stack, slug):
    client = stack.client
    code = client.create_board(slug, kind="race", joining=True, opens_at=TOMORROW).join_code
    client.add_players(slug, ["Zoë Lee", "O'Reed"])
    for name in ("zoë lee", "ZOE\u0308  LEE", "ZoëLee", "Zoë\u200b Lee", "O\u2019Reed"):
        assert refusal(client.join, code, name) == (409, "name_taken")

    def join(name):
        return stack.http.post("/v1/join", json={"code": code.lower(), "player": name})

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(join, ["Al", "al", "AL"] * 2))
    assert sorted(each.status_code for each in replies) == [201] + [409] * 5
    for wrong in ("BCD-BCD-BCD", "", "\0"):
        assert refusal(client.join, wrong, "Bo") == (404, "not_found")
    client.update_board(slug, opens_at=None, closes_at=datetime.now(UTC))
    assert refusal(client.join, code, "Bo") == (404, "not_found")
    client.update_board(slug, closes_at=None, joining=False)
    assert refusal(client.join, code, "Bo") == (404, "not_found")


def test_a_wrong_number_is_charged_once_and_a_pardon_gives_the_try_back(stack, slug):
    [player] = race(stack, slug, max_wrong=2, penalty_seconds=1000)
    with ThreadPoolExecutor(4) as pool:
        verdicts = list(pool.map(lambda _: player.claim(part=1, answer=7), range(4)))
    assert sorted((v.repeated, v.wrong_left) for v in verdicts) == [(False, 1)] + [(True, 1)] * 3
    player.claim(part=1, answer=8)
    right = score(player.input()).part1
    assert refusal(player.claim, part=1, answer=right) == (409, "no_claims_left")

    newest, oldest = player.play().claims
    assert (newest.answer, oldest.answer) == (8, 7)
    assert [stack.client.pardon(slug, oldest.id).pardoned for _ in range(2)] == [True, True]
    assert player.claim(part=1, answer=right).correct
    assert [(r.wrong, r.seconds // 1000) for r in stack.client.standings(slug)] == [(1, 1)]
    stack.client.pardon(slug, newest.id)
    assert [(r.wrong, r.seconds // 1000) for r in stack.client.standings(slug)] == [(0, 0)]
    assert refusal(stack.client.pardon, slug, player.play().claims[0].id)[1] == "claim_not_wrong"
    assert refusal(stack.client.pardon, slug, uuid4()) == (404, "not_found")


def test_with_hints_off_only_the_organiser_learns_the_mistake(stack, slug):
    player, other = race(stack, slug, "ab")
    text = player.input()
    wrong = Solver(2, "joker_ties_as_jack").total(text)
    assert player.claim(part=2, answer=wrong, wait=60).explanations is None
    assert player.claim(part=2, answer=score(text).part1).remark is None
    assert "another player" in player.claim(part=2, answer=score(other.input()).part2).remark
    listed = stack.http.get(f"/v1/boards/{slug}/claims?player=a&wait=60").json()["items"]
    assert [each["mix_up"] for each in listed] == ["other_player", "other_part", None]
    assert "joker_ties_as_jack" in listed[2]["mistakes"]
    seen = player.play().model_dump_json()
    assert ("other_part" in seen, "joker" in seen) == (False, False)

    stack.client.update_board(slug, hints=True)
    _, mixed_up, mistaken = player.play().claims
    assert "other part" in mixed_up.remark
    assert "joker_ties_as_jack" in mistaken.explanations[0].mistakes


def test_free_claims_after_a_star_tell_nothing_of_the_other_part(embedded, slug):
    [player] = race(embedded, slug, hints=True)
    right = score(player.input())
    player.claim(part=1, answer=right.part1)
    assert player.claim(part=1, answer=right.part2, wait=60) == player.claim(part=1, answer=5)


def test_without_manage_no_number_shows_and_nothing_from_a_frozen_time(keyed, slug):
    first, second = race(keyed, slug, "ab", freezes_at=TOMORROW)
    first.claim(part=1, answer=score(first.input()).part1)
    assert (first.play().rank, second.play().rank) == (1, 2)
    keyed.client.update_board(slug, freezes_at=datetime.now(UTC))
    [link, _] = keyed.client.players(slug)
    before = httpx.get(link.link, timeout=60)
    right = score(second.input())
    second.claim(part=1, answer=right.part1)
    second.claim(part=2, answer=right.part2)
    assert [(each.play().stars, each.play().rank) for each in (first, second)] == [(1, 1), (2, 2)]
    after = httpx.get(link.link, timeout=60)
    assert (after.text, after.headers.get("etag")) == (before.text, before.headers.get("etag"))

    reader = keyed.new_key("default", "read", "submit")
    path = f"/v1/boards/{slug}/claims"
    [seen] = keyed.http.get(path, headers=bearer(reader)).json()["items"]
    assert (seen["player"], seen["correct"], seen["answer"]) == ("a", True, None)
    assert next(keyed.client.claims(slug)).answer == right.part2


@pytest.mark.slow
def test_a_hint_that_a_restart_interrupted_is_still_computed(new_stack, slug):
    keyed = new_stack(api_keys="teacher").start_all()
    [player] = race(keyed, slug, hints=True)
    wrong = Solver(1, "ties_as_poker").total(player.input())
    assert player.claim(part=1, answer=wrong).pending
    keyed.api.kill()
    keyed.sql("UPDATE claims SET mistakes = NULL, explanations = NULL")
    keyed.start_api()
    assert "ties_as_poker" in player.play(wait=60).claims[0].mistakes
