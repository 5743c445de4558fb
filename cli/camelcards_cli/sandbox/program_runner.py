"""Run the user's own program within limits, and leave none of its processes behind."""

import ctypes
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from camelcards.checker.debug.trials import ProgramRun

MAX_OUTPUT_BYTES = 8 * 1024 * 1024

_PR_SET_CHILD_SUBREAPER = 36
_POLL_SECONDS = 0.005


def run_program(command: Sequence[str], folder: Path, stdin: Path, timeout: float) -> ProgramRun:
    """Run the program and return its output. Raises `OSError` if it cannot be started."""
    with (
        _killing_orphans(),
        stdin.open("rb") as source,
        subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | {"PWD": str(folder)},
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process,
    ):
        try:
            output, errors, stopped = _capture_output(process, timeout)
        finally:
            _kill_process_group(process)
    return ProgramRun(
        output.decode(errors="replace"), errors.decode(errors="replace"), process.wait(), stopped
    )


def _capture_output(
    process: subprocess.Popen[bytes], timeout: float
) -> tuple[bytearray, bytearray, str | None]:
    """Read both pipes. `communicate` has no size limit, and waits for a grandchild's pipe."""
    output, errors, deadline = bytearray(), bytearray(), time.monotonic() + timeout
    with selectors.DefaultSelector() as pipes:
        for pipe, captured in ((process.stdout, output), (process.stderr, errors)):
            assert pipe
            pipes.register(pipe, selectors.EVENT_READ, captured)
        while time.monotonic() < deadline:
            has_ended = process.poll() is not None
            ready = pipes.select(0 if has_ended else _POLL_SECONDS)
            for key, _ in ready:
                if chunk := os.read(key.fd, 1 << 16):
                    key.data.extend(chunk)
                else:
                    pipes.unregister(key.fileobj)
            if len(output) + len(errors) > MAX_OUTPUT_BYTES:
                return output, errors, f"printed more than {MAX_OUTPUT_BYTES >> 20} MiB"
            if has_ended and not ready:
                return output, errors, None
    return output, errors, f"did not finish within {timeout:g} s (--timeout)"


def _kill_process_group(process: subprocess.Popen[bytes]) -> None:
    # macOS refuses to signal a group whose processes have all ended.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def _killing_orphans() -> Iterator[None]:
    """Kill every descendant on exit. On Linux, a subreaper adopts those that left the group.

    This also catches a program that is interrupted while it is being started.
    """
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        yield
    finally:
        while orphans := _children():
            for pid in orphans:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _children() -> list[int]:
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            # The format is `pid (name) state ppid ...`, and the name may contain parentheses.
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(stat.parent.name))
    return children
