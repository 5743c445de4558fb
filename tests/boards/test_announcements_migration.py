"""What release 1.2.0 has announced is corrected after the upgrade, and never announced again."""

import json
from datetime import timedelta
from uuid import uuid4

import pytest
from sqlalchemy import text

from camelcards.boards import winners
from camelcards.boards.boards import change_board
from camelcards.boards.profile_updates import change_profile
from camelcards.boards.standings import get_standings
from camelcards.events.feed import read_feed
from camelcards.infra.clock import now
from camelcards.infra.database import tables
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards.schemas.boards import BoardChanges
from camelcards.schemas.profiles import ProfileChanges
from camelcards.service.delete_entries import remove_player
from camelcards_migrations import migrate
from tests.boards.test_period_migration import add
from tests.released.surface import LAST_RELEASE
from tests.released.test_databases import restore
from tests.support.direct import call

WINNINGS = """
SELECT part, player, result FROM standings JOIN boards ON key = board_key WHERE slug = 'winnings'
"""


@pytest.mark.parametrize(
    ("state", "at_the_close"),
    [
        ("open", ["standings.finalized"]),
        ("announced", []),
        ("reopened", []),
        ("reopened and changed", ["standings.corrected"]),
    ],
)
def test_the_upgrade_remembers_what_was_announced(database_url, monkeypatch, state, at_the_close):
    monkeypatch.setattr(winners, "GRACE", timedelta(0))
    restore(LAST_RELEASE.with_name("1.2.0"), database_url)
    runtime = Runtime(Settings(database_url=database_url, broker_url=None))
    with runtime.database.writing() as connection:
        if state == "announced":
            connection.execute(
                text("UPDATE boards SET announced_period = 0 WHERE slug = 'winnings'")
            )
        if "reopened" in state:
            top = {"part1": [], "part2": []}
            for part, player, result in connection.execute(text(WINNINGS)):
                top[f"part{part}"].append({"player": player, "score": -result})
            if "changed" in state:
                top["part1"].pop()
            data = {"board": "winnings", "period": None, "top": top}
            event = {"id": uuid4(), "type": "standings.finalized", "data": json.dumps(data)}
            add(connection, tables.events, **event, project_key=1, created_at=now(), position=1)
    migrate(runtime.database)

    def announced():
        runtime.transact_in_steps(winners.finalize_next_board)
        feed = call(runtime, read_feed, None, ["standings.finalized", "standings.corrected"], 100)
        ours = [event for event in feed.items if event.data["board"] == "winnings"]
        assert all(event.data["kind"] == "winnings" for event in ours)
        return [event.type for event in ours]

    earlier = announced()
    call(runtime, change_board, "winnings", BoardChanges(closes_at=now()))
    # This rewrites a row without changing it, so the stored digest is compared with a new one.
    [winner, *_] = call(runtime, get_standings, "winnings", 1, 10).items
    for banned in (True, False):
        call(runtime, change_profile, winner.player, ProfileChanges(banned=banned))
    assert announced() == [*earlier, *at_the_close]
    call(runtime, remove_player, "winnings", winner.player)
    assert announced() == [*earlier, *at_the_close, "standings.corrected"]
    runtime.database.close()
