"""Send any number of files as batches, and wait for their results."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from uuid import UUID, uuid4

from rich.progress import Progress

from camelcards.client import Batch, Client, ClientError, Job, ServiceError
from camelcards.client._transport import UploadCutOff
from camelcards.schemas.names import MAX_NAME_LENGTH
from camelcards_cli.arguments.input_files import STANDARD_INPUT, display_name, read_limited
from camelcards_cli.output.jobs import LocalFileRow, failed_file, unreadable_file
from camelcards_cli.output.progress import progress_bars
from camelcards_cli.output.terminal import note, printable
from camelcards_cli.remote.resumable_run import FileIdentity, ResumableRun, identity_of

# Well under the service's limits: workers start sooner, and a repeated request costs less.
_FILES_IN_A_BATCH = 250
_BYTES_IN_A_BATCH = 8 * 1024 * 1024
_PROGRESS_SECONDS = 0.5
_TOO_LARGE = (
    "The file seems too large for a proxy in front of the service."
    " In nginx, the limit is client_max_body_size."
)


@dataclass(frozen=True)
class _FileToSend:
    position: int
    name: str
    content: bytes

    @property
    def size(self) -> int:
        return len(self.name) + len(self.content)

    @cached_property
    def identity(self) -> FileIdentity:
        return identity_of(self.name, self.content)


@dataclass
class Upload:
    """One call of `submit`. `batch_ids` lists every accepted batch, even after Ctrl-C."""

    client: Client
    files: Sequence[Path]
    metadata: dict[str, str]
    run: ResumableRun | None
    batch_ids: list[UUID] = field(default_factory=list)
    sent_count: int = 0
    unsent_by_position: dict[int, LocalFileRow] = field(default_factory=dict)
    # Both shrink when a batch proves too large for the service, or for a proxy in front of it.
    max_files: int = _FILES_IN_A_BATCH
    max_bytes: int = _BYTES_IN_A_BATCH
    _identities: dict[FileIdentity, None] = field(default_factory=dict)
    # Standard input and pipes can be read only once, and `duplicates` reads before `send` does.
    _piped_by_position: dict[int, bytes] = field(default_factory=dict)

    def duplicates(self) -> dict[str, str]:
        """Map each file that the run seems to hold under another path to that path."""
        if not (self.run and self.run.jobs):
            return {}
        return self.run.held_under_other_paths([each.identity for each in self._read(self.files)])

    def send(self, wait: bool) -> list[Job]:
        """Return a row for each file, and for the rest of the run if there is one."""
        with progress_bars() as bars:
            files = bars.track(self.files, description="Sending")
            for inputs in self._in_batches(self._not_yet_in_run(self._read(files))):
                self._send(inputs, uuid4())
            if self.run:
                self.run.refresh()
                unfinished = [job for job in self.run.jobs if wait and not job.finished]
                if awaited := [job.batch_id for job in unfinished if job.batch_id]:
                    self._wait(bars, list(dict.fromkeys(awaited)))
                    self.run.refresh()
                jobs = self.run.table(self._identities)
            else:
                if wait:
                    self._wait(bars, self.batch_ids)
                jobs = [job for each in self.batch_ids for job in self.client.batch_jobs(each)]
        for position, unsent in sorted(self.unsent_by_position.items()):
            jobs.insert(position, unsent)
        return jobs

    def _wait(self, bars: Progress, batch_ids: Sequence[UUID]) -> None:
        batches = [self.client.batch(each) for each in batch_ids]
        scoring = bars.add_task("Scoring", total=sum(batch.job_count for batch in batches))
        for index, batch_id in enumerate(batch_ids):
            while not batches[index].finished:
                bars.update(scoring, completed=sum(map(_finished_count, batches)))
                batches[index] = self.client.batch(batch_id, wait=_PROGRESS_SECONDS)

    def _read(self, files: Iterable[Path]) -> Iterator[_FileToSend]:
        for position, path in enumerate(files):
            try:
                content = self._piped_by_position.pop(position, None) or read_limited(path)
                if self.run and (path == STANDARD_INPUT or not path.is_file()):
                    self._piped_by_position[position] = content
                yield _FileToSend(position, job_name(path), content)
            except OSError as error:
                self.unsent_by_position[position] = unreadable_file(job_name(path), error)

    def _not_yet_in_run(self, inputs: Iterable[_FileToSend]) -> Iterator[_FileToSend]:
        if not self.run:
            yield from inputs
            return
        for each in inputs:
            is_new = each.identity not in self._identities and not self.run.holds(each.identity)
            self._identities[each.identity] = None
            if is_new:
                yield each

    def _in_batches(self, inputs: Iterable[_FileToSend]) -> Iterator[list[_FileToSend]]:
        batch: list[_FileToSend] = []
        size = 0
        for each in inputs:
            if batch and (len(batch) >= self.max_files or size + each.size > self.max_bytes):
                yield batch
                batch, size = [], 0
            batch.append(each)
            size += each.size
        if batch:
            yield batch

    def _send(self, inputs: list[_FileToSend], key: UUID) -> None:
        try:
            self._submit(self.client, inputs, key)
            return
        except KeyboardInterrupt:
            # The service may have the batch already. Sending it again is the way to learn its id.
            with suppress(ClientError), Client(retry_seconds=0) as no_retries:
                self._submit(no_retries, inputs, key)
            raise
        except (ServiceError, UploadCutOff) as error:
            if isinstance(error, UploadCutOff) or error.status == 413:
                if len(inputs) == 1:
                    unsent = failed_file(inputs[0].name, "too_large", f"{error} {_TOO_LARGE}")
                    self.unsent_by_position[inputs[0].position] = unsent
                    return
                self.max_bytes = min(self.max_bytes, sum(each.size for each in inputs) // 2)
            elif error.max_backlog is not None and len(inputs) > error.max_backlog:
                # The batch exceeds the backlog limit. At half of it, one can queue while one runs.
                self.max_files = max(error.max_backlog // 2, 1)
            else:
                raise
        # The first part reuses the key, so it is refused if the whole batch did arrive.
        for part in self._in_batches(inputs):
            self._send(part, key)
            key = uuid4()

    def _submit(self, client: Client, inputs: list[_FileToSend], key: UUID) -> None:
        if not (run := self.run):
            self._record(self._post(client, inputs, str(key)))
            return
        while inputs := [each for each in inputs if not run.holds(each.identity)]:
            changed = [each.name for each in inputs if run.has_name(each.identity)]
            try:
                batch = self._post(client, inputs, run.next_key(), replace=bool(changed))
            except ServiceError as error:
                if error.code != "idempotency_key_reused":
                    raise
                batch = None
            # Fewer jobs mean a replay of an earlier batch, some of whose jobs have left the run.
            if batch and run.count_in(batch) >= len({each.identity[0] for each in inputs}):
                run.record_batch(batch, (each.identity for each in inputs))
                self._record(batch)
                note(*(f"{name}: Its new job replaces the one in the run." for name in changed))
                return
            run.skip_used_key()

    def _post(
        self, client: Client, inputs: list[_FileToSend], key: str, replace: bool = False
    ) -> Batch:
        named = ((each.name, each.content) for each in inputs)
        return client.submit_batch(
            named, metadata=self.metadata, replace=replace, idempotency_key=key
        )

    def _record(self, batch: Batch) -> None:
        self.batch_ids.append(batch.id)
        self.sent_count += batch.job_count


def job_name(path: Path) -> str:
    """Return the path as a valid job name. A long one keeps its end, which has the file's name."""
    return printable(display_name(path))[-MAX_NAME_LENGTH:]


def _finished_count(batch: Batch) -> int:
    return batch.counts.succeeded + batch.counts.failed
