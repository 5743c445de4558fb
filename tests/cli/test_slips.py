"""Rules that hold for every command, so that a slip destroys nothing."""

import os
import re
import subprocess
from uuid import uuid4

import pytest
from typer.main import get_command

from camelcards.client import Filters
from camelcards_cli.main import app
from tests.support.in_process import invoke_command
from tests.support.samples import EXAMPLE
from tests.support.stack import COMMAND, environment


def leaves(command, *path):
    if not hasattr(command, "commands"):
        yield path, command
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from leaves(subcommand, *path, name)


COMMANDS = dict(leaves(get_command(app)))


def test_every_option_of_one_value_is_refused_if_it_is_given_twice():
    refused = set()
    for path, command in COMMANDS.items():
        for option in command.params:
            if (flag := option.opts[0]).startswith("-") and not option.multiple:
                first, second = [flag, "1"], [f"{flag}=2"]
                if option.is_flag:
                    first, second = [flag], option.secondary_opts or [flag]
                # With --help, a command that lacked the rule would still not run.
                done = invoke_command(*path, *first, *second, "--help")
                assert (done.returncode, "should be given once" in done.stderr) == (2, True), path
                refused.add(" ".join([*path, flag]))
    assert {"board erase --player", "board update --public", "list --run"} <= refused


def test_the_options_of_the_program_under_debug_are_its_own():
    assert invoke_command("debug", "--part", 1, "--help", "--", "x", "--part", 2).returncode == 0


def test_every_command_that_destroys_says_what_will_go_and_needs_yes(new_service):
    service = new_service(webhook_allowed_networks="127.0.0.0/8")
    client = service.client
    client.create_board("daily", kind="winnings")
    client.enter("daily", "Sam", EXAMPLE, wait=60)
    for slug in ("7a", "7b", "7c"):
        client.create_board(slug, kind="race")
        client.add_players(slug, ["Sam", "Ada"])
    client.update_player("Sam", banned=True)
    client.submit(EXAMPLE, name="lone", wait=60)
    hook = client.create_webhook(service.url.replace("//", "//me:s3[ret@"), types=["job.failed"])
    calls = {
        ("delete",): (["--name", "lone"], "deletes 1 job,"),
        ("board", "remove"): (["7c", "--player", "Sam"], "'Sam' off the board 7c"),
        ("board", "erase"): (["--player", "Sam"], "  7a: 1 job\n  7b: 1 job\n  daily: 1 job\n"),
        ("board", "delete"): (["7a"], "board 7a, with the stars, claims and links of 1 player"),
        ("webhook", "delete"): ([hook.id], "the webhook to 127.0.0.1,"),
        ("project", "delete"): (["default"], "empties the project default"),
        ("project", "set"): (["default", "--retention-days", "1e-9"], "no longer keeps"),
    }
    says_so = re.compile("(?i)delete|erase|remove|purge|clear")
    assert {path for path in COMMANDS if says_so.search(path[-1])} <= calls.keys()

    def stored():
        tables = ("jobs", "entries", "boards", "webhooks", "projects WHERE retention_days > 0")
        return list(map(service.count, tables))

    for path, (arguments, what_will_go) in calls.items():
        if path == ("project", "set"):
            client.submit(EXAMPLE, wait=60)
        before = stored()
        refused = service.run(*path, *arguments, stdin=b"y\n", **service.settings)
        assert (refused.returncode, "--yes" in refused.stderr) == (2, True), path
        assert what_will_go in refused.stderr
        assert stored() == before
        done = service.run(*path, *arguments, "--yes", **service.settings)
        assert (done.returncode, stored() != before) == (0, True), done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "status", "left"), [(b"n\n", 1, 2), (b"y\n", 0, 1)])
def test_a_terminal_is_asked_and_only_what_was_asked_about_goes(embedded, typed, status, left):
    metadata = {"run": str(uuid4())}
    embedded.client.submit(EXAMPLE, metadata=metadata)
    keyboard, terminal = os.openpty()
    with subprocess.Popen(
        [*COMMAND, "delete", "--run", metadata["run"]],
        stdin=terminal,
        stderr=subprocess.PIPE,
        env=environment(url=embedded.url),
    ) as asking:
        said = asking.stderr.readline()
        embedded.client.submit(EXAMPLE, metadata=metadata)
        os.write(keyboard, typed)
        assert (b"deletes 1 job" in said, asking.wait()) == (True, status)
    os.close(keyboard)
    os.close(terminal)
    assert embedded.client.count_jobs(Filters(metadata=metadata)).jobs == left


def test_erasing_or_removing_a_mistyped_name_fails(embedded):
    slug = embedded.client.create_board(str(uuid4()), kind="race").slug
    for command in (["erase"], ["remove", slug]):
        done = embedded.run("board", *command, "--player", "Nobody at all", "--yes")
        assert (done.returncode, "has the name 'Nobody at all'" in done.stderr) == (1, True)
