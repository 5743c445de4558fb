"""Ranks from the histogram of results, against ranks by counting."""

import random
from uuid import uuid4

import pytest
from alembic import command
from sqlalchemy import Column, MetaData, Table, Uuid, func, insert, select

from camelcards.boards import boards, ranks
from camelcards.boards.kind import Entry
from camelcards.boards.profile_updates import change_profile
from camelcards.boards.standings import get_standings
from camelcards.infra.clock import now
from camelcards.infra.database import tables
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards.schemas.boards import NewBoard
from camelcards.schemas.profiles import ProfileChanges
from camelcards.service.delete_entries import remove_player
from camelcards_migrations import alembic_config, migrate
from tests.support.direct import call, count, run_jobs, submit_job


def assert_ranked(runtime, scores):
    expected = {name: 1 + sum(s > score for s in scores.values()) for name, score in scores.items()}

    def read(limit=1000, cursor=None, around=None, players=None):
        return call(runtime, get_standings, "b", 1, limit, cursor, around, None, None, players)

    assert {row.player: row.rank for row in read(players=list(scores)).items} == expected
    paged, page = {}, None
    while page is None or page.next_cursor:
        page = read(max(len(scores) // 9, 3), page and page.next_cursor)
        paged |= {row.player: row.rank for row in page.items}
    assert (paged, page.player_count) == (expected, len(scores))
    last = min(scores, key=scores.get)
    assert {row.player: row.rank for row in read(5, around=last).items}.items() <= expected.items()


def test_ranks_stay_right_as_buckets_split_and_empty(runtime, monkeypatch):
    monkeypatch.setattr(ranks, "BUCKET_ROWS", 4)
    call(runtime, boards.create_board, NewBoard(slug="b", kind="winnings", keep="latest"))
    rng, scores = random.Random(7), {}
    for _ in range(8):
        # A third tie on one score, which no bucket can split.
        sent = [
            (f"p{rng.randrange(40)}", rng.choice([50, *rng.choices(range(100), k=2)]))
            for _ in range(12)
        ]
        jobs = [
            submit_job(runtime, f"AAAAA {bid}", entry=Entry("winnings", "b", p)) for p, bid in sent
        ]
        run_jobs(runtime, [job.id for job in jobs])
        scores |= sent
        removed, banned = rng.sample(sorted(scores), 2)
        call(runtime, remove_player, "b", removed)
        del scores[removed]
        call(runtime, change_profile, banned, ProfileChanges(banned=True))
        assert_ranked(runtime, {name: score for name, score in scores.items() if name != banned})
        call(runtime, change_profile, banned, ProfileChanges(banned=False))
    assert_ranked(runtime, scores)
    assert count(runtime, tables.rank_buckets) > 10


def test_many_rows_at_once_leave_no_large_bucket(runtime, monkeypatch):
    monkeypatch.setattr(ranks, "BUCKET_ROWS", 4)
    call(runtime, boards.create_board, NewBoard(slug="b", kind="winnings"))
    scores = {f"p{bid}": bid for bid in range(20)}
    sent = [
        submit_job(runtime, f"AAAAA {scores[p]}", entry=Entry("winnings", "b", p)) for p in scores
    ]
    run_jobs(runtime, [job.id for job in sent])
    assert_ranked(runtime, scores)
    with runtime.database.reading() as connection:
        assert connection.scalar(select(func.max(tables.rank_buckets.c.row_count))) < 4


@pytest.mark.slow
def test_the_migration_makes_buckets_for_stored_standings(database_url):
    runtime = Runtime(Settings(database_url=database_url, broker_url=None))
    command.upgrade(alembic_config(runtime.database), "0018")
    rng = random.Random(7)
    scores = {f"p{key}": rng.choice([300, rng.randrange(900)]) for key in range(1, 1001)}
    with runtime.database.engine.begin() as connection:
        board = {"key": 1, "slug": "b", "title": "b", "kind": "winnings", "public": False}
        connection.execute(
            insert(tables.boards).values(**board, player_count=1000, created_at=now())
        )
        job = {"status": "queued", "input_size": 1, "attempts": 0, "attempts_left": 1}
        job |= {"created_at": now(), "published_at": now(), "message_id": uuid4()}
        rows = [{"job_key": int(name[1:]), "board_key": 1, "player": name} for name in scores]
        jobs = [job | {"key": row["job_key"], "id": uuid4()} for row in rows]
        old_jobs = Table(
            "jobs",
            MetaData(),
            Column("id", Uuid),
            Column("message_id", Uuid),
            autoload_with=connection,
        )
        connection.execute(insert(old_jobs), jobs)
        connection.execute(insert(tables.entries), rows)
        same = {"part": 1, "reached_at_microseconds": 0, "search_name": ""}
        results = [row | same | {"result": -scores[row["player"]]} for row in rows]
        connection.execute(insert(tables.standings), results)
    migrate(runtime.database)
    assert_ranked(runtime, scores)
    with runtime.database.reading() as connection:
        totals = select(func.count(), func.sum(tables.rank_buckets.c.row_count))
        assert connection.execute(totals).one() in [(3, 1000), (2, 1000)]
    runtime.database.close()
