import random
import sqlite3
import subprocess
from contextlib import closing
from unittest import mock

import pytest
from sqlalchemy import select, text

from camelcards.boards import boards
from camelcards.boards.kind import Entry
from camelcards.boards.standings import get_standings
from camelcards.infra.database import sqlite
from camelcards.infra.database.database import Database
from camelcards.infra.database.tables import metadata
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards.projects import DEFAULT_PROJECT, Project
from camelcards.schemas.boards import Claim, NewBoard
from camelcards.schemas.jobs import Job
from camelcards.service.delete_entries import delete_board, remove_player
from camelcards.service.erase import erase_player
from camelcards.service.submit import Input, Submission, accept
from tests.released.test_databases import RELEASES, restore
from tests.support.direct import call, issue_input, judge_claim, run_jobs, submit_job
from tests.support.replies import problem
from tests.support.samples import EXAMPLE


def contents(runtime):
    with runtime.database.reading() as connection:
        return {
            name: connection.execute(select(t).order_by(*list(t.c)[:1])).all()
            for name, t in metadata.tables.items()
            if name != "hand_chunks"
        }


def play_everywhere(runtime, player):
    for slug in ("daily", "left", "gone"):
        entry = Entry("winnings", slug, player)
        run_jobs(runtime, [submit_job(runtime, EXAMPLE, entry=entry).id for _ in range(2)])
        submit_job(runtime, EXAMPLE, entry=entry)
    issue_input(runtime, "race", player)
    judge_claim(runtime, "race", Claim(player=player, part=1, answer=1))
    call(runtime, remove_player, "left", player)


def test_an_erased_player_is_in_no_table_and_the_others_are_untouched(runtime, daily_reset):
    call(runtime, boards.create_board, NewBoard(slug="race", kind="race"))
    for slug in ("daily", "left", "gone"):
        call(runtime, boards.create_board, NewBoard(slug=slug, kind="winnings", **daily_reset))
    play_everywhere(runtime, "Stays")
    theirs = ("jobs", "inputs", "hands", "claims", "racers", "events")
    row_counts = {name: len(contents(runtime)[name]) for name in theirs}
    play_everywhere(runtime, "Zebedee")
    call(runtime, delete_board, "gone")
    before = {name: contents(runtime)[name][:count] for name, count in row_counts.items()}

    whole = contents(runtime)
    erase_player(runtime, Project(2, may_manage=True), "Zebedee")
    assert contents(runtime) == whole

    erase_player(runtime, DEFAULT_PROJECT, "Zebedee")
    after = contents(runtime)
    assert "zebedee" not in repr(after).lower()
    assert {name: after[name] for name in theirs} == before
    for slug in ("race", "daily"):
        with runtime.database.reading() as connection:
            page = get_standings(connection, DEFAULT_PROJECT, slug, 1, 10)
        assert ([row.player for row in page.items], page.player_count) == (["Stays"], 1)


def test_erasing_can_be_repeated_and_the_log_keeps_no_name(embedded, slug, service_log):
    embedded.client.create_board(slug, kind="winnings")
    player = f"erased {slug}"
    job = embedded.client.enter(slug, player, EXAMPLE, wait=60)
    for _ in range(2):
        embedded.client.erase_player(player)
    problem(embedded.http.get(f"/v1/jobs/{job.id}"), 404, "not_found")
    assert "DELETE /v1/players 204" in service_log.text
    assert player not in service_log.text
    for query in ("", "?player=a&board=b"):
        problem(embedded.http.delete(f"/v1/players{query}"), 422, "invalid_request")


def test_an_erasure_that_waits_for_a_backup_lets_others_write_and_is_audited(
    new_service, service_log, monkeypatch
):
    service = new_service()
    service.client.create_board("club", kind="winnings")
    service.client.enter("club", "Zebedee", EXAMPLE, wait=60)
    meanwhile = []
    pause = mock.Mock(sleep=lambda _: meanwhile.append(service.client.submit(EXAMPLE)))
    monkeypatch.setattr(sqlite, "time", pause)
    monkeypatch.setattr(sqlite, "_CHECKPOINT_ATTEMPTS", 2)
    with closing(sqlite3.connect(service.database.location)) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM jobs").fetchall()
        problem(service.http.delete("/v1/players?player=Zebedee"), 503, "database_unavailable")
    assert len(meanwhile) == 2
    assert "DELETE /v1/players 503" in service_log.text
    repeat = service.run("board", "erase", "--player", "Zebedee", "--yes")
    assert "an earlier attempt erased them" in repeat.stderr


def test_a_racer_whom_the_first_release_removed_is_erased_too(database_url, new_stack):
    restore(RELEASES[0], database_url)
    with closing(Database(Settings(database_url=database_url))) as old, old.writing() as connection:
        connection.execute(text("DELETE FROM entries WHERE player = 'blue'"))
        connection.execute(text("DELETE FROM standings WHERE player = 'blue'"))
        connection.execute(text("UPDATE jobs SET name = 'race: blue' WHERE name = 'example.txt'"))
    stack = new_stack(database_url)
    before = stack.count("jobs")
    runtime = Runtime(Settings(database_url=database_url, broker_url=None))
    with closing(runtime.database):
        erase_player(runtime, DEFAULT_PROJECT, "blue")
    # The remaining job has the same name, but no race issued it.
    assert stack.sql("SELECT hand_count FROM jobs WHERE name = 'race: blue'") == [(5,)]
    assert stack.count("jobs") == before - 1


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.slow
def test_an_erased_name_is_in_none_of_sqlites_files(runtime):
    call(runtime, boards.create_board, NewBoard(slug="club", kind="winnings"))
    names = [f"zebedee-{number:x}-end" for number in random.Random(3).sample(range(2**40), 60)]
    sent = [Input(b"AAAAA 1")]
    for _ in range(6):
        entered = [Entry("winnings", "club", name) for name in names]
        accepted = accept(runtime, [Submission(DEFAULT_PROJECT, Job, sent, e) for e in entered])
        run_jobs(runtime, [job.id for job in accepted])
    path = runtime.database.location
    for name in names:
        erase_player(runtime, DEFAULT_PROJECT, name)
        # In another process, because closing the file in this one would drop SQLite's locks.
        assert subprocess.run(["grep", "-q", name, path, f"{path}-wal"]).returncode == 1


def test_the_page_names_the_boards_before_it_erases_a_name_that_is_on_several(embedded, slug):
    client, sam, classes = embedded.client, f"Sam {slug}", [f"{slug}-7a", f"{slug}-7b"]
    for each in classes:
        client.create_board(each, kind="race")
        client.add_players(each, [sam])
    form = {"player": (None, sam)}
    asking = embedded.http.post("/players/erase", files=form)
    assert all(f">{each}</a>" in asking.text for each in classes)
    assert f'name="listed" value="{sam}"' in asking.text
    assert len(client.player(sam).standings) == 2
    embedded.http.post("/players/erase", files=form | {"listed": (None, sam)})
    assert client.player(sam).standings == []
