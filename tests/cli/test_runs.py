import json
import signal
from importlib import import_module
from unittest import mock
from uuid import uuid4

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations

from camelcards.client import Client, Filters, ServiceError
from tests.support.faults import BLOCKED_SESSIONS
from tests.support.processes import eventually
from tests.support.replies import csv_rows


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
    assert (status, client.count_jobs(run).jobs) == (0, 3)
    assert [file for file in second if first[file] != second[file]] == ["typo"]
    assert submit("same") == (0, second)

    # The emptied batches still answer to their idempotency keys.
    client.delete(second["typo"])
    assert (len(submit(".")[1]), client.count_jobs(run).jobs) == (3, 3)
    client.delete_jobs(run)
    assert (len(submit(".")[1]), client.count_jobs(run).jobs) == (3, 3)


def test_a_corrected_file_takes_the_place_of_its_earlier_job(new_service, database_url, inputs):
    service = new_service(database_url)
    key = service.new_key("default", "submit", "read")

    def run(*arguments):
        done = service.run(*arguments, "--run", "monday", api_key=key, cwd=inputs)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def submit(bid):
        (inputs / "a").write_text(f"AAAAA {bid}")
        [job] = json.loads(run("submit", "a", "--json"))
        assert [row["bid"] for row in csv_rows(run("export", "hands", "-"))] == [str(bid)]
        assert json.loads(run("list", "--json")) == [job]
        assert service.count("jobs WHERE metadata ->> 'run' = 'monday'") == 1
        return job["id"]

    with Client(service.url, service.new_key("default", "manage")) as client:
        client.submit_batch([("a", "AAAAA 1")], metadata={"run": "tuesday"})
        first = submit(100)
        submit(7)
        earlier = client.job(first)
        assert (earlier.answers.part1, earlier.metadata) == (100, {"former_run": "monday"})
        assert list(client.jobs(Filters(metadata={"former_run": "monday"}))) == [earlier]
        assert client.count_jobs(Filters(metadata={"run": "tuesday"})).jobs == 1
        # The first version comes back, though its batch still answers to its idempotency key.
        client.delete(submit(100))
        assert submit(100) != first


def test_a_programs_own_run_keeps_jobs_of_one_name_unless_it_asks(embedded):
    client, metadata = embedded.client, {"run": str(uuid4())}
    for name in ("in/a", "in/a", "b"):
        client.submit_batch([(name, "AAAAA 1")], metadata=metadata)
    assert client.count_jobs(Filters(metadata=metadata)).jobs == 3
    sent = {"inputs": [{"name": "in\\a", "input": "AAAAA 2"}], "metadata": metadata}
    embedded.http.post("/v1/batches?replace=true", json=sent).raise_for_status()
    assert [job.name for job in client.jobs(Filters(metadata=metadata))] == ["in\\a", "b"]
    with pytest.raises(ServiceError, match=r"metadata\.run"):
        client.submit_batch([("b", "AAAAA 1")], replace=True)


def test_the_upgrade_mends_the_commands_runs_and_no_others(new_service, database_url, inputs):
    service = new_service(database_url)
    for project in ("default", "school"):
        key = service.new_key(project, "manage")
        for bid in (100, 7):
            (inputs / "a").write_text(f"AAAAA {bid}")
            # Earlier releases sent the same requests, but replaced nothing.
            with mock.patch("camelcards.service.submit.replace_earlier_jobs"):
                service.run("submit", "a", "--run", "monday", api_key=key, cwd=inputs)
            with Client(service.url, key) as client:
                client.submit_batch([("a", f"AAAAA {bid}")], metadata={"run": "own"}, wait=60)
        with (
            service.database.writing() as connection,
            Operations.context(MigrationContext.configure(connection)),
        ):
            import_module("camelcards_migrations.versions.0025_one_job_for_each_file").upgrade()
        with Client(service.url, key) as client:
            labels = [(job.answers.part1, job.metadata) for job in client.jobs()]
            assert client.count_jobs(Filters(metadata={"run": "monday"})).jobs == 1
        assert labels == [
            *((7, {"run": "own"}), (7, {"run": "monday"})),
            *((100, {"run": "own"}), (100, {"former_run": "monday"})),
        ]


def test_a_run_stops_at_files_that_it_holds_under_another_path(embedded, inputs):
    (inputs / "a").write_text("AAAAA 1")
    (inputs / "b").write_text("AAAAA 2")
    run = ("--run", str(uuid4()))
    assert embedded.run("submit", ".", *run, cwd=inputs).stderr == ""
    (inputs / "0 is new").write_text("KKKKK 1")
    stored = Filters(metadata={"run": run[1]})

    stopped = embedded.run("submit", "inputs", *run, cwd=inputs.parent)
    assert (stopped.returncode, embedded.client.count_jobs(stored).jobs) == (2, 2)
    assert "hold inputs/a as a, and 1 other file likewise" in stopped.stderr
    assert "--allow-duplicates" in stopped.stderr

    allowed = embedded.run("submit", "inputs", *run, "--allow-duplicates", cwd=inputs.parent)
    assert (allowed.returncode, embedded.client.count_jobs(stored).jobs) == (0, 5)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((".", "inputs"), ("inputs", "a")),
        (("inputs", "a"), (".", "inputs")),
        (("inputs", "../inputs/a"), ("inputs", "a")),
        (("inputs", "{inputs}/a"), ("inputs", "a")),
    ],
)
def test_a_corrected_file_is_recognised_from_another_folder(embedded, inputs, first, second):
    name, statuses = str(uuid4()), []
    for bid, (folder, path) in enumerate((first, second)):
        (inputs / "a").write_text(f"AAAAA {bid}")
        path, folder = path.format(inputs=inputs), inputs.parent / folder
        statuses.append(embedded.run("submit", path, "--run", name, cwd=folder).returncode)
    assert statuses == [0, 2]
    assert embedded.client.count_jobs(Filters(metadata={"run": name})).jobs == 1


def test_meta_run_is_a_run_and_namesakes_in_other_folders_join_it(embedded, inputs):
    name = str(uuid4())
    for bid, path in enumerate(["a", "a", "inputs/a"]):
        (inputs.parent / path).write_text(f"AAAAA {bid}")
        embedded.run("submit", path, "--meta", f"run={name}", cwd=inputs.parent)
    jobs = embedded.client.jobs(Filters(metadata={"run": name}))
    assert [(job.name, job.answers.part1) for job in jobs] == [("inputs/a", 2), ("a", 1)]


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
        eventually(lambda: stack.count(BLOCKED_SESSIONS) == 1)
        killed.stop(signal.SIGKILL)
        if added:
            (inputs / "00").write_text("AAAAA 1")
        again = stack.start(*command, url=stack.url, api_key=key)
        eventually(lambda: stack.count(BLOCKED_SESSIONS) == 2)
    assert again.wait() == 0
    assert again.log.count("succeeded") == stack.count("jobs") == 3 + added
