"""The manual's examples are run as written. In their output, `...` stands for anything."""

import doctest
import os
import re
import subprocess

import pytest

from tests.support.application import run_pytest, save_examples
from tests.support.manual import PAGES, blocks
from tests.support.samples import EXAMPLE
from tests.support.servers import find_program
from tests.support.stack import COMMAND, environment

_END_OF_OUTPUT = "--end of output--"


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("console")
@pytest.mark.slow
def test_commands_print_what_the_page_shows(page, new_stack):
    find_program("curl", debian_package="curl")
    key = "the-teachers-key" if page.name == "leaderboards.md" else ""
    stack = new_stack(api_keys=key).start_all()
    session = "".join(blocks(page, "console")).replace("http://127.0.0.1:8000", stack.url)
    steps = [step.partition("\n") for step in re.split(r"(?m)^\$ ", session)[1:]]
    path = f"{COMMAND[0].parent}{os.pathsep}{os.environ['PATH']}"

    printed = subprocess.run(
        ["sh", "-c", "".join(f"{command}\necho {_END_OF_OUTPUT}\n" for command, _, _ in steps)],
        cwd=stack.folder,
        env=environment(**stack.settings, url=stack.url, api_key=key)
        | {"PATH": path, "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    ).stdout.split(_END_OF_OUTPUT)[:-1]

    for (command, _, shown), output in zip(steps, printed, strict=True):
        matches = doctest.OutputChecker().check_output(
            shown.strip(), output.strip(), doctest.ELLIPSIS
        )
        assert matches, f"$ {command}\n{output}"


@pages_with("pycon")
@pytest.mark.slow
def test_python_gives_what_the_page_shows(page, camelcards_api_key):
    examples = "".join(blocks(page, "pycon"))
    session = doctest.DocTestParser().get_doctest(examples, {}, page.name, None, 0)
    results = doctest.DocTestRunner().run(session)
    assert results.attempted
    assert not results.failed


@pytest.mark.slow
def test_the_games_tests_pass(tmp_path):
    save_examples(tmp_path)
    assert "3 passed" in run_pytest(tmp_path)


@pages_with("sql")
def test_the_queries_count_the_hands_that_jokers_improve(page, stack):
    for run in ("monday", "tuesday"):
        stack.client.submit(EXAMPLE, name=run, metadata={"run": run}, wait=60)
    of_all, of_one_run = (list(map(tuple, stack.sql(query))) for query in blocks(page, "sql"))
    assert {("monday", 3), ("tuesday", 3)} <= set(of_all)
    assert of_one_run == [("monday", 3)]
