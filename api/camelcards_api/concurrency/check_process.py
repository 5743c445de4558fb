"""Run a check in a child process. This module is apart so that children import little else."""

import os
import signal
import sys
from collections.abc import Sequence

from camelcards.checker import check
from camelcards.checker.findings import Check

_NICENESS = 5


def run_check(
    content: bytes, part: int, answer: int | None, ranking: Sequence[str] | None = None
) -> Check:
    # Ctrl-C reaches the whole process group. The server ends its children when it is ready.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(max(_NICENESS - os.nice(0), 0))
    return check(content, part=part, answer=answer, ranking=ranking)
