import json
import re
import shlex
import signal
from uuid import uuid4

import pytest

from tests.support import naive
from tests.support.faults import BLOCKED_SESSIONS
from tests.support.in_process import invoke_command
from tests.support.processes import eventually, free_port
from tests.support.replies import csv_rows
from tests.support.samples import EXAMPLE, EXAMPLE_ANSWERS, random_input


@pytest.fixture
def interruptible():
    """A shell starts a background suite with SIGINT ignored, which children would inherit.

    A handler is not inherited, so with one set here they start with the default action.
    """
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def write_inputs(folder, count):
    inputs = {f"inputs/{n // 100}/{n:04}.txt": random_input(n, hands=3) for n in range(count)}
    for name, content in inputs.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-16")
    return inputs


def run_printed_delete(stack, log):
    assert "still being scored" in log
    [command] = re.findall(r"camelcards (delete .*)", log)
    return stack.run(*shlex.split(command), "--yes").stdout


@pytest.mark.slow
def test_a_folder_larger_than_a_batch_gives_a_row_a_file(stack, tmp_path):
    inputs = write_inputs(tmp_path, 1100)
    (tmp_path / "inputs" / ".DS_Store").write_bytes(b"\0")
    done = stack.run("submit", "inputs", "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    answers = {job["name"]: job["answers"] for job in json.loads(done.stdout)}
    assert answers == {name: naive.totals(content) for name, content in inputs.items()}


def test_a_bad_file_is_named_and_spoils_no_other(embedded, tmp_path):
    files = {"bad.txt": EXAMPLE + "AAAA 1", "empty.txt": "", "good\x1b[2J.txt": EXAMPLE}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    done = embedded.run("submit", "missing.txt", *files, "--csv", cwd=tmp_path)
    assert done.returncode == 1
    rows = [(row["status"], row["answers_part1"]) for row in csv_rows(done.stdout)]
    assert rows == [("failed", ""), ("failed", ""), ("failed", ""), ("succeeded", "6440")]
    assert "bad.txt: Line 6" in done.stderr
    assert "missing.txt: No such file" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize("command", ["score", "submit"])
@pytest.mark.parametrize("count", [20, 21])
def test_a_list_of_faults_says_when_it_is_cut_short(embedded, command, count):
    lines = embedded.run(command, "-", stdin=b"bad\n" * count).stderr.splitlines()
    assert lines[19].startswith("standard input: Line 20")
    assert lines[20:] == ["standard input: There are more faults than these 20."] * (count - 20)


@pytest.mark.slow
def test_a_small_backlog_is_waited_for(new_service, tmp_path):
    stack = new_service(max_backlog=10)
    write_inputs(tmp_path, 20)
    done = stack.run("submit", "inputs")
    assert (done.returncode, done.stdout.count("succeeded"), stack.count("jobs")) == (0, 20, 20)


@pytest.mark.usefixtures("interruptible")
def test_after_ctrl_c_the_user_has_the_ids_to_come_back_to(new_stack, redis, tmp_path):
    stack = new_stack(broker_url=redis.url, log_level="debug")
    stack.start_api()
    write_inputs(tmp_path, 3)
    submitting = stack.start("submit", "inputs", url=stack.url)
    eventually(lambda: "GET /v1/batches" in stack.api.log)
    assert submitting.stop(signal.SIGINT) == 130
    [batch_id] = re.findall(r"camelcards show (\S+)", submitting.log)
    assert stack.run("show", batch_id).stdout.count("queued") == 3
    assert run_printed_delete(stack, submitting.log) == "Deleted 3 jobs.\n"


@pytest.mark.usefixtures("interruptible")
def test_after_ctrl_c_in_a_run_the_printed_command_stops_the_scoring(new_stack, redis, tmp_path):
    stack = new_stack(broker_url=redis.url, log_level="debug")
    stack.start_api()
    write_inputs(tmp_path, 3)
    submitting = stack.start("submit", "inputs", "--run", "Ann's run", url=stack.url)
    eventually(lambda: "GET /v1/batches" in stack.api.log)
    assert submitting.stop(signal.SIGINT) == 130
    assert run_printed_delete(stack, submitting.log) == "Deleted 3 jobs.\n"


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_during_a_request_still_gives_that_batchs_id(new_stack, postgres, tmp_path):
    stack = new_stack(postgres.new_database()).start_all()
    write_inputs(tmp_path, 3)
    with stack.database.writing() as connection:
        connection.exec_driver_sql("LOCK TABLE inputs")
        submitting = stack.start("submit", "inputs", url=stack.url)
        eventually(lambda: stack.count(BLOCKED_SESSIONS))
        submitting.signal_family(signal.SIGINT)
    assert submitting.wait() == 130
    [batch_id] = re.findall(r"camelcards show (\S+)", submitting.log)
    assert (stack.client.batch(batch_id).job_count, stack.count("jobs")) == (3, 3)


def test_show_joins_several_jobs_and_batches(embedded):
    job = embedded.client.submit(EXAMPLE, name="alone")
    batch = embedded.client.submit_batch([('qu"ote', EXAMPLE), ("é", EXAMPLE)])
    shown = embedded.run("show", batch.id, job.id, "--csv").stdout
    assert shown.startswith("\ufeff")
    assert [row["name"] for row in csv_rows(shown)] == ['qu"ote', "é", "alone"]


def test_show_prints_a_job_and_its_hands(embedded):
    job = embedded.client.submit(EXAMPLE, wait=60)
    assert json.loads(embedded.run("show", job.id, "--json").stdout)["answers"] == EXAMPLE_ANSWERS
    assert "KTTTT" in embedded.run("show", job.id, "--hands").stdout
    exported = embedded.http.get(f"/v1/jobs/{job.id}/hands.csv").text
    assert embedded.run("show", job.id, "--hands", "--csv").stdout == exported


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["show", uuid4()], 1, "no job or batch"),
        (["show", "nonsense"], 2, "UUID"),
        (["submit", "-", "--json", "--csv"], 2, "Choose one"),
    ],
    ids=["unknown", "malformed", "two_formats"],
)
def test_a_wrong_request_is_explained(embedded, arguments, status, message):
    done = embedded.run(*arguments)
    assert done.returncode == status
    assert message in done.stderr


def test_a_service_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr("camelcards.client._transport._FIRST_CONTACT_SECONDS", 0.1)
    url = f"http://127.0.0.1:{free_port()}"
    done = invoke_command("submit", "-", stdin=EXAMPLE.encode(), url=url)
    assert done.returncode == 1
    assert url in done.stderr
