"""A player's own data, and the list of banned players."""

import json
from datetime import timedelta

import pytest

from camelcards.boards.boards import create_board
from camelcards.boards.kind import Entry
from camelcards.boards.profile_updates import change_profile
from camelcards.boards.profiles import list_banned
from camelcards.errors import BadRequest
from camelcards.infra.clock import now
from camelcards.jobs.filters import list_jobs
from camelcards.projects import DEFAULT_PROJECT, Project
from camelcards.schemas.boards import Claim, NewBoard
from camelcards.schemas.filters import Filters
from camelcards.schemas.profiles import PlayerExport, ProfileChanges
from camelcards.service.delete_entries import delete_board
from camelcards.service.erase import erase_player
from camelcards.service.export_player import all_but_jobs, with_jobs
from tests.support.direct import call, issue_input, job_ids, judge_claim, run_jobs, submit_job


def export(runtime, player, project=DEFAULT_PROJECT):
    with runtime.database.reading() as connection:
        start = all_but_jobs(connection, project, player)
    return PlayerExport.model_validate_json("".join(with_jobs(runtime, project, start)))


def test_the_export_and_the_filter_find_what_the_erasure_deletes(runtime, daily_reset):
    call(runtime, create_board, NewBoard(slug="race", kind="race", freezes_at=now() + timedelta(1)))
    for slug in ("daily", "gone"):
        call(runtime, create_board, NewBoard(slug=slug, kind="winnings", **daily_reset))
    for player in ("other", "u5"):
        for bid, (slug, days_ago) in enumerate([("daily", 1), ("daily", 0), ("gone", 0)]):
            entry, received_at = Entry("winnings", slug, player), now() - timedelta(days_ago)
            submit_job(runtime, f"AAAAA {bid}", entry=entry, received_at=received_at)
        issued = issue_input(runtime, "race", player).decode()
        judge_claim(runtime, "race", Claim(player=player, part=1, answer=7))
    run_jobs(runtime, job_ids(runtime))
    call(runtime, delete_board, "gone")
    call(runtime, change_profile, "u5", ProfileChanges(display_name="Zoë"))

    theirs, before = export(runtime, "u5"), job_ids(runtime)
    assert theirs.profile.display_name == "Zoë"
    assert [job.input for job in theirs.jobs] == ["AAAAA 0", "AAAAA 1", "AAAAA 2", issued]
    assert [(claim.board, claim.answer) for claim in theirs.claims] == [("race", 7)]
    *daily, race = theirs.standings
    assert [(row.part, row.score) for row in daily] == [(1, 0), (2, 0), (1, 1), (2, 1)]
    assert (daily[0].period.ends_at, race.wrong) == (daily[2].period.starts_at, 1)
    assert export(runtime, "u5", Project(2, may_manage=True)).jobs == []

    found = call(runtime, list_jobs, Filters(player="u5"), 10, None).items
    call(runtime, erase_player, "u5")
    erased = set(before) - set(job_ids(runtime))
    assert {job.id for job in theirs.jobs} == {job.id for job in found} == erased
    left = export(runtime, "u5")
    assert (left.profile.display_name, left.standings, left.claims, left.jobs) == (None, [], [], [])


def test_the_banned_are_listed_in_pages(runtime):
    for player, banned in {"c&é": True, "a": True, "b": False, "d": True}.items():
        call(runtime, change_profile, player, ProfileChanges(banned=banned, display_name="X"))
    first = call(runtime, list_banned, 2, None)
    second = call(runtime, list_banned, 2, first.next_cursor)
    assert [each.player for each in first.items + second.items] == ["a", "c&é", "d"]
    assert second.next_cursor is None
    with runtime.database.reading() as connection:
        assert list_banned(connection, Project(2, may_manage=True), 2, None).items == []
    for cursor in ("x", "ff", "610062"):
        with pytest.raises(BadRequest):
            call(runtime, list_banned, 2, cursor)


def test_the_commands_give_a_banned_players_data(embedded, slug):
    embedded.client.create_board(slug, kind="winnings")
    embedded.client.enter(slug, slug, "AAAAA 5\r\n".encode("utf-16"), wait=60)
    embedded.client.update_player(slug, banned=True)
    assert slug in embedded.run("board", "banned").stdout
    printed = json.loads(embedded.run("board", "export", "--player", slug).stdout)
    assert list(printed) == ["profile", "standings", "claims", "jobs"]
    assert [job["input"] for job in printed["jobs"]] == ["AAAAA 5\r\n"]
