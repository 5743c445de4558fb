from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from tests.support import naive
from tests.support.buggy import Solver
from tests.support.processes import eventually
from tests.support.replies import problem


def claim(stack, slug, answer, player="a"):
    sent = {"player": player, "part": 2, "answer": answer}
    return stack.http.post(f"/v1/boards/{slug}/claims", json=sent)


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


def test_a_hint_explains_without_saying_which_way(embedded, slug):
    text = start_race(embedded, slug)
    wrong = Solver(2, "joker_ties_as_jack").total(text)
    assert claim(embedded, slug, wrong).json() == {"correct": False, "stars": 0, "wrong_left": 9}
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


def test_our_delay_and_failure_cost_a_player_no_claim_and_no_time(new_stack, redis, slug):
    stack = new_stack(broker_url=redis.url)
    stack.start_api()
    right = naive.totals(start_race(stack, slug))["part2"]
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(claim, stack, slug, answer) for answer in (1, right)]
        eventually(lambda: stack.count("claims") == 2)
        closed_at = datetime.now(UTC)
        board = stack.client.update_board(slug, closes_at=closed_at)
        # Stopping the server cuts the claims' half-minute wait short.
        stack.api.stop()
        for request in waiting:
            problem(request.result(), 503, "input_not_scored")

    stack.sql(
        "UPDATE jobs SET status = 'failed', finished_at = created_at, error = :error",
        error='{"code": "attempts_exhausted", "detail": "", "errors": []}',
    )
    stack.start_all()
    assert claim(stack, slug, right).json() == {"correct": True, "stars": 1, "wrong_left": 10}
    assert (
        next(stack.client.standings(slug)).seconds < (closed_at - board.created_at).total_seconds()
    )
    problem(claim(stack, slug, 2), 409, "board_closed")
