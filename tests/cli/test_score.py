import json
import subprocess
import sys

import pytest

from tests.support.in_process import invoke_command
from tests.support.replies import csv_rows
from tests.support.samples import EXAMPLE, EXAMPLE_ANSWERS, INPUTS


def test_score_prints_both_answers():
    done = invoke_command("score", "-", stdin=EXAMPLE.encode("utf-16"))
    assert (done.returncode, done.stdout) == (0, "Part 1: 6440\nPart 2: 5905\n")


def test_its_json_has_the_fields_of_a_job(embedded):
    job = embedded.http.post("/v1/jobs?wait=60", content=EXAMPLE)
    done = invoke_command("score", "-", "--json", "--hands", stdin=EXAMPLE.encode())
    assert json.loads(done.stdout) == {
        "answers": EXAMPLE_ANSWERS,
        "hand_count": 5,
        "warnings": [],
        "hands": embedded.http.get(f"{job.headers['location']}/hands").json()["items"],
    }


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([INPUTS / "ten.txt"], 1, "ten.txt: Line 3"),
        ([INPUTS / "missing.txt"], 1, "No such file"),
        ([INPUTS, "--hands"], 2, "one file"),
        ([], 2, "PATH"),
    ],
)
def test_a_fault_goes_to_standard_error_with_its_status(arguments, status, message):
    done = invoke_command("score", *arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_a_file_cannot_control_the_terminal():
    done = invoke_command("score", "-", stdin=b"32T3K 765\n\x1b[2JAA 5\n")
    assert done.returncode == 1
    assert "\x1b" not in done.stderr


@pytest.mark.slow
def test_score_loads_no_web_queue_or_database_package():
    program = (
        "import sys; from camelcards_cli.main import app;"
        "app(['score', sys.argv[1]], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program, INPUTS / "clean.txt"]).split()
    assert b"numpy" in loaded
    assert not {b"celery", b"fastapi", b"httpx", b"psycopg", b"sqlalchemy"} & set(loaded)


def test_many_files_give_a_row_each_and_a_bad_one_spoils_no_other(tmp_path):
    (tmp_path / "inputs").mkdir()
    (tmp_path / "inputs" / "a.txt").write_text(EXAMPLE, encoding="utf-16")
    (tmp_path / "inputs" / "b.txt").write_text("AAAA 1")
    done = invoke_command("score", "missing.txt", "inputs", "--csv", cwd=tmp_path)
    assert done.returncode == 1
    assert [(r["name"], r["answers_part2"], r["error_code"]) for r in csv_rows(done.stdout)] == [
        ("missing.txt", "", "unreadable_file"),
        ("inputs/a.txt", "5905", ""),
        ("inputs/b.txt", "", "invalid_input"),
    ]
    assert "inputs/b.txt: Line 1" in done.stderr
