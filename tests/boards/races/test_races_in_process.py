"""A race's functions in this process, on each database, with no worker."""

import json
from datetime import timedelta

import pytest
from sqlalchemy import event, select

from camelcards import score
from camelcards.boards.boards import create_board
from camelcards.boards.kind import Entry
from camelcards.boards.races.judging import ReceivedClaim, judge_claims
from camelcards.boards.races.organiser_controls import apply_action
from camelcards.boards.races.organiser_view import get_overview
from camelcards.boards.races.player_view import get_plays
from camelcards.boards.races.roster import (
    find_racer,
    hand_out_inputs,
    rename_player,
    roster,
    token_owners,
)
from camelcards.errors import Conflict
from camelcards.infra.clock import now
from camelcards.infra.database import tables
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.boards import Claim, NewBoard
from camelcards.schemas.jobs import Job
from camelcards.service.enrol import enrol, race_input
from camelcards.service.submit import Submission, accept
from camelcards_migrations import migrate
from tests.released.test_databases import RELEASES, restore
from tests.support.direct import call, issue_input, judge_claim


def new_race(runtime, slug, **settings):
    call(runtime, create_board, NewBoard(slug=slug, kind="race", **settings))


def test_a_group_of_claims_takes_as_many_statements_as_one(runtime):
    new_race(runtime, "race")
    names = [each.player for each in enrol(runtime, DEFAULT_PROJECT, "race", list("abcdefghij"))]
    statements = []
    event.listen(runtime.database.engine, "before_execute", lambda *sent: statements.append(sent))

    def cost(group):
        statements.clear()
        sent = [Claim(player=name, part=1, answer=len(group)) for name in group]
        results = runtime.transact(
            judge_claims, [ReceivedClaim(DEFAULT_PROJECT, "race", each) for each in sent]
        )
        assert all(each.wrong_answer for each in results)
        return len(statements)

    assert cost(names[:1]) == cost(names)


def test_only_those_who_join_themselves_count_towards_the_limit(runtime, monkeypatch):
    monkeypatch.setattr("camelcards.boards.races.kind.MAX_JOINERS", 2)
    new_race(runtime, "race", joining=True)
    enrol(runtime, DEFAULT_PROJECT, "race", ["listed"])

    def join(*names):
        sent = [Entry("race", "race", name, "code") for name in names]
        outcomes = accept(
            runtime,
            [Submission(DEFAULT_PROJECT, Job, [race_input("race", e.player)], e) for e in sent],
        )
        return [getattr(each, "code", "joined") for each in outcomes]

    assert join("a") == ["joined"]
    assert join("b", "B", "c") == ["joined", "name_taken", "board_full"]
    assert len(enrol(runtime, DEFAULT_PROJECT, "race", ["c"])) == 1


def test_a_new_name_replaces_the_old_one_everywhere_in_that_race_only(runtime):
    for slug in ("race", "other"):
        new_race(runtime, slug, freezes_at=now() + timedelta(days=1))
        right = score(issue_input(runtime, slug, "Typo")).part1
        judge_claim(runtime, slug, Claim(player="Typo", part=1, answer=right))
    issue_input(runtime, "race", "Taken")
    token = call(runtime, roster, "race")[0].token
    with pytest.raises(Conflict):
        call(runtime, rename_player, "race", "Typo", "taken")
    call(runtime, rename_player, "race", "Typo", "Ada")

    [(racer, board)] = token_owners(runtime, [token])
    assert (racer.player, board.player_count) == ("Ada", 2)
    with runtime.database.reading() as connection:
        for table in (tables.entries, tables.standings, tables.jobs):
            assert set(connection.scalars(select(table.c.player))) == {"Ada", "Taken", "Typo"}
        told = [(e.player, json.loads(e.data)) for e in connection.execute(select(tables.events))]
    assert sorted((player, data["player"], data["board"]) for player, data in told) == [
        ("Ada", "Ada", "race"),
        ("Typo", "Typo", "other"),
    ]
    assert judge_claim(runtime, "race", Claim(player="Ada", part=2, answer=1)).stars == 1


def test_a_player_is_stuck_after_three_wrong_claims_or_a_long_time_without_a_star(runtime):
    earlier = now() - timedelta(minutes=30)
    new_race(runtime, "race", opens_at=earlier)
    enrol(runtime, DEFAULT_PROJECT, "race", ["absent"])
    issue_input(runtime, "race", "silent", received_at=earlier)
    right = score(issue_input(runtime, "race", "done"))
    sent = [("done", 1, right.part1), ("done", 2, right.part2)]
    for name, count in (("guessing", 3), ("trying", 2)):
        issue_input(runtime, "race", name)
        sent += [(name, 2, number) for number in (right.part2, right.part1, 1)[:count]]
    for name, part, answer in sent:
        judge_claim(runtime, "race", Claim(player=name, part=part, answer=answer))

    overview = call(runtime, get_overview, "race")
    assert [(each.player, each.state, each.stuck_reason) for each in overview.players] == [
        ("absent", "not_started", None),
        ("done", "finished", None),
        ("guessing", "stuck", "3 wrong in part 2"),
        ("silent", "stuck", "No star for 30 minutes"),
        ("trying", "working", None),
    ]
    [copied] = overview.mistakes
    assert ("another player" in copied.mistake, copied.players, copied.moved_on) == (True, 2, 0)

    own = score(hand_out_inputs(runtime, [call(runtime, find_racer, "race", "trying")])[0])
    judge_claim(runtime, "race", Claim(player="trying", part=2, answer=own.part2))
    call(runtime, apply_action, "race", "close", "", None)
    overview = call(runtime, get_overview, "race")
    assert overview.mistakes[0].moved_on == 1
    states = [each.state for each in overview.players]
    assert states == ["not_started", "finished", "unfinished", "unfinished", "unfinished"]


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_racer_of_an_earlier_release_has_a_link(release, database_url):
    restore(release, database_url)
    runtime = Runtime(Settings(database_url=database_url, broker_url=None))
    migrate(runtime.database)
    racers = call(runtime, roster, "race")
    plays = get_plays(runtime, token_owners(runtime, [racer.token for racer in racers]))
    runtime.database.close()
    assert len({racer.token for racer in racers}) == plays[0][0].board.player_count
    assert {play.player: play.stars for play, _ in plays}["blue"] == 1
