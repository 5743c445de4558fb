import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import camelcards
from camelcards.checker import debug as debugging
from camelcards.checker.debug.trials import Program, ProgramRun
from camelcards_cli.input_files import read_or_fail, reporting_faults_in
from camelcards_cli.program_runner import run_program
from camelcards_cli.scratch_folder import ScratchFolder
from camelcards_cli.terminal import (
    FAILURE,
    WRONG_CALL,
    JsonFlag,
    counted,
    fail,
    note,
    print_json,
    print_paragraphs,
    printable,
)

_SEED = 7
_MAX_HANDS_SHOWN = 20
_MAX_TIMEOUT_SECONDS = 3600
_USAGE_HINT = "Put your program's whole command after --, unquoted, as in: -- python day7.py"


class CommandAfterDashes(TyperCommand):
    """Sets aside what follows `--`. Otherwise its first word would be parsed as an absent FILE."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[end + 1 :]
        ctx.allow_extra_args = True
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- COMMAND..."]


def debug(
    context: typer.Context,
    part: Annotated[int, typer.Option(min=1, max=2, help="Which part of the puzzle.")],
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="Your input. Without it, one is generated."),
    ] = None,
    name: Annotated[
        Path | None,
        typer.Option("--as", metavar="NAME", help="The file that your program opens by itself."),
    ] = None,
    timeout: Annotated[
        float,
        typer.Option(min=0.01, max=_MAX_TIMEOUT_SECONDS, help="Seconds that one run may take."),
    ] = 10,
    as_json: JsonFlag = False,
) -> None:
    """Run your program on ever smaller inputs, until two hands or so show its bug.

    It runs on this machine, and never shows the right answer to your input.

    \b
    Examples:
      camelcards debug input.txt --part 2 -- python day7.py        (reads standard input)
      camelcards debug input.txt --part 2 -- node day7.js {}       (takes the input's path)
      camelcards debug input.txt --part 2 --as input.txt -- ./day7 (opens input.txt)
    """
    command = context.meta["command"]
    if context.args or not command:
        fail(_USAGE_HINT, WRONG_CALL)
    if name and (name.is_absolute() or name.is_dir()):
        fail("--as takes a file's name, or its path from this folder.", WRONG_CALL)
    if os.name != "posix":
        fail("debug needs Linux or macOS. On Windows, run it in WSL.")
    content = read_or_fail(file) if file else camelcards.generate(seed=_SEED).encode()
    with reporting_faults_in(file or Path()), _program(command, name, timeout) as program:
        diagnosis = debugging.debug(content, part, program)

    if as_json:
        print_json(asdict(diagnosis))
    else:
        _show(diagnosis)
    if not diagnosis.correct:
        raise typer.Exit(FAILURE)


@contextmanager
def _program(command: list[str], name: Path | None, timeout: float) -> Iterator[Program]:
    # Turn these signals into SystemExit, so that the program is killed and the folder removed.
    for stop_signal in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(stop_signal, lambda number, _: sys.exit(128 + number))
    with TemporaryDirectory(prefix="camelcards-") as scratch:
        scratch_folder = ScratchFolder(Path(scratch), Path.cwd(), name)
        path = scratch_folder.input
        stdin = Path(os.devnull) if name or any("{}" in word for word in command) else path
        words = [scratch_folder.translate(word).replace("{}", str(path)) for word in command]
        numbers = count(1)

        def run(text: str) -> ProgramRun:
            note(f"Run {next(numbers)}: {counted(len(text.splitlines()), 'hand')}")
            path.unlink(missing_ok=True)
            path.write_bytes(text.encode())
            try:
                done = run_program(words, scratch_folder.folder, stdin, timeout)
            except OSError as error:
                fail(f"{command[0]} cannot be started: {error.strerror}. {_USAGE_HINT}", WRONG_CALL)
            # A stack trace should name the user's own files.
            errors = done.errors.replace(str(scratch_folder.folder), str(Path.cwd()))
            return replace(done, errors=errors)

        yield run


def _show(diagnosis: debugging.Diagnosis) -> None:
    lines = (diagnosis.input or "").splitlines()
    if len(lines) > _MAX_HANDS_SHOWN:
        lines[_MAX_HANDS_SHOWN:] = ["... (--json has them all)"]
    blocks = ["\n".join(f"    {line}" for line in lines)] if lines else []
    for block in [*blocks, *diagnosis.message.split("\n\n")]:
        print()
        if block.startswith(" "):
            print(*map(printable, block.expandtabs().split("\n")), sep="\n")
        else:
            print_paragraphs(block)
