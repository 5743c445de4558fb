import json
import signal
import subprocess
import sys

import psutil
import pytest

from camelcards import generate
from tests.support.buggy import Solver
from tests.support.processes import eventually
from tests.support.stack import COMMAND, run_command

INPUT = generate(40, seed=7)
# J keeps its value from part 1 in ties.
SOLVER = """
import sys, pathlib
def key(hand):
    groups = sorted((hand.count(card) for card in set(hand) - {"J"}), reverse=True) or [0]
    groups[0] += hand.count("J")
    return groups, ["23456789TJQKA".index(card) for card in hand]
hands = sorted(map(str.split, SOURCE.splitlines()), key=lambda hand: key(hand[0]))
print("Part 2:", sum(rank * int(bid) for rank, (_, bid) in enumerate(hands, 1)))
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "2023" / "day 7"
    folder.mkdir(parents=True)
    (folder / "input.txt").write_text(INPUT)
    return folder


def debug(folder, *arguments):
    done = run_command("debug", "input.txt", "--part", 2, "--json", *arguments, cwd=folder)
    return json.loads(done.stdout), done


@pytest.fixture
def pid_file(tmp_path_factory):
    return tmp_path_factory.mktemp("pid") / "pid"


def files_in(folder):
    return {path: path.read_bytes() for path in folder.parent.rglob("*") if path.is_file()}


def has_ended(pid_file):
    pids = [int(pid) for pid in pid_file.read_text().split()]
    return pids and not any(map(psutil.pid_exists, pids))


@pytest.mark.parametrize(
    ("source", "options", "arguments"),
    [
        ("sys.stdin.read()", [], []),
        ("open(sys.argv[1]).read()", [], ["{}"]),
        ("pathlib.Path(__file__).resolve().with_name('input.txt').read_text()", [], []),
        ("open('../data/7.txt').read()", ["--as", "../data/7.txt"], []),
    ],
    ids=[
        "standard input",
        "path",
        "FILE beside the script",
        "--as in another folder",
    ],
)
@pytest.mark.slow
def test_a_bug_is_shown_on_two_hands_however_the_input_is_read(folder, source, options, arguments):
    (folder / "mine.py").write_text(SOLVER.replace("SOURCE", source))
    before = files_in(folder)
    found, done = debug(
        folder, *options, "--", sys.executable, "-S", folder / "mine.py", *arguments
    )
    assert (done.returncode, found["input"].count("\n")) == (1, 2)
    assert found["got"] == Solver(2, "joker_ties_as_jack").total(found["input"])
    assert f"Run {found['runs']}: 2 lines" in done.stderr
    assert files_in(folder) == before


@pytest.mark.parametrize("path", ["inputs/7.txt", "{root}/link/inputs/7.txt"])
@pytest.mark.slow
def test_a_file_that_is_reached_through_links_is_replaced_only_in_the_copy(folder, path):
    (folder.parent / "data").mkdir()
    (folder.parent / "data" / "7.txt").write_text(INPUT)
    (folder.parent / "link").symlink_to(folder)
    (folder / "inputs").symlink_to(folder.parent / "data")
    (folder / "mine.py").write_text(SOLVER.replace("SOURCE", "open(sys.argv[1]).read()"))
    before, path = files_in(folder), path.format(root=folder.parent)
    command = [sys.executable, "-S", "mine.py", path]
    done = run_command("debug", path, "--part", 2, "--", *command, cwd=folder)
    assert "On these two hands" in done.stdout
    assert files_in(folder) == before


@pytest.mark.slow
def test_an_absolute_path_is_named_and_its_file_is_never_touched(folder):
    real = folder / "input.txt"
    (folder / "mine.py").write_text(SOLVER.replace("SOURCE", f"open('{real}').read()"))
    changed_at = real.stat().st_ctime_ns
    found, _ = debug(folder, "--", sys.executable, "-S", "mine.py")
    assert (found["input"], real.stat().st_ctime_ns) == (None, changed_at)
    assert f"Part 2: {Solver(2, 'joker_ties_as_jack').total(INPUT)}" in found["message"]
    assert "absolute path" in found["message"]


@pytest.mark.slow
def test_a_program_may_test_itself_on_the_file_and_then_read_standard_input(folder):
    test = "assert len(open('input.txt').readlines()) == 40"
    (folder / "mine.py").write_text(test + SOLVER.replace("SOURCE", "sys.stdin.read()"))
    found, _ = debug(folder, "--", sys.executable, "-S", "mine.py")
    assert found["input"].count("\n") == 2


@pytest.mark.slow
def test_a_linked_folder_is_left_with_what_came_from_the_users_own_bytes(folder):
    content = f"{INPUT}\n".lower().encode("utf-8-sig")
    (folder / "input.txt").write_bytes(content)
    (folder / ".build").mkdir()
    debug(folder, "--", "cp", "{}", ".build/embedded")
    assert (folder / ".build" / "embedded").read_bytes() == content


@pytest.mark.parametrize(
    "command",
    [
        [sys.executable, "-S", "day7.ipynb"],
        ["./day7.ipynb"],
        ["sh", "-c", "echo Writing $(wc -c < input.txt) bytes to day7.ipynb >&2"],
    ],
    ids=["as Python", "as a program", "with Jupyter's log"],
)
@pytest.mark.slow
def test_a_notebook_is_to_be_exported(folder, command):
    (folder / "day7.ipynb").write_text('{"cells": [{"execution_count": null}]}')
    done = run_command("debug", "input.txt", "--part", 2, "--", *command, cwd=folder)
    assert "nbconvert" in done.stdout + done.stderr


@pytest.mark.slow
def test_a_program_that_writes_files_writes_none_of_the_users(folder):
    (folder / "out").mkdir()
    (folder / "out" / "answer.txt").write_text("mine")
    (folder / "out" / "up").symlink_to("..")
    (folder.parent / "answers").mkdir()
    (folder.parent / "answers" / "day7.txt").write_text("mine")
    before = files_in(folder)
    script = "echo 1 | tee input.txt new.txt out/answer.txt out/up/other.txt ../answers/day7.txt"
    found, _ = debug(folder, "--", "sh", "-c", script)
    assert "ignore the input" in found["message"]
    assert files_in(folder) == before


@pytest.mark.slow
def test_a_stack_trace_names_the_users_own_file(folder):
    (folder / "mine.py").write_text("1 / 0")
    found, _ = debug(folder, "--", sys.executable, "-S", "mine.py")
    assert f'File "{folder / "mine.py"}"' in found["message"]


@pytest.mark.slow
def test_the_inputs_path_needs_no_quotes_in_a_shell(folder):
    found, _ = debug(folder, "--", "sh", "-c", "cat {}")
    assert "no number that could be a total" in found["message"]


@pytest.mark.slow
def test_a_tool_that_is_linked_still_finds_its_own_files(folder):
    tool, link = folder / "modules" / "tool" / "run.py", folder / "modules" / "run"
    tool.parent.mkdir(parents=True)
    tool.write_text("import beside; print(beside.TOTAL)")
    tool.with_name("beside.py").write_text("TOTAL = 1")
    link.symlink_to("tool/run.py")
    found, _ = debug(folder, "--", sys.executable, "-S", "modules/run")
    assert "ignore the input" in found["message"]


def test_a_right_program_exits_with_0_on_a_generated_input(folder):
    right = SOLVER.replace("SOURCE", "sys.stdin.read()").replace("23456789TJ", "J23456789T")
    done = run_command("debug", "--part", 2, "--", sys.executable, "-c", right, cwd=folder)
    assert (done.returncode, done.stdout.strip()) == (0, "Your program is right on this input.")


@pytest.mark.parametrize(
    ("script", "timeout", "said"),
    [
        ("wait", 2, "did not finish within 2 s"),
        ("yes", 60, "printed more than 8 MiB"),
        ("echo 12345", 60, "ignore the input"),
        ("kill -SEGV $$", 60, "SIGSEGV"),
    ],
)
@pytest.mark.slow
def test_a_program_that_misbehaves_leaves_no_process(folder, pid_file, script, timeout, said):
    script = f"sleep 600 & echo $! >> {pid_file}; {script}"
    found, done = debug(folder, "--timeout", timeout, "--", "sh", "-c", script)
    assert (done.returncode, found["input"]) == (1, None)
    assert said in found["message"]
    assert has_ended(pid_file)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux hands orphans to a grandparent.")
@pytest.mark.slow
def test_a_child_in_a_session_of_its_own_is_ended_too(folder, pid_file):
    script = (
        "import subprocess; child = subprocess.Popen(['sleep', '600'], start_new_session=True);"
        f" print(child.pid, file=open('{pid_file}', 'w'))"
    )
    debug(folder, "--", sys.executable, "-c", script)
    assert has_ended(pid_file)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_an_interruption_leaves_no_process_and_changes_no_file(folder, pid_file, ending):
    (folder / "notes.txt").write_text("mine")
    before = files_in(folder)
    script = f"echo 1 > input.txt; echo 2 > notes.txt; sleep 600 & echo $! > {pid_file}; wait"
    command = [*COMMAND, "debug", "--part", "2", "--as", "input.txt", "--", "sh", "-c", script]
    # A test runner in the background ignores Ctrl-C, and its children would too.
    hear_ctrl_c = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, cwd=folder, preexec_fn=hear_ctrl_c) as process:
        eventually(lambda: pid_file.exists() and pid_file.read_text())
        process.send_signal(ending)
    assert process.returncode == 128 + ending
    assert has_ended(pid_file)
    assert files_in(folder) == before


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["python", "mine.py"], "after --"),
        (["--", "./absent"], "./absent cannot be started"),
        (["--as", "/input.txt", "--", "true"], "--as takes"),
    ],
)
@pytest.mark.slow
def test_a_slip_in_the_call_is_explained(folder, arguments, said):
    done = run_command("debug", "input.txt", "--part", 2, *arguments, cwd=folder)
    assert (done.returncode, said in done.stderr) == (2, True)
