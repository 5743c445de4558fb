import json
import signal
from uuid import uuid4

import pytest

from camelcards.client import Filters
from tests.support.processes import eventually


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "inputs").mkdir()
    return tmp_path / "inputs"


def test_a_run_is_sent_only_what_it_lacks(embedded, inputs):
    def submit(*paths):
        done = embedded.run(
            "submit", *paths, "--run", name, "--meta", "a=b=c", "--json", cwd=inputs
        )
        return done.returncode, {job["name"]: job["id"] for job in json.loads(done.stdout)}

    name, client = str(uuid4()), embedded.client
    run = Filters(metadata={"run": name, "a": "b=c"})
    for file in ("same", 'é "a"; %22\\b ', "typo"):
        (inputs / file).write_text("AAAA 1" if file == "typo" else "AAAAA 1")
    status, first = submit(".", "same")
    assert (status, len(first), client.count_jobs(run).jobs) == (1, 3, 3)

    (inputs / "typo").write_text("AAAAA 1")
    status, second = submit(".")
    assert (status, client.count_jobs(run).jobs) == (0, 4)
    assert [file for file in second if first[file] != second[file]] == ["typo"]
    assert submit("same") == (0, second)

    # The emptied batches still answer to their idempotency keys.
    client.delete(second["typo"])
    assert (len(submit(".")[1]), client.count_jobs(run).jobs) == (3, 4)
    client.delete_jobs(run)
    assert (len(submit(".")[1]), client.count_jobs(run).jobs) == (3, 3)


def test_a_run_stops_at_files_that_it_holds_under_another_path(embedded, inputs):
    (inputs / "a").write_text("AAAAA 1")
    (inputs / "b").write_text("AAAAA 2")
    run = ("--run", str(uuid4()))
    assert embedded.run("submit", ".", *run, cwd=inputs).stderr == ""
    (inputs / "0 is new").write_text("KKKKK 1")
    stored = Filters(metadata={"run": run[1]})

    stopped = embedded.run("submit", "inputs", *run, cwd=inputs.parent)
    assert (stopped.returncode, embedded.client.count_jobs(stored).jobs) == (2, 2)
    assert "holds inputs/a as a, and 1 other file likewise" in stopped.stderr
    assert "--allow-duplicates" in stopped.stderr

    allowed = embedded.run("submit", "inputs", *run, "--allow-duplicates", cwd=inputs.parent)
    assert (allowed.returncode, embedded.client.count_jobs(stored).jobs) == (0, 5)


def test_a_run_resumes_among_equal_files_and_reads_standard_input_once(embedded, inputs):
    for file in "ab":
        (inputs / file).write_text("AAAAA 1")
    run = ("--run", str(uuid4()), "--json")
    embedded.run("submit", "a", *run, cwd=inputs)
    done = embedded.run("submit", ".", "-", *run, cwd=inputs, stdin=b"KKKKK 7")
    answers = {job["name"]: job["answers"]["part1"] for job in json.loads(done.stdout)}
    assert answers == {"a": 1, "b": 1, "standard input": 7}


@pytest.mark.parametrize("added", [0, 1], ids=["same_files", "one_more"])
def test_a_request_that_outlives_its_command_is_not_doubled(new_stack, postgres, inputs, added):
    stack = new_stack(postgres.new_database())
    key = stack.new_key("default", "submit", "read")
    stack.start_all()
    command = ("submit", "inputs", "--run", "monday")
    for number in range(3):
        (inputs / str(number)).write_text("AAAAA 1")
    with stack.database.writing() as connection:
        connection.exec_driver_sql("LOCK TABLE inputs")
        killed = stack.start(*command, url=stack.url, api_key=key)
        eventually(lambda: stack.count("pg_locks WHERE NOT granted") == 1)
        killed.stop(signal.SIGKILL)
        if added:
            (inputs / "00").write_text("AAAAA 1")
        again = stack.start(*command, url=stack.url, api_key=key)
        eventually(lambda: stack.count("pg_locks WHERE NOT granted") == 2)
    assert again.wait() == 0
    assert again.log.count("succeeded") == stack.count("jobs") == 3 + added
