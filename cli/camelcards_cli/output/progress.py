"""Progress bars on standard error, where that is a terminal."""

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress


def progress_bars(quietly: bool = False) -> Progress:
    console = Console(stderr=True)
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=quietly or not console.is_terminal,
    )
