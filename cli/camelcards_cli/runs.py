"""A run: the jobs with one value of `metadata.run`. It holds each file once."""

import hashlib
from collections.abc import Iterable, Sequence
from uuid import UUID

from camelcards.client import Batch, Client, Filters, Job

# A file's name, and the SHA-256 of its content.
Identity = tuple[str, str | None]


def identity_of(name: str, content: bytes) -> Identity:
    return _comparable(name), hashlib.sha256(content).hexdigest()


def _comparable(name: str) -> str:
    """Without the differences that sending a name in a form can make."""
    return name.replace("%22", '"').replace("\\", "/")


class Run:
    """A killed command may leave a request in flight, whose files no list shows yet.

    So a batch's idempotency key names the batch that it follows. Of two requests that would follow
    the same one the service takes only the first, and the sender of the other looks again.
    """

    def __init__(self, client: Client, name: str) -> None:
        self._client, self._name = client, name
        self._newest: UUID | None = None
        self._tries = 0
        self.jobs: list[Job] = []
        self.held: set[Identity] = set()
        self.look()

    def look(self) -> None:
        self.jobs = list(self._client.jobs(Filters(metadata={"run": self._name})))[::-1]
        self.held = set(map(_identity, self.jobs))
        if self.jobs:
            self._follow(self.jobs[-1].batch_id or self.jobs[-1].id)

    def held_under_other_paths(self, files: Sequence[Identity]) -> dict[str, str]:
        """Maps each new file whose content the run already holds to the name that it has there.

        A copy of another of `files` is left out, so that a folder with equal files can be resumed.
        """
        recognised = {digest for _, digest in self.held.intersection(files)}
        name_of = {job.input_sha256: job.name or str(job.id) for job in self.jobs}
        return {
            name: name_of[digest]
            for name, digest in files
            if digest in name_of and digest not in recognised
        }

    def next_key(self) -> str:
        return hashlib.sha256(f"{self._name}\n{self._newest}\n{self._tries}".encode()).hexdigest()

    def added(self, batch: Batch, files: Iterable[Identity]) -> None:
        self.held.update(files)
        self._follow(batch.id)

    def key_was_taken(self) -> None:
        """If the run has not grown, the key belongs to a batch whose jobs have been deleted."""
        self._tries += 1
        self.look()

    def table(self, files: Iterable[Identity]) -> list[Job]:
        """The latest job of every other name in the run, and then the job of each file."""
        job_of = {_identity(job): job for job in self.jobs}
        given = {each: job_of[each] for each in files if each in job_of}
        names = {name for name, _ in given}
        others = {job.name or job.id: job for job in self.jobs if _identity(job)[0] not in names}
        return [*others.values(), *given.values()]

    def _follow(self, newest: UUID) -> None:
        if newest != self._newest:
            self._newest, self._tries = newest, 0


def _identity(job: Job) -> Identity:
    return _comparable(job.name or ""), job.input_sha256
