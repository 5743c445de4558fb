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
from camelcards.client._transport import UploadCutOff
from camelcards.schemas.jobs import JobError
from camelcards.schemas.names import MAX_NAME_LENGTH
from camelcards_cli.files import display_name, read_limited
from camelcards_cli.jobs import UnsentFile
from camelcards_cli.terminal import note, printable

# Well under the service's limits: workers start sooner, and a repeated request costs less.
_FILES_IN_A_BATCH = 250
_BYTES_IN_A_BATCH = 8 * 1024 * 1024
_PROGRESS_SECONDS = 0.5
_TOO_LARGE = (
    "The file seems too large for a proxy in front of the service."
    " In nginx, the limit is client_max_body_size."
)


@dataclass(frozen=True)
class _Input:
    position: int
    name: str
    content: bytes

    @property
    def size(self) -> int:
        return len(self.name) + len(self.content)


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
    unsent_by_position: dict[int, UnsentFile] = field(default_factory=dict)
    # Both shrink when a batch proves too large for the service, or for a proxy in front of it.
    max_files: int = _FILES_IN_A_BATCH
    max_bytes: int = _BYTES_IN_A_BATCH

    def run(self, wait: bool) -> list[Job]:
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        ) as bar:
            sending = bar.add_task("Sending", total=len(self.files))
            for inputs in self._in_batches(self._read_files()):
                self._send(inputs, uuid4())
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
        for position, unsent in sorted(self.unsent_by_position.items()):
            jobs.insert(position, unsent)
        return jobs

    def _read_files(self) -> Iterator[_Input]:
        for position, path in enumerate(self.files):
            try:
                yield _Input(position, job_name(path), read_limited(path))
            except OSError as error:
                self._give_up(position, "unreadable_file", f"{error.strerror}.")

    def _in_batches(self, inputs: Iterable[_Input]) -> Iterator[list[_Input]]:
        batch: list[_Input] = []
        size = 0
        for each in inputs:
            if batch and (len(batch) >= self.max_files or size + each.size > self.max_bytes):
                yield batch
                batch, size = [], 0
            batch.append(each)
            size += each.size
        if batch:
            yield batch

    def _send(self, inputs: list[_Input], key: UUID) -> None:
        try:
            self._submit(self.client, inputs, key)
            return
        except KeyboardInterrupt:
            # The service may have the batch already. Sending it again is the way to learn its id.
            with suppress(ClientError), Client(retry_seconds=0) as impatient:
                self._submit(impatient, inputs, key)
            raise
        except (ServiceError, UploadCutOff) as error:
            if isinstance(error, UploadCutOff) or error.status == 413:
                if len(inputs) == 1:
                    self._give_up(inputs[0].position, "too_large", f"{error} {_TOO_LARGE}")
                    return
                self.max_bytes = min(self.max_bytes, sum(each.size for each in inputs) // 2)
            elif error.max_backlog is not None and len(inputs) > error.max_backlog:
                # The batch could never fit. Halves of the backlog keep the workers fed meanwhile.
                self.max_files = max(error.max_backlog // 2, 1)
            else:
                raise
        # The first part keeps the key: had the whole arrived after all, it is refused, not doubled.
        for part in self._in_batches(inputs):
            self._send(part, key)
            key = uuid4()

    def _submit(self, client: Client, inputs: list[_Input], key: UUID) -> None:
        named = ((each.name, each.content) for each in inputs)
        batch = client.submit_batch(named, idempotency_key=str(key))
        self.batch_ids.append(batch.id)
        self.sent_count += batch.job_count

    def _give_up(self, position: int, code: str, detail: str) -> None:
        error = JobError(code=code, detail=detail, errors=[])
        name = job_name(self.files[position])
        self.unsent_by_position[position] = UnsentFile(name=name, error=error)


def job_name(path: Path) -> str:
    """The path as the service accepts it. The end of a long one says most."""
    return printable(display_name(path))[-MAX_NAME_LENGTH:]


def _finished_count(batch: Batch) -> int:
    return batch.counts.succeeded + batch.counts.failed
