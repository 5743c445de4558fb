import json

import pytest

from camelcards import generate
from tests.support.buggy import Solver
from tests.support.in_process import invoke_command
from tests.support.samples import EXAMPLE


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["--answer", 5905], 0, "right answer"),
        (["--answer", -1], 1, "--ranking FILE"),
        (["--answer", "Part 2: 5,905.0"], 0, "right answer"),
        (["--answer", "5.9E3"], 2, "looks rounded"),
        ([], 2, "Give --answer"),
        (["--ranking", "-"], 2, "standard input"),
    ],
)
def test_the_exit_status_gives_the_verdict(arguments, status, said):
    done = invoke_command("check", "-", "--part", 2, *arguments, stdin=EXAMPLE.encode())
    assert done.returncode == status
    assert said in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("bugs", "openings"),
    [
        (["ranks_from_zero"], ["Likely", "Example", "Remedy", "Or, with the same total"]),
        (
            ["joker_ties_as_jack", "jokers_counted_twice"],
            ["Possible", "Example", "Remedy", "And", "Example", "Remedy"],
        ),
    ],
    ids=["either", "both"],
)
def test_an_explanation_is_printed_step_by_step(bugs, openings):
    text = generate(seed=7)
    answer = Solver(2, *bugs).total(text)
    done = invoke_command("check", "-", "--part", 2, "--answer", answer, stdin=text.encode())
    _, *steps = done.stdout.split("\n\n")
    assert [step.partition(":")[0] for step in steps] == openings


def test_a_generated_input_shows_a_bug_that_the_example_hides(tmp_path):
    solver, text = (
        Solver(2, "aabbJ_as_three_of_a_kind"),
        invoke_command("generate", "--seed", 1).stdout,
    )
    assert solver.total(EXAMPLE) == 5905
    (tmp_path / "input.txt").write_text(text)
    done = invoke_command(
        *("check", tmp_path / "input.txt", "--part", 2, "--json"),
        *("--answer", solver.total(text), "--ranking", "-"),
        stdin=str(solver.ranking(text)).encode(),
    )
    result = json.loads(done.stdout)
    assert result["explanations"][0]["mistakes"] == ["aabbJ_as_three_of_a_kind"]
    assert "is a full house" in result["misordered"]["message"]
