"""Run an application's own tests, which use `camelcards.testing`, as its developer would."""

import re
import socket
import subprocess
import sys

from tests.support.manual import ROOT, blocks
from tests.support.stack import environment


def save_examples(folder):
    """The docs' examples. A block that begins with `# NAME.py` is that file."""
    for block in blocks(ROOT / "docs" / "daily-board.md", "python"):
        (folder / re.match(r"# (\w+\.py)\n", block)[1]).write_text(block)
    (folder / "test_ending.py").write_text(blocks(ROOT / "docs" / "testing.md", "python")[-1])


def run_pytest(folder, *arguments, python=sys.executable, **variables):
    """With settings and a proxy that would break the fixtures, unless they are ignored."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"127.0.0.1:{closed.getsockname()[1]}"
        developers_own = environment(
            url=f"http://{nowhere}",
            api_key_file="missing",
            database_url=f"postgresql://{nowhere}/production",
            broker_url=f"redis://{nowhere}",
            public_url=f"http://{nowhere}/cards",
        ) | {"CELERY_BROKER_URL": f"redis://{nowhere}", "http_proxy": nowhere, "no_proxy": ""}
        run = subprocess.run(
            [
                python,
                "-m",
                "pytest",
                "-p",
                "no:schemathesis",
                f"--basetemp={folder}/.tmp",
                *arguments,
            ],
            cwd=folder,
            env=developers_own | variables,
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout
