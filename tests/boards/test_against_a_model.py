"""Random histories, on each database, against standings worked out by brute force."""

from contextlib import nullcontext
from datetime import timedelta
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from camelcards import score
from camelcards.boards import managing, races, winnings
from camelcards.boards.standings import get_standings
from camelcards.errors import Conflict
from camelcards.jobs.lookup import list_jobs
from camelcards.jobs.queueing import Submission
from camelcards.jobs.running import run_jobs
from camelcards.resources.boards import BoardChanges, Claim, NewBoard
from camelcards.storage.columns import now

# Each history has a board of its own, so they can share a database.
histories = settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
players = st.sampled_from("abcde")
OPENING = now().replace(microsecond=0) - timedelta(days=1)


def write(service, change, *arguments):
    with service.database.writing() as connection:
        return change(connection, *arguments)


def page(service, slug, part, limit, **position):
    with service.database.reading() as connection:
        return get_standings(connection, slug, part, limit, **position)


def read_every_way(service, slug, part):
    """The whole table, once it is shown that pages and centred views agree with it."""
    whole, paged, cursor = page(service, slug, part, 100), [], None
    assert whole.player_count == len(whole.items)
    while not paged or cursor:
        one = page(service, slug, part, 2, cursor=cursor)
        paged, cursor = [*paged, one.items], one.next_cursor
    assert [row for items in paged for row in items] == whole.items
    for index, row in enumerate(whole.items):
        centred = page(service, slug, part, 3, around=row.player).items
        assert centred == whole.items[max(index - 1, 0) :][:3]
    return whole.items


def ranks(results):
    return [1 + sum(other < result for other in results) for result in results]


@histories
@given(
    keep=st.sampled_from(["best", "latest"]),
    sent=st.lists(st.tuples(players, st.integers(0, 2), st.integers(0, 2), st.integers(0, 5))),
    data=st.data(),
)
def test_winnings_follow_the_order_of_receipt_not_of_finishing(service, keep, sent, data):
    slug = str(uuid4())
    write(service, managing.create_board, NewBoard(slug=slug, kind="winnings", keep=keep))
    model = {}
    for number, (player, first, second, moment) in enumerate(sent):
        content = f"JJ234 {first}\n55234 {second}\n66778 0".encode()
        received_at = OPENING + timedelta(seconds=moment)
        job = winnings.submit_entry(service, slug, player, Submission(content), received_at)
        totals = {1: score(content).part1, 2: score(content).part2}
        model[job.id] = {"player": player, "totals": totals, "when": (received_at, number)}

    ids, finished = list(model), set()
    steps = st.tuples(st.sampled_from(["run"] * 6 + ["delete", "remove"]), st.integers(0, 99))
    for action, pick in data.draw(st.lists(steps, min_size=len(ids), max_size=3 * len(ids))):
        job_id = ids[pick % len(ids)]
        if action == "run":
            run_jobs(service, [job_id], winnings.count_finished_entries)
            finished.add(job_id)
        elif job_id in model and action == "delete":
            write(service, managing.delete_job, job_id)
            del model[job_id]
        elif job_id in model:
            player = model[job_id]["player"]
            write(service, managing.remove_player, slug, player)
            model = {key: entry for key, entry in model.items() if entry["player"] != player}

    for part in (1, 2):
        counted = [(-e["totals"][part], e["when"], e["player"], key) for key, e in model.items()]
        counted = [entry for entry in counted if entry[3] in finished]
        counted.sort(key=lambda entry: entry[1] if keep == "latest" else entry)
        kept = {entry[2]: entry for entry in (counted if keep == "latest" else counted[::-1])}
        expected = sorted(kept.values())
        rows = read_every_way(service, slug, part)
        assert [(-row.score, row.player, row.job_id) for row in rows] == [
            (result, player, key) for result, _, player, key in expected
        ]
        assert [row.rank for row in rows] == ranks([entry[0] for entry in expected])


@histories
@given(
    st.lists(st.tuples(players, st.integers(1, 2), st.booleans(), st.sampled_from([0, 10]))),
    st.sampled_from([0, 10, 60]),
)
def test_a_race_ranks_by_stars_then_time_with_penalties(service, sent, final_penalty):
    slug = str(uuid4())
    board = NewBoard(slug=slug, kind="race", opens_at=OPENING, max_wrong=2)
    write(service, managing.create_board, board)
    answers, wrong, stars, clock = {}, {}, {}, 0
    for player in sorted({claim[0] for claim in sent} | {"idle"}):
        scores = score(races.issue_input(service, slug, player, OPENING))
        answers[player] = {1: scores.part1, 2: scores.part2}
        wrong[player], stars[player] = {1: 0, 2: 0}, {}
    for job in write(service, list_jobs, "queued", 100, None).items:
        run_jobs(service, [job.id], winnings.count_finished_entries)

    for player, part, right, pause in sent:
        clock += pause
        claim = Claim(player=player, part=part, answer=answers[player][part] + (not right))
        try:
            ruling = write(service, races.judge_claim, slug, claim, OPENING + timedelta(0, clock))
        except Conflict:
            assert wrong[player][part] == 2
            continue
        assert wrong[player][part] < 2
        if right:
            stars[player].setdefault(part, clock)
        elif part not in stars[player]:
            wrong[player][part] += 1
        verdict = ruling.verdict.correct, ruling.verdict.stars, ruling.verdict.wrong_left
        assert verdict == (right, len(stars[player]), 2 - wrong[player][part])

    write(service, managing.change_board, slug, BoardChanges(penalty_seconds=final_penalty))
    rows = read_every_way(service, slug, 1)
    assert {row.player for row in rows} == answers.keys()
    for row in rows:
        won = stars[row.player]
        penalties = final_penalty * sum(wrong[row.player][part] for part in won)
        assert (row.stars, row.wrong) == (len(won), sum(wrong[row.player].values()))
        assert row.seconds == (max(won.values()) + penalties if won else None)
    results = [(-row.stars, row.seconds or 0) for row in rows]
    assert [row.rank for row in rows] == ranks(results) == sorted(ranks(results))


@histories
@given(sent=st.lists(st.tuples(st.booleans(), st.booleans()), max_size=6), data=st.data())
def test_claims_that_waited_count_in_the_order_received(service, sent, data):
    slug = str(uuid4())
    board = NewBoard(slug=slug, kind="race", opens_at=OPENING, max_wrong=2, penalty_seconds=100)
    write(service, managing.create_board, board)
    answer = score(races.issue_input(service, slug, "a", OPENING)).part1
    waiting, wrong, star = [], 0, None
    first_right = next((n for n, (right, _) in enumerate(sent) if right), None)
    for second, (_, gave_up) in enumerate(sent):
        claim = Claim(player="a", part=1, answer=answer if second == first_right else second)
        arguments = (slug, claim, OPENING + timedelta(seconds=second))
        write(service, races.judge_claim, *arguments, now() + timedelta(hours=1))
        if gave_up:
            write(service, races.judge_claim, *arguments)
            continue
        waiting.append((arguments, wrong == 2))
        if wrong < 2 and star is None:
            star = second + 100 * wrong if second == first_right else None
            wrong += second != first_right
    [job] = write(service, list_jobs, "queued", 100, None).items
    run_jobs(service, [job.id], winnings.count_finished_entries)

    for arguments, is_past_the_cap in data.draw(st.permutations(waiting)):
        with pytest.raises(Conflict) if is_past_the_cap else nullcontext():
            write(service, races.judge_claim, *arguments)
    [row] = page(service, slug, 1, 10).items
    assert (row.seconds, row.wrong) == (star, wrong)


def test_a_right_claim_that_we_turned_away_outlasts_later_wrong_ones(service):
    write(service, managing.create_board, NewBoard(slug="r", kind="race", max_wrong=1))
    answer = score(races.issue_input(service, "r", "a", now())).part1
    right, wrong = (Claim(player="a", part=1, answer=each) for each in (answer, 0))
    job_id = write(service, races.judge_claim, "r", right, now()).job_id
    run_jobs(service, [job_id], winnings.count_finished_entries)
    assert write(service, races.judge_claim, "r", wrong, now()).verdict.wrong_left == 0
    assert write(service, races.judge_claim, "r", right, now()).verdict.stars == 1
