"""Random histories, on each database, against standings worked out by brute force."""

from datetime import timedelta
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from camelcards import score
from camelcards.boards import boards
from camelcards.boards.kind import Entry
from camelcards.boards.standings import get_standings
from camelcards.errors import Conflict
from camelcards.infra.clock import now
from camelcards.jobs.filters import list_jobs
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.boards import BoardChanges, Claim, NewBoard
from camelcards.schemas.filters import Filters
from camelcards.service.delete import delete_job
from camelcards.service.delete_entries import remove_player
from tests.support.direct import call, issue_input, judge_claim, run_jobs, submit_job

# Each history has a board of its own, so they can share a database.
histories = settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
players = st.sampled_from("abcde")
OPENING = now().replace(microsecond=0) - timedelta(days=1)


def page(runtime, slug, part, limit, **position):
    with runtime.database.reading() as connection:
        return get_standings(connection, DEFAULT_PROJECT, slug, part, limit, **position)


def read_every_way(runtime, slug, part):
    """All the standings, after checking that pages and `around` agree with them."""
    whole, paged, cursor = page(runtime, slug, part, 100), [], None
    assert whole.player_count == len(whole.items)
    while not paged or cursor:
        one = page(runtime, slug, part, 2, cursor=cursor)
        paged, cursor = [*paged, one.items], one.next_cursor
    assert [row for items in paged for row in items] == whole.items
    for index, row in enumerate(whole.items):
        centred = page(runtime, slug, part, 3, around=row.player).items
        assert centred == whole.items[max(min(index - 1, len(whole.items) - 3), 0) :][:3]
        found = page(runtime, slug, part, 3, search=row.player.upper()).items
        assert found == [each for each in whole.items if row.player in each.player]
    return whole.items


def ranks(results):
    return [1 + sum(other < result for other in results) for result in results]


@pytest.mark.parametrize("keep", ["best", "latest", "sum"])
@settings(histories, max_examples=15)
@given(
    sent=st.lists(st.tuples(players, st.integers(0, 2), st.integers(0, 2), st.integers(0, 5))),
    data=st.data(),
)
@pytest.mark.slow
def test_winnings_follow_the_order_of_receipt_not_of_finishing(runtime, keep, sent, data):
    slug = str(uuid4())
    call(runtime, boards.create_board, NewBoard(slug=slug, kind="winnings", keep=keep))
    model = {}
    for number, (player, first, second, moment) in enumerate(sent):
        content = f"JJ234 {first}\n55234 {second}\n66778 0"
        received_at = OPENING + timedelta(seconds=moment)
        job = submit_job(
            runtime, content, entry=Entry("winnings", slug, player), received_at=received_at
        )
        totals = {1: score(content).part1, 2: score(content).part2}
        model[job.id] = {"player": player, "totals": totals, "when": (received_at, number)}

    ids, finished = list(model), set()
    steps = st.tuples(st.sampled_from(["run"] * 6 + ["delete", "remove"]), st.integers(0, 99))
    for action, pick in data.draw(st.lists(steps, min_size=len(ids), max_size=3 * len(ids))):
        job_id = ids[pick % len(ids)]
        if action == "run":
            run_jobs(runtime, [job_id])
            finished.add(job_id)
        elif job_id in model and action == "delete":
            runtime.transact(delete_job, DEFAULT_PROJECT, job_id)
            del model[job_id]
        elif job_id in model:
            player = model[job_id]["player"]
            call(runtime, remove_player, slug, player)
            model = {key: entry for key, entry in model.items() if entry["player"] != player}

    for part in (1, 2):
        counted = [(-e["totals"][part], e["when"], e["player"], key) for key, e in model.items()]
        counted = [entry for entry in counted if entry[3] in finished]
        counted.sort(key=lambda entry: entry if keep == "best" else entry[1])
        kept = {entry[2]: entry for entry in (counted[::-1] if keep == "best" else counted)}
        if keep == "sum":
            for player, latest in kept.items():
                kept[player] = (sum(each[0] for each in counted if each[2] == player), *latest[1:])
        expected = sorted(kept.values())
        rows = read_every_way(runtime, slug, part)
        assert [(-row.score, row.player, row.job_id) for row in rows] == [
            (result, player, key) for result, _, player, key in expected
        ]
        assert [row.rank for row in rows] == ranks([entry[0] for entry in expected])


@histories
@given(
    st.lists(st.tuples(players, st.integers(1, 2), st.booleans(), st.sampled_from([0, 10]))),
    st.sampled_from([0, 10, 60]),
)
@pytest.mark.slow
def test_a_race_ranks_by_stars_then_time_with_penalties(runtime, sent, final_penalty):
    slug = str(uuid4())
    board = NewBoard(slug=slug, kind="race", opens_at=OPENING, max_wrong=2)
    call(runtime, boards.create_board, board)
    answers, wrong, stars, clock = {}, {}, {}, 0
    for player in sorted({claim[0] for claim in sent} | {"idle"}):
        scores = score(issue_input(runtime, slug, player, received_at=OPENING))
        answers[player] = {1: scores.part1, 2: scores.part2}
        wrong[player], stars[player] = {1: 0, 2: 0}, {}
    for job in call(runtime, list_jobs, Filters(status="queued"), 100, None).items[::2]:
        run_jobs(runtime, [job.id])

    for number, (player, part, right, pause) in enumerate(sent, 1):
        clock += pause
        claim = Claim(
            player=player, part=part, answer=answers[player][part] + (0 if right else number)
        )
        try:
            ruled = judge_claim(runtime, slug, claim, received_at=OPENING + timedelta(0, clock))
        except Conflict:
            assert wrong[player][part] == 2
            continue
        assert wrong[player][part] < 2
        if right:
            stars[player].setdefault(part, clock)
        elif part not in stars[player]:
            wrong[player][part] += 1
        verdict = ruled.correct, ruled.stars, ruled.wrong_left
        assert verdict == (right, len(stars[player]), 2 - wrong[player][part])

    call(runtime, boards.change_board, slug, BoardChanges(penalty_seconds=final_penalty))
    rows = read_every_way(runtime, slug, 1)
    assert {row.player for row in rows} == answers.keys()
    for row in rows:
        won = stars[row.player]
        penalties = final_penalty * sum(wrong[row.player][part] for part in won)
        assert (row.stars, row.wrong) == (len(won), sum(wrong[row.player].values()))
        assert row.seconds == (max(won.values()) + penalties if won else None)
    results = [(-row.stars, row.seconds or 0) for row in rows]
    assert [row.rank for row in rows] == ranks(results) == sorted(ranks(results))
