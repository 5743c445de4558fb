import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import camelcards
from camelcards.checker import debug as debugging
from camelcards.checker.debug.trials import Program, ProgramRun
from camelcards.text import decode
from camelcards_cli.arguments.input_files import STANDARD_INPUT, read_or_fail, reporting_faults_in
from camelcards_cli.output.terminal import (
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
from camelcards_cli.sandbox.program_runner import run_program
from camelcards_cli.sandbox.scratch_folder import ScratchFolder

_SEED = 7
_MAX_HANDS_SHOWN = 20
_MAX_TIMEOUT_SECONDS = 3600
_USAGE_HINT = "Put your program's whole command after --, unquoted, as in: -- python day7.py"
_INPUT_HINT = (
    "If your program opens a file by itself, give debug that same file, as in `camelcards debug"
    " inputs/day07.txt ...`, from a folder that holds the program too. If it takes the input's path"
    " as an argument, put {} there."
)
_NOTEBOOK_HINT = (
    "A notebook shows its values in its cells, where debug cannot read them. Put print(...) around"
    " the total, export it with `jupyter nbconvert --to script`, and debug that script."
)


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
        typer.Option("--as", metavar="NAME", help="The file that your program opens, if not FILE."),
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
      camelcards debug input.txt --part 2 -- python day7.py     (opens input.txt, or reads stdin)
      camelcards debug input.txt --part 2 -- node day7.js {}    (takes the input's path)
      camelcards debug other.txt --part 2 --as in.txt -- ./day7 (opens in.txt)
    """
    command = context.meta["command"]
    if context.args or not command:
        fail(_USAGE_HINT, WRONG_CALL)
    if name and (name.is_absolute() or name.is_dir()):
        fail("--as takes a file's name, or its path from this folder.", WRONG_CALL)
    if os.name != "posix":
        fail("debug needs Linux or macOS. On Windows, run it in WSL.")
    content = read_or_fail(file) if file else camelcards.generate(seed=_SEED).encode()
    hint = _NOTEBOOK_HINT if _has_notebook(command) else _INPUT_HINT

    def diagnose(opened: Path | None) -> debugging.Diagnosis:
        with _program(command, opened, uses_stdin, timeout) as program:
            return debugging.debug(content, part, program, hint)

    # Unless told how the program reads, offer it the input both on stdin and in place of FILE.
    uses_stdin = not (name or any("{}" in word for word in command))
    replaces_file = uses_stdin and file and file != STANDARD_INPUT and file.is_file()
    with reporting_faults_in(file or Path()):
        diagnosis = diagnose(file if replaces_file else name)
        if replaces_file and diagnosis.input is None and diagnosis.got is not None:
            # It may test itself on FILE, and then read standard input.
            note(f"Again, with {file} left whole")
            if (second := diagnose(None)).input:
                diagnosis = second

    if as_json:
        print_json(asdict(diagnosis))
    else:
        _show(diagnosis)
    if not diagnosis.correct:
        raise typer.Exit(FAILURE)


def _has_notebook(command: list[str]) -> bool:
    return any(".ipynb" in word for word in command)


@contextmanager
def _program(
    command: list[str], opened: Path | None, uses_stdin: bool, timeout: float
) -> Iterator[Program]:
    # Turn these signals into SystemExit, so that the program is killed and the folder removed.
    for stop_signal in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(stop_signal, lambda number, _: sys.exit(128 + number))
    with TemporaryDirectory(prefix="camelcards-") as scratch:
        scratch_folder = ScratchFolder(Path(scratch), Path.cwd(), opened)
        path = scratch_folder.input
        stdin = path if uses_stdin else Path(os.devnull)
        words = [scratch_folder.translate(word).replace("{}", str(path)) for word in command]
        inputs: list[bytes] = []

        def run(content: bytes) -> ProgramRun:
            inputs.append(content)
            note(f"Run {len(inputs)}: {counted(len(decode(content).text.splitlines()), 'line')}")
            path.unlink(missing_ok=True)
            path.write_bytes(content)
            try:
                done = run_program(words, scratch_folder.folder, stdin, timeout)
            except OSError as error:
                hint = _NOTEBOOK_HINT if _has_notebook(command[:1]) else _USAGE_HINT
                fail(f"{command[0]} cannot be started: {error.strerror}. {hint}", WRONG_CALL)
            if _has_notebook(command) and not done.status:
                # Jupyter's log has numbers, such as "Writing 1234 bytes", that are no totals.
                return replace(done, errors="")
            # A stack trace should name the user's own files.
            errors = done.errors.replace(str(scratch_folder.folder), str(Path.cwd()))
            return replace(done, errors=errors)

        yield run
        if inputs[-1] != inputs[0]:
            # What the program writes outside the copy must not be left to come from a short input.
            run(inputs[0])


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
