"""Send any number of files as batches, and follow them to the end."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import UUID, uuid4

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from camelcards.client import Batch, Client, ClientError, Job, ServiceError
from camelcards.resources.jobs import JobError
from camelcards.resources.names import MAX_NAME_LENGTH
from camelcards_cli.files import display_name, read_limited
from camelcards_cli.jobs import UnreadFile
from camelcards_cli.terminal import note, printable

# Well under the service's limits: workers start sooner, and a repeated request costs less.
_FILES_IN_A_BATCH = 250
_BYTES_IN_A_BATCH = 8 * 1024 * 1024
_PROGRESS_SECONDS = 0.5

NamedInput = tuple[str, bytes]


def find_files(paths: Iterable[Path]) -> Iterator[Path]:
    """Each file, and each folder's files at any depth in order of name, less hidden ones."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for folder, subfolders, names in os.walk(path, onerror=_raise):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            links = (Path(folder, name) for name in subfolders if Path(folder, name).is_symlink())
            note(*(f"{link}: Skipped, since it is a link to a folder." for link in links))
            files = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
            # A pipe or a device would never end. A broken link is kept, to be reported.
            yield from (file for file in files if file.is_file() or not file.exists())


def _raise(error: OSError) -> None:
    raise error


@dataclass
class Upload:
    """After an interruption too, `batch_ids` has all that the service accepted."""

    client: Client
    files: Sequence[Path]
    batch_ids: list[UUID] = field(default_factory=list)
    sent_count: int = 0
    unread_by_position: dict[int, UnreadFile] = field(default_factory=dict)

    def run(self, wait: bool) -> list[Job]:
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        ) as bar:
            sending = bar.add_task("Sending", total=len(self.files))
            for inputs in self._in_batches():
                self._send(inputs)
                bar.advance(sending, len(inputs))
            scoring = bar.add_task("Scoring", total=self.sent_count, visible=wait)
            jobs: list[Job] = []
            for batch_id in self.batch_ids:
                while wait:
                    batch = self.client.batch(batch_id, wait=_PROGRESS_SECONDS)
                    bar.update(scoring, completed=len(jobs) + _finished_count(batch))
                    if batch.finished:
                        break
                jobs += self.client.batch_jobs(batch_id)
        for position, unread in self.unread_by_position.items():
            jobs.insert(position, unread)
        return jobs

    def _in_batches(self) -> Iterator[list[NamedInput]]:
        inputs: list[NamedInput] = []
        size = 0
        for position, path in enumerate(self.files):
            try:
                content = read_limited(path)
            except OSError as error:
                fault = JobError(code="unreadable_file", detail=f"{error.strerror}.", errors=[])
                self.unread_by_position[position] = UnreadFile(name=job_name(path), error=fault)
                continue
            inputs.append((job_name(path), content))
            size += len(content)
            if len(inputs) == _FILES_IN_A_BATCH or size >= _BYTES_IN_A_BATCH:
                yield inputs
                inputs, size = [], 0
        if inputs:
            yield inputs

    def _send(self, inputs: list[NamedInput]) -> None:
        key = str(uuid4())
        try:
            batch = self.client.submit_batch(inputs, idempotency_key=key)
        except KeyboardInterrupt:
            # The service may have the batch already. Sending it again is the way to learn its id.
            with suppress(ClientError), Client(retry_seconds=0) as impatient:
                self._record(impatient.submit_batch(inputs, idempotency_key=key))
            raise
        except ServiceError as error:
            if error.max_backlog is None or len(inputs) <= error.max_backlog:
                raise
            # The batch could never fit. Halves of the backlog keep the workers fed meanwhile.
            step = max(error.max_backlog // 2, 1)
            for start in range(0, len(inputs), step):
                self._send(inputs[start : start + step])
        else:
            self._record(batch)

    def _record(self, batch: Batch) -> None:
        self.batch_ids.append(batch.id)
        self.sent_count += batch.job_count


def job_name(path: Path) -> str:
    """The path as the service accepts it. The end of a long one says most."""
    return printable(display_name(path))[-MAX_NAME_LENGTH:]


def _finished_count(batch: Batch) -> int:
    return batch.counts.succeeded + batch.counts.failed
