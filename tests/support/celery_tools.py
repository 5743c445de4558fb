"""Celery's own command, pointed at a stack."""

import json
import socket
import subprocess
import sys
from pathlib import Path

from tests.support.stack import environment

CELERY = [Path(sys.executable).with_name("celery"), "-A", "camelcards_worker"]


def run_celery(*arguments, **settings):
    command, env = [*CELERY, *arguments], environment(**settings)
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def inspect(stack, what, *worker_names):
    """By worker. With their names it ends at the last reply, and without them after 3 seconds."""
    wait = ["-t", "20", "-d", ",".join(worker_names)] if worker_names else ["-t", "3"]
    done = run_celery("inspect", what, "--json", *wait, **stack.settings)
    return json.loads(done.stdout) if done.returncode == 0 else {}


def name_of(worker):
    return f"camelcards-{worker.family()[0].pid}@{socket.gethostname()}"
