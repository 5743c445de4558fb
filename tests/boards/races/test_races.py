from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.support import naive
from tests.support.buggy import Solver
from tests.support.processes import eventually
from tests.support.replies import problem

NO_HINT = {"explanations": None, "pending": False}


def claim(stack, slug, answer, player="a", **options):
    sent = {"player": player, "part": 2, "answer": answer}
    return stack.http.post(f"/v1/boards/{slug}/claims", json=sent, **options)


def start_race(stack, slug, **settings):
    stack.client.create_board(slug, kind="race", **settings)
    return stack.client.race_input(slug, "a")


def test_each_player_has_one_input_of_their_own(stack, slug):
    stack.client.create_board(slug, kind="race")
    with ThreadPoolExecutor(8) as pool:
        inputs = list(pool.map(lambda player: stack.client.race_input(slug, player), "ab" * 4))
    assert inputs == inputs[:2] * 4
    assert len({*inputs, start_race(stack, f"{slug}-2")}) == 3
    rows = [(row.rank, row.stars, row.seconds) for row in stack.client.standings(slug)]
    assert rows == [(1, 0, None)] * 2


def test_the_cap_on_wrong_claims_holds_under_concurrent_requests(stack, slug):
    right = naive.totals(start_race(stack, slug, max_wrong=3))["part2"]
    with ThreadPoolExecutor(12) as pool:
        responses = list(pool.map(lambda answer: claim(stack, slug, answer), range(12)))
    assert sorted(each.json()["wrong_left"] for each in responses if each.is_success) == [0, 1, 2]
    problem(claim(stack, slug, right), 409, "no_claims_left")
    assert next(stack.client.standings(slug)).wrong == 3


def test_a_hint_explains_without_saying_too_high_or_too_low(embedded, slug):
    text = start_race(embedded, slug)
    wrong = Solver(2, "joker_ties_as_jack").total(text)
    assert (
        claim(embedded, slug, wrong).json()
        == {"correct": False, "stars": 0, "wrong_left": 9} | NO_HINT
    )
    embedded.client.update_board(slug, hints=True)
    response = claim(embedded, slug, wrong)
    assert "joker_ties_as_jack" in response.json()["explanations"][0]["mistakes"]
    for secret in ("too high", "too low", "too_", str(naive.totals(text)["part2"])):
        assert secret not in response.text


def test_a_races_job_stays_while_its_player_does(stack, slug):
    start_race(stack, slug)
    path = f"/v1/jobs/{next(stack.client.jobs()).id}"
    problem(stack.http.delete(path), 409, "job_in_race")
    stack.client.remove_player(slug, "a")
    problem(claim(stack, slug, 1), 404, "not_found")
    assert stack.http.delete(path).status_code == 204


@pytest.fixture
def no_worker(new_stack, postgres, redis):
    stack = new_stack(postgres.new_database(), broker_url=redis.url, log_level="debug")
    stack.start_api()
    return stack


def test_with_no_worker_guesses_still_meet_the_penalty_and_the_cap(no_worker, slug):
    right = naive.totals(start_race(no_worker, slug, max_wrong=2, penalty_seconds=1000))
    assert [claim(no_worker, slug, guess).json()["wrong_left"] for guess in (1, 2)] == [1, 0]
    problem(claim(no_worker, slug, right["part2"]), 409, "no_claims_left")
    no_worker.client.claim(slug, "a", part=1, answer=1)
    assert no_worker.client.claim(slug, "a", part=1, answer=right["part1"]).stars == 1
    no_worker.start_worker()
    no_worker.client.job(next(no_worker.client.jobs()).id, wait=60)
    problem(claim(no_worker, slug, right["part2"]), 409, "no_claims_left")
    [row] = no_worker.client.standings(slug)
    assert (row.stars, row.wrong, row.seconds // 1000) == (1, 3, 1)


def test_a_failure_of_the_service_costs_a_player_no_claim(no_worker, slug):
    right = naive.totals(start_race(no_worker, slug, max_wrong=1))["part2"]
    no_worker.sql(
        "UPDATE jobs SET status = 'failed', finished_at = created_at, error = :error",
        error='{"code": "attempts_exhausted", "detail": "", "errors": []}',
    )
    assert (
        claim(no_worker, slug, right).json()
        == {"correct": True, "stars": 1, "wrong_left": 1} | NO_HINT
    )


@pytest.mark.parametrize(
    ("are_right", "statuses", "stars"),
    [([False, False, True], [200, 200, 409], 0), ([False, True, False, False], [200] * 4, 1)],
    ids=["the cap comes first", "the star comes first"],
)
def test_claims_held_up_by_a_lock_count_in_the_order_received(
    no_worker, slug, are_right, statuses, stars
):
    right = naive.totals(start_race(no_worker, slug, max_wrong=2))["part2"]
    with ThreadPoolExecutor() as pool, no_worker.database.writing() as connection:
        connection.exec_driver_sql("SELECT * FROM boards FOR UPDATE")
        sent = []
        for number, is_right in enumerate(are_right, 1):
            sent.append(pool.submit(claim, no_worker, slug, right if is_right else number))
            eventually(lambda n=number: no_worker.api.log.count("received a claim") == n)
    assert [each.result().status_code for each in sent] == statuses
    assert next(no_worker.client.standings(slug)).stars == stars


def test_a_claim_sent_again_with_its_key_is_charged_once_even_after_the_close(stack, slug):
    start_race(stack, slug)
    headers = {"Idempotency-Key": slug}
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: claim(stack, slug, 1, headers=headers), range(4)))
    stack.client.update_board(slug, closes_at=datetime.now(UTC))
    replies.append(claim(stack, slug, 1, headers=headers))
    assert [reply.json()["wrong_left"] for reply in replies] == [9] * 5
    assert next(stack.client.standings(slug)).wrong == 1
    problem(claim(stack, slug, 2, headers=headers), 422, "idempotency_key_reused")
    problem(claim(stack, slug, 2), 409, "board_closed")
