from uuid import uuid4

import pytest

from tests.support import naive
from tests.support.replies import all_pages, csv_rows, problem
from tests.support.samples import EXAMPLE, EXAMPLE_ANSWERS, random_input


def test_a_bad_input_fails_its_own_job_only(http):
    inputs = [{"name": "good", "input": EXAMPLE}, {"name": "bad", "input": EXAMPLE + "10JQKA 5"}]
    response = http.post("/v1/batches?wait=60", json={"inputs": inputs})
    batch = response.json()
    assert (response.status_code, batch["finished"]) == (201, True)
    assert batch["counts"] == {"queued": 0, "running": 0, "succeeded": 1, "failed": 1}
    good, bad = all_pages(http, f"{response.headers['location']}/jobs")
    assert (good["answers"], good["batch_id"]) == (EXAMPLE_ANSWERS, batch["id"])
    assert (bad["error"]["code"], bad["error"]["errors"][0]["line"]) == ("invalid_input", 6)
    problem(http.post(f"/v1/jobs/{bad['id']}/retry"), 409, "not_retryable")


@pytest.mark.slow
def test_a_full_batch_keeps_the_order_sent(http):
    inputs = [random_input(seed, hands=3) for seed in range(1000)]
    files = [("files", (f"{n}.txt", text.encode("utf-16"))) for n, text in enumerate(inputs)]
    response = http.post("/v1/batches", files=files)
    assert response.status_code == 202
    assert http.get(f"{response.headers['location']}?wait=60").json()["finished"]
    jobs = all_pages(http, f"{response.headers['location']}/jobs", limit=300)
    assert [job["answers"] for job in jobs] == [naive.totals(text) for text in inputs]


def test_a_batch_has_one_to_a_thousand_inputs(http):
    for count in (0, 1001):
        as_json = {"inputs": [{"input": EXAMPLE}] * count}
        problem(http.post("/v1/batches", json=as_json), 422, "invalid_request")
    problem(http.post("/v1/batches", files=[("f", ("a", EXAMPLE))] * 1001), 422, "invalid_request")


@pytest.mark.parametrize("path", ["/v1/batches", "/v1/jobs"])
@pytest.mark.parametrize("fields", [["files"], ["metdata.run"], ["metadata.a", "metadata.a"]])
def test_a_part_of_a_form_is_never_dropped(embedded, path, fields):
    parts = [("files", ("a.txt", EXAMPLE)), *((name, (None, "AAAAA 1")) for name in fields)]
    refusal = problem(embedded.http.post(path, files=parts), 422, "invalid_request")
    assert refusal["detail"].startswith(f"{fields[0]}: ")


def test_names_in_the_csv_stay_text(http):
    names = ["=1+1", " @SUM(A1)", 'a,"b"', "名前"]
    inputs = [{"name": name, "input": EXAMPLE} for name in names]
    path = http.post("/v1/batches?wait=60", json={"inputs": inputs}).headers["location"]
    response = http.get(f"{path}/jobs.csv")
    rows = csv_rows(response.text)
    assert response.content.startswith(b"\xef\xbb\xbfid,")
    assert [row["name"] for row in rows] == ["'=1+1", "' @SUM(A1)", 'a,"b"', "名前"]
    assert {row["answers_part2"] for row in rows} == {"5905"}


def test_an_unknown_batch_is_not_found(http):
    for tail in ("", "/jobs", "/jobs.csv"):
        problem(http.get(f"/v1/batches/{uuid4()}{tail}"), 404, "not_found")
