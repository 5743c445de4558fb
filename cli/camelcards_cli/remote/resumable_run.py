"""A run: the jobs with one value of `metadata.run`. It has one job for each file."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from uuid import UUID

from camelcards.client import Batch, Client, Filters, Job

# A file's name, and the SHA-256 of its content.
FileIdentity = tuple[str, str | None]


def identity_of(name: str, content: bytes) -> FileIdentity:
    return _normalise(name), hashlib.sha256(content).hexdigest()


def _normalise(name: str) -> str:
    """Undo the escaping of quotes and backslashes that a multipart upload can cause."""
    return name.replace("%22", '"').replace("\\", "/")


class ResumableRun:
    """Tracks which files the service has, so that `submit --run` sends only the others.

    A killed command may leave a request in flight, whose jobs are not listed yet. So a batch's
    idempotency key is derived from the run's newest batch. If two requests use the same key, the
    service accepts the first, and the other sender refreshes its list and tries again.
    """

    def __init__(self, client: Client, name: str) -> None:
        self._client, self._name = client, name
        self._filters = Filters(metadata={"run": name})
        self._newest: UUID | None = None
        self._tries = 0
        self.jobs: list[Job] = []
        self._digests_by_name: dict[str, list[str | None]] = {}
        self.refresh()

    def refresh(self) -> None:
        self.jobs = list(self._client.jobs(self._filters))[::-1]
        self._digests_by_name = {}
        for name, digest in map(_identity, self.jobs):
            self._digests_by_name.setdefault(name, []).append(digest)
        if self.jobs:
            self._set_newest(self.jobs[-1].batch_id or self.jobs[-1].id)

    def has_name(self, file: FileIdentity) -> bool:
        return file[0] in self._digests_by_name

    def holds(self, file: FileIdentity) -> bool:
        """Say whether the run has this content under this name, and no other job of that name."""
        name, digest = file
        return self._digests_by_name.get(name) == [digest]

    def count_in(self, batch: Batch) -> int:
        """Ask how many of the batch's jobs are in the run."""
        return self._client.count_jobs(self._filters.model_copy(update={"batch_id": batch.id})).jobs

    def held_under_other_paths(self, files: Sequence[FileIdentity]) -> dict[str, str]:
        """Map each new file that the run seems to hold already to the name that it has there.

        Such a job has the file's content, or a path that may lead to the file. A copy of another
        of `files` does not count, so that a folder with equal files can be resumed.
        """
        recognised = {digest for _, digest in filter(self.holds, files)}
        by_content = {digest: name for name, digest in map(_identity, self.jobs)}
        by_ending = {_ending(name): name for name in self._digests_by_name}
        earlier_names = {
            name: _earlier_path(Path(name), by_ending)
            or (None if digest in recognised else by_content.get(digest))
            for name, digest in files
            if name not in self._digests_by_name
        }
        return {name: earlier for name, earlier in earlier_names.items() if earlier is not None}

    def next_key(self) -> str:
        return hashlib.sha256(f"{self._name}\n{self._newest}\n{self._tries}".encode()).hexdigest()

    def record_batch(self, batch: Batch, files: Iterable[FileIdentity]) -> None:
        self._digests_by_name.update((name, [digest]) for name, digest in files)
        self._set_newest(batch.id)

    def skip_used_key(self) -> None:
        """Move to a new key even if the run is unchanged: a deleted batch still holds its key."""
        self._tries += 1
        self.refresh()

    def table(self, files: Iterable[FileIdentity]) -> list[Job]:
        """Return the run's other jobs, and then the job of each of these files."""
        job_of = {_identity(job): job for job in self.jobs}
        given = {job_of[each].id: job_of[each] for each in files if each in job_of}
        return [*(job for job in self.jobs if job.id not in given), *given.values()]

    def _set_newest(self, newest: UUID) -> None:
        if newest != self._newest:
            self._newest, self._tries = newest, 0


def _identity(job: Job) -> FileIdentity:
    return _normalise(job.name or ""), job.input_sha256


def _ending(name: str) -> tuple[str, ...]:
    """Return the part of a path that is the same from every folder."""
    return tuple(part for part in Path(os.path.normpath(name)).parts if part != os.pardir)


def _earlier_path(file: Path, names_by_ending: dict[tuple[str, ...], str]) -> str | None:
    """Find a name that the file's full path ends with, unless that name is another file here."""
    parts = _ending(str(file.absolute()))
    for start in range(len(parts)):
        name = names_by_ending.get(parts[start:])
        if name and (not Path(name).exists() or Path(name).resolve() == file.resolve()):
            return name
    return None
