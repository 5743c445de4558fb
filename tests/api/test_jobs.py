import re
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from uuid import uuid4

import pytest

from tests.support import naive
from tests.support.processes import eventually
from tests.support.replies import all_pages, csv_rows, problem
from tests.support.samples import (
    BAD_CASES,
    EXAMPLE,
    EXAMPLE_ANSWERS,
    GOOD_CASES,
    INPUTS,
    random_input,
)


def scored(http, content=EXAMPLE):
    return http.post("/v1/jobs?wait=60", content=content).headers["location"]


def test_a_job_that_finishes_within_the_wait_comes_back_with_its_answers(http):
    response = http.post("/v1/jobs?wait=60&name=input.txt", content=EXAMPLE)
    job = response.json()
    assert response.status_code == 201
    assert http.get(response.headers["location"]).json() == job
    times = [job.pop(moment) for moment in ("created_at", "started_at", "finished_at")]
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", time) for time in times)
    assert response.headers["location"] == f"/v1/jobs/{job.pop('id')}"
    assert job == {
        "name": "input.txt",
        "status": "succeeded",
        "batch_id": None,
        "attempts": 1,
        "hand_count": 5,
        "answers": EXAMPLE_ANSWERS,
        "warnings": [],
        "error": None,
        "board": None,
        "player": None,
        "metadata": {},
        "input_sha256": sha256(EXAMPLE.encode()).hexdigest(),
    }


def test_without_a_wait_a_job_is_accepted_and_can_be_followed(http):
    response = http.post("/v1/jobs", content=EXAMPLE)
    assert (response.status_code, response.json()["answers"]) == (202, None)
    job = http.get(response.headers["location"], params={"wait": 60}).json()
    assert job["answers"] == EXAMPLE_ANSWERS


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ({"content": EXAMPLE, "headers": {"content-type": kind}}, None)
        for kind in ("application/x-www-form-urlencoded", "text/csv", "application/octet-stream")
    ]
    + [
        ({"json": {"input": EXAMPLE, "name": "日本.txt"}}, "日本.txt"),
        ({"files": {"anything": ("é.txt", EXAMPLE.encode("utf-16"))}}, "é.txt"),
    ],
)
def test_an_input_is_a_body_or_json_or_a_file(http, body, name):
    job = http.post("/v1/jobs?wait=60", **body).json()
    assert (job["answers"], job["name"]) == (EXAMPLE_ANSWERS, name)


def test_every_good_file_gives_its_totals_and_comes_back_byte_for_byte(http):
    for case in GOOD_CASES:
        content = (INPUTS / case["file"]).read_bytes()
        path = scored(http, content)
        assert http.get(path).json()["answers"] == {"part1": case["part1"], "part2": case["part2"]}
        assert http.get(f"{path}/input").content == content


def test_a_bad_file_is_refused_with_its_line_and_nothing_is_stored(stack):
    before = stack.count("jobs"), stack.count("inputs")
    for case in BAD_CASES:
        response = stack.http.post("/v1/jobs", content=(INPUTS / case["file"]).read_bytes())
        errors = problem(response, 422, "invalid_input")["errors"]
        assert errors[0]["line"] == case["refused_at_line"]
    assert (stack.count("jobs"), stack.count("inputs")) == before


def test_a_repeated_hand_is_a_warning(http):
    [warning] = http.get(scored(http, "AAAAA 1\nAAAAA 2")).json()["warnings"]
    assert "line 2" in warning


def test_a_hand_has_its_type_rank_and_winnings_in_both_parts(http):
    assert http.get(f"{scored(http)}/hands").json()["items"][3] == {
        "line": 4,
        "cards": "KTJJT",
        "bid": 220,
        "part1": {"type": "two_pair", "rank": 2, "winnings": 440},
        "part2": {"type": "four_of_a_kind", "rank": 5, "winnings": 1100, "played_as": "KTTTT"},
    }


@pytest.mark.parametrize("order", ["line", "-line", "part1", "-part1", "part2", "-part2"])
def test_pages_and_csv_hold_every_hand_in_the_order_asked_for(http, order):
    content = random_input(seed=1, hands=50)
    path = scored(http, content.replace("\n", "\n\n"))
    expected = [line.split()[0] for line in content.splitlines()]
    if "part" in order:
        expected.sort(key=lambda cards: naive.strength(cards, int(order[-1])))
    if order.startswith("-"):
        expected.reverse()
    paged = all_pages(http, f"{path}/hands", order=order, limit=10)
    exported = csv_rows(http.get(f"{path}/hands.csv", params={"order": order}).text)
    assert [hand["cards"] for hand in paged] == [row["cards"] for row in exported] == expected


@pytest.mark.parametrize("order", ["line", "-part2"])
@pytest.mark.slow
def test_a_long_export_adds_up_to_the_answers(http, order):
    content = random_input(seed=2, hands=25_000)
    rows = csv_rows(http.get(f"{scored(http, content)}/hands.csv?order={order}").text)
    assert len(rows) == 25_000
    for part, total in naive.totals(content).items():
        assert sum(int(row[f"{part}_winnings"]) for row in rows) == total


def test_jobs_are_listed_newest_first(stack):
    ids = [str(stack.client.submit(EXAMPLE, wait=60).id) for _ in range(3)]
    first = stack.http.get("/v1/jobs?status=succeeded&limit=2").json()
    second = stack.http.get("/v1/jobs", params={"limit": 1, "cursor": first["next_cursor"]}).json()
    assert [job["id"] for job in first["items"] + second["items"]] == ids[::-1]
    assert not {job["id"] for job in all_pages(stack.http, "/v1/jobs", status="failed")} & {*ids}


def test_deleting_a_job_removes_its_input_and_hands(stack):
    eventually(lambda: not stack.count("jobs WHERE status IN ('queued', 'running')"))
    before = stack.count("inputs"), stack.count("hands")
    path = scored(stack.http)
    assert stack.http.delete(path).status_code == 204
    assert (stack.count("inputs"), stack.count("hands")) == before
    problem(stack.http.delete(path), 404, "not_found")


@pytest.mark.parametrize("job_id", [uuid4(), "nonsense"], ids=["unknown", "malformed"])
@pytest.mark.parametrize("tail", ["", "/input", "/hands", "/hands.csv"])
def test_an_unknown_job_is_not_found(http, job_id, tail):
    problem(http.get(f"/v1/jobs/{job_id}{tail}"), 404, "not_found")


@pytest.mark.parametrize(
    "query", ["limit=0", "limit=1001", "order=bid", "cursor=x", "cursor=" + "9" * 30]
)
def test_a_bad_parameter_is_named(http, query):
    refusal = problem(http.get(f"{scored(http)}/hands?{query}"), 422, "invalid_request")
    assert refusal["detail"].startswith(query.partition("=")[0])


@pytest.mark.parametrize("name", ["a\0b", "a\nb", "\x1b[2J", "\u202etxt.exe", "x" * 256])
def test_an_unsafe_name_is_refused(http, name):
    problem(http.post("/v1/jobs", params={"name": name}, content=EXAMPLE), 422, "invalid_request")
    problem(http.post("/v1/jobs", json={"name": name, "input": EXAMPLE}), 422, "invalid_request")


def test_only_a_job_that_ran_out_of_attempts_can_be_retried(http):
    problem(http.post(f"{scored(http)}/retry"), 409, "not_retryable")


def test_waiting_requests_hold_no_thread_or_connection(new_stack, postgres, redis):
    stack = new_stack(postgres.new_database(), broker_url=redis.url)
    api = stack.start_api()
    [process] = api.family()
    response = stack.http.post("/v1/jobs?wait=0.1", content=EXAMPLE)
    assert (response.status_code, response.json()["status"]) == (202, "queued")
    path = response.headers["location"]
    problem(stack.http.get(f"{path}/hands"), 409, "job_not_succeeded")

    # More than there are threads or connections, so any that held one would block the rest.
    with ThreadPoolExecutor(90) as pool:
        waiting = [pool.submit(stack.http.get, f"{path}?wait=60") for _ in range(90)]
        api.wait_until(lambda: len(process.net_connections()) > 90)
        assert stack.http.get(path).json()["status"] == "queued"
        assert not any(request.done() for request in waiting)
        stack.start_worker()
        assert all(request.result().json()["answers"] == EXAMPLE_ANSWERS for request in waiting)
