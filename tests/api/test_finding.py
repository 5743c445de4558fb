import json
from urllib.parse import quote
from uuid import uuid4

import pytest

from camelcards.client import ClientError
from tests.support.replies import all_pages, csv_rows, problem
from tests.support.samples import EXAMPLE, random_input


@pytest.fixture
def run():
    """A filter that no other test's jobs match."""
    return {"metadata.run": str(uuid4())}


def test_metadata_comes_from_the_query_the_json_or_the_form(embedded):
    post = embedded.http.post
    replies = [
        post("/v1/jobs?metadata.a=1&metadata.b.c=é", content=EXAMPLE),
        post("/v1/jobs?metadata.a=1", json={"input": EXAMPLE, "metadata": {"a": "0", "b.c": "é"}}),
        post("/v1/jobs?metadata.a=1", files={"file": EXAMPLE}, data={"metadata.b.c": "é"}),
    ]
    for reply in replies:
        stored = embedded.http.get(reply.headers["location"]).json()
        assert reply.json()["metadata"] == stored["metadata"] == {"a": "1", "b.c": "é"}


def test_a_batchs_metadata_lies_under_each_inputs_own(http):
    inputs = [{"input": EXAMPLE}, {"input": EXAMPLE, "metadata": {"a": "own", "c": "3"}}]
    sent = {"inputs": inputs, "metadata": {"a": "1"}}
    batch = http.post("/v1/batches?metadata.b=2&wait=60", json=sent).json()
    assert batch["metadata"] == {"a": "1", "b": "2"}
    assert http.get("/v1/batches?limit=1").json()["items"] == [batch]
    assert [job["metadata"] for job in all_pages(http, f"/v1/batches/{batch['id']}/jobs")] == [
        {"a": "1", "b": "2"},
        {"a": "own", "b": "2", "c": "3"},
    ]


def test_metadata_is_taken_up_to_its_limits_and_no_further(http):
    most = {chr(0x1F600 + n) * 64: "".join(map(chr, range(0x20000, 0x20200))) for n in range(16)}
    job = http.post("/v1/jobs", json={"input": EXAMPLE, "metadata": most}).json()
    assert job["metadata"] == most
    for bad in (
        most | {"a": ""},
        {"a" * 65: ""},
        {"a": "b" * 513},
        {"": ""},
        {"a": 1},
        {"a": "\0"},
    ):
        problem(
            http.post("/v1/jobs", json={"input": EXAMPLE, "metadata": bad}), 422, "invalid_request"
        )
    too_many = {"inputs": [{"input": EXAMPLE, "metadata": most}], "metadata": {"a": "1"}}
    problem(http.post("/v1/batches", json=too_many), 422, "invalid_request")


def test_the_most_metadata_fits_in_a_form_and_in_every_input_of_a_full_batch(embedded):
    most = {f'"{n}";\\=é': "李" * 512 for n in range(16)}
    assert embedded.client.submit_batch([("a", EXAMPLE)], metadata=most).metadata == most
    short = {str(n): "" for n in range(16)}
    fields = {"name": "a"} | {f"metadata.{name}": "" for name in short}
    job = embedded.http.post("/v1/jobs", files={"file": EXAMPLE}, data=fields).json()
    assert job["metadata"] == short
    # Only the last is at fault, so nothing has to be scored to see that all of it was read.
    inputs = [{"input": "", "name": "a", "metadata": short}] * 999 + [{"input": 7}]
    refusal = embedded.http.post("/v1/batches", json={"inputs": inputs, "metadata": short})
    assert "999" in problem(refusal, 422, "invalid_request")["detail"]
    with pytest.raises(ClientError, match="does not fit in an address"):
        embedded.client.submit(EXAMPLE, metadata=most)


def test_a_zone_may_be_typed_into_an_address_with_its_plus(embedded, run):
    job = embedded.http.post("/v1/jobs", params=run, content=EXAMPLE).json()
    query = f"metadata.run={run['metadata.run']}&created_after={job['created_at'][:-1]}"
    for zone, count in (("+01:00", 1), ("-01:00", 0)):
        assert embedded.http.get(f"/v1/jobs/count?{query}{zone}").json()["jobs"] == count


def test_other_metadata_makes_another_request(embedded):
    def post(query):
        return embedded.http.post(f"/v1/jobs?{query}", content=EXAMPLE, headers=key)

    key = {"Idempotency-Key": str(uuid4())}
    first = post("metadata.a=1&metadata.b=2").json()
    assert post("metadata.b=2&metadata.a=1").json()["id"] == first["id"]
    problem(post("metadata.a=1"), 422, "idempotency_key_reused")


@pytest.mark.parametrize(
    ("query", "named"),
    [
        *[(f"{name}=", name) for name in ("status", "name", "board", "player", "batch_id")],
        ("name=%20", "name"),
        ("name=%00", "name"),
        ("metadata.a=", "metadata"),
        ("metadata.=1", "metadata"),
        ("metadata=1", "metadata"),
        ("nmae=a", "nmae"),
        ("limit=1", "limit"),
        ("name=b&name=a", "name"),
        ("metadata.a=1&metadata.a=2", "metadata.a"),
        ("created_after=2026", "created_after"),
        ("created_before=2999-01-01T00:00", "created_before"),
        ("created_before=2999-01-01 06:00", "created_before"),
    ],
)
def test_a_doubtful_filter_is_named_and_deletes_nothing(embedded, run, query, named):
    job = embedded.http.post("/v1/jobs?name=a", params=run, content=EXAMPLE)
    query += f"&metadata.run={run['metadata.run']}"
    for method, path in (("DELETE", "jobs"), ("GET", "jobs.csv"), ("GET", "hands.csv")):
        refusal = embedded.http.request(method, f"/v1/{path}?{query}")
        assert named in problem(refusal, 422, "invalid_request")["detail"]
    assert embedded.http.get(job.headers["location"]).status_code == 200


def test_a_deletion_needs_a_filter(embedded):
    problem(embedded.http.delete("/v1/jobs"), 422, "invalid_request")


def test_a_deletion_and_its_preview_keep_an_entry_unless_its_board_is_named(embedded, run):
    http, slug = embedded.http, run["metadata.run"]
    embedded.client.create_board(slug, kind="winnings")
    embedded.client.enter(slug, "Ada", EXAMPLE, name="entry.txt", metadata={"run": slug}, wait=60)
    embedded.client.submit(EXAMPLE, name="plain.txt", metadata={"run": slug})
    matches = http.get("/v1/jobs/count", params=run).json()
    assert (matches["jobs"], matches["in_races"], matches["kept"]) == (2, 0, 1)
    preview = http.get("/jobs/delete", params=run).text
    assert "Delete 1 job?" in preview
    assert "1 matching job is on a board, and stays" in preview
    assert ("plain.txt" in preview, "entry.txt" in preview) == (True, False)

    assert http.delete("/v1/jobs", params=run).json() == {"deleted": 1, "kept": 1}
    assert "is on a board, and stays" in http.get("/jobs/delete", params=run).text
    assert [row.player for row in embedded.client.standings(slug)] == ["Ada"]
    assert http.get("/v1/jobs/count", params={"board": slug}).json()["kept"] == 0
    assert http.delete("/v1/jobs", params={"board": slug}).json() == {"deleted": 1, "kept": 0}


def test_what_is_listed_is_what_is_exported_and_deleted(stack, run):
    http, metadata = stack.http, {"run": run["metadata.run"], "note": "a;=b"}
    inputs = [("=1+1", EXAMPLE), ("bad", "oops"), ('é,"x"', random_input(1, hands=300))]
    batch = stack.client.submit_batch(inputs, metadata=metadata, wait=60)
    bystander = stack.client.submit(EXAMPLE)
    listed = all_pages(http, "/v1/jobs", limit=2, **run)
    assert [job["name"] for job in listed] == ['é,"x"', "bad", "=1+1"]

    jobs = http.get("/v1/jobs.csv", params=run).text
    assert csv_rows(jobs)[::-1] == csv_rows(http.get(f"/v1/batches/{batch.id}/jobs.csv").text)
    assert list(csv_rows(jobs)[0])[-4:] == ["board", "player", "metadata", "input_sha256"]
    assert json.loads(csv_rows(jobs)[0]["metadata"]) == metadata
    hands = http.get("/v1/hands.csv", params=run).text
    assert csv_rows(hands) == [
        row | {"job_id": job["id"], "job_name": name}
        for job, name in ((listed[0], 'é,"x"'), (listed[2], "'=1+1"))
        for row in csv_rows(http.get(f"/v1/jobs/{job['id']}/hands.csv").text)
    ]
    assert jobs[0] == hands[0] == "\ufeff"
    assert http.get("/v1/hands.csv", params=run | {"verbatim": True}).text.startswith("line,")

    assert http.delete("/v1/jobs", params=run | {"status": "failed"}).json() == {
        "deleted": 1,
        "kept": 0,
    }
    assert http.delete(f"/v1/batches/{batch.id}").status_code == 204
    problem(http.delete(f"/v1/batches/{batch.id}"), 404, "not_found")
    assert all_pages(http, "/v1/jobs", **run) == []
    assert stack.client.job(bystander.id)


@pytest.mark.parametrize(
    ("name", "input_name", "hands_name"),
    [
        ("inputs/monday.txt", "monday.txt", "monday-hands.csv"),
        ("C:\\inputs\\run.exe", "run.exe.txt", "run-hands.csv"),
        ('李 "a";', '李 "a";.txt', '李 "a";-hands.csv'),
        ("..", "input-{}.txt", "hands-{}.csv"),
    ],
)
def test_a_download_is_named_after_its_job(embedded, name, input_name, hands_name):
    job = embedded.client.submit(EXAMPLE, name=name, wait=60)
    for tail, expected in (("input", input_name), ("hands.csv", hands_name)):
        header = embedded.http.get(f"/v1/jobs/{job.id}/{tail}").headers["content-disposition"]
        expected = expected.format(job.id)
        assert header.endswith((f'filename="{expected}"', f"filename*=UTF-8''{quote(expected)}"))
        assert header.count('"') == 2


def test_cards_that_are_none_are_refused(embedded):
    job = embedded.client.submit(EXAMPLE, wait=60)
    assert [hand.line for hand in embedded.client.hands(job.id, cards="k")] == [3, 4]
    problem(embedded.http.get(f"/v1/jobs/{job.id}/hands?cards=%25"), 422, "invalid_request")
