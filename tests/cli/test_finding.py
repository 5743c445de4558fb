import hashlib
import json
import threading
from datetime import UTC
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import uuid4

import pyarrow as pa
import pytest
from pyarrow import parquet

from camelcards.client import Filters
from tests.support.in_process import invoke_command
from tests.support.replies import csv_rows
from tests.support.samples import EXAMPLE


@pytest.fixture
def run(embedded):
    name = str(uuid4())
    inputs = [("=1+1", "23456 7"), ("NA", "12345 6"), ("007", "22222 1")]
    embedded.client.submit_batch(inputs, metadata={"run": name}, wait=60)
    return name


def test_list_takes_the_filters_as_flags(embedded, run):
    listed = embedded.run("list", "--run", run, "--status", "failed", "--json")
    assert (listed.returncode, [job["name"] for job in json.loads(listed.stdout)]) == (0, ["NA"])
    listed = embedded.run("list", "--meta", f"run={run}", "--csv")
    assert [row["name"] for row in csv_rows(listed.stdout)] == ["007", "NA", "'=1+1"]


def test_parquet_has_proper_types_and_the_names_as_they_are(embedded, run, tmp_path):
    for table in ("jobs", "hands"):
        done = embedded.run("export", table, tmp_path / f"{table}.parquet", "--run", run)
        assert done.returncode == 0, done.stderr
    assert "Left out, as failed or unfinished: 1 job." in done.stderr
    hands = parquet.read_table(tmp_path / "hands.parquet").select(["job_name", "cards", "bid"])
    assert list(hands.to_pydict().values()) == [["007", "=1+1"], ["22222", "23456"], [1, 7]]
    jobs = parquet.read_table(tmp_path / "jobs.parquet")
    stored = list(embedded.client.jobs(Filters(metadata={"run": run})))
    assert jobs["name"].to_pylist() == ["007", "NA", "=1+1"]
    assert jobs["answers_part1"].to_pylist() == [1, None, 7]
    assert [time.astimezone(UTC) for time in jobs["finished_at"].to_pylist()] == [
        job.finished_at for job in stored
    ]
    assert jobs["board"].type == pa.string()
    assert jobs.column_names[-1] == "input_sha256"
    assert jobs["input_sha256"][0].as_py() == hashlib.sha256(b"22222 1").hexdigest()


def test_every_csv_of_jobs_ends_with_the_inputs_hash(embedded):
    batch = embedded.client.submit_batch([("a", EXAMPLE)], wait=60)
    for text in (
        embedded.http.get(f"/v1/batches/{batch.id}/jobs.csv").text,
        embedded.http.get(f"/v1/jobs.csv?batch_id={batch.id}").text,
        embedded.run("show", batch.id, "--csv").stdout,
    ):
        [row] = csv_rows(text)
        assert row.popitem() == ("input_sha256", hashlib.sha256(EXAMPLE.encode()).hexdigest())


@pytest.mark.parametrize("name", ["input.txt", "out.parqet", "x.csv.gz", "jobs"])
def test_a_format_that_is_not_written_is_refused(embedded, tmp_path, name):
    done = embedded.run("export", "jobs", tmp_path / name)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert ".csv" in done.stderr
    assert ".parquet" in done.stderr


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "-"])
def test_an_export_of_nothing_fails_and_writes_nothing(embedded, run, tmp_path, name):
    (tmp_path / "a.csv").write_text("earlier")
    for table, *flags in (["jobs", "--run", "mondy"], ["hands", "--run", run, "--name", "NA"]):
        done = embedded.run("export", table, name, *flags, cwd=tmp_path)
        assert (done.returncode, done.stdout, "nothing was written" in done.stderr) == (1, "", True)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions(embedded, run, tmp_path, mode):
    file = tmp_path / "jobs.CSV"
    file.touch()
    file.chmod(mode)
    embedded.run("export", "jobs", file, "--run", run)
    assert (len(csv_rows(file.read_text("utf-8"))), file.stat().st_mode & 0o777) == (3, mode)


@pytest.mark.parametrize(
    "content",
    [EXAMPLE.encode(), "hand,bid\r\n32T3K,765".encode("utf-16"), b"hand,bid\nAAAAA,1\nAAAX,2\n"],
    ids=["plain", "UTF-16", "mistyped"],
)
def test_an_export_does_not_replace_an_input(embedded, run, tmp_path, content):
    (tmp_path / "class.csv").write_bytes(content)
    done = embedded.run("export", "jobs", "class.csv", "--run", run, cwd=tmp_path)
    assert (done.returncode, "is an input" in done.stderr) == (2, True)
    assert (tmp_path / "class.csv").read_bytes() == content


def test_an_export_replaces_earlier_exports_and_other_files(embedded, run, tmp_path):
    file = tmp_path / "out.csv"
    file.write_text("name,mark\nAda,7\n")
    for table, rows in (("hands", 2), ("jobs", 3), ("hands", 2)):
        assert embedded.run("export", table, file, "--run", run).returncode == 0
        assert len(csv_rows(file.read_text("utf-8"))) == rows


class CutsExportsShort(BaseHTTPRequestHandler):
    """Two hands are counted and one is sent. With `?name=honest`, the reply shows that it broke."""

    def do_GET(self):
        counts = {
            "jobs": 1,
            "hands": 2,
            "in_races": 0,
            "kept": 0,
            "counted_at": "2026-12-07T06:00:00Z",
        }
        self.send_response(200)
        if "count" in self.path:
            self.end_headers()
            self.wfile.write(json.dumps(counts).encode())
            return
        self.send_header("Content-Type", "text/csv")
        if "honest" in self.path:
            self.send_header("Content-Length", "1000")
        self.end_headers()
        self.wfile.write(b"line,cards\r\n1,AAAAA\r\n")


@pytest.mark.parametrize(("name", "file"), [("honest", "a.csv"), ("silent", "a.parquet")])
def test_a_broken_export_is_an_error_and_leaves_the_earlier_file(tmp_path, name, file):
    (tmp_path / file).write_text("earlier")
    with HTTPServer(("127.0.0.1", 0), CutsExportsShort) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        done = invoke_command("export", "hands", file, "--name", name, url=url, cwd=tmp_path)
        server.shutdown()
    assert (done.returncode, "broke off" in done.stderr) == (1, True)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "at least one filter"),
        (["--status", "failed", "--run", ""], "should not be empty"),
        (["--name", "b", "--name", "a"], "--name: should be given once"),
        (["--run", "a", "--meta", "run=b"], "two values"),
        (["--meta", "run"], "NAME=VALUE"),
    ],
)
def test_a_doubtful_flag_deletes_nothing(embedded, flags, message):
    done = embedded.run("delete", *flags, "--yes")
    assert (done.returncode, message in done.stderr) == (2, True)
