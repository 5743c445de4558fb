"""A run: the jobs with one value of `metadata.run`. It has one job for each file."""

import hashlib
from collections.abc import Iterable, Sequence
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
        """Maps each new file whose content the run already holds to the name that it has there.

        A copy of another of `files` is left out, so that a folder with equal files can be resumed.
        """
        recognised = {digest for _, digest in filter(self.holds, files)}
        name_of = {job.input_sha256: job.name or str(job.id) for job in self.jobs}
        return {
            name: name_of[digest]
            for name, digest in files
            if digest in name_of and digest not in recognised and name not in self._digests_by_name
        }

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
