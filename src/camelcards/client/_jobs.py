"""The client's methods for jobs and batches."""

from collections.abc import Iterable, Iterator, Mapping
from uuid import UUID, uuid4

from camelcards.checker.findings import Check
from camelcards.client._base import BaseClient, path_of
from camelcards.client._transport import NO_READ_TIMEOUT, ClientError
from camelcards.schemas.filters import Deletion, ExportTable, Filters, Matches
from camelcards.schemas.jobs import Batch, HandOrder, Job
from camelcards.schemas.metadata import as_parameters
from camelcards.schemas.paging import Page
from camelcards.scoring.parser import as_bytes
from camelcards.scoring.scores import Hand


def _as_parameters(filters: Filters | None) -> dict[str, str]:
    return filters.as_parameters() if filters else {}


def _file_name(name: str) -> str:
    """Use forward slashes in an absolute Windows path, or the form parser drops its folders."""
    is_absolute = name[1:3] == ":\\" or name.startswith("\\\\")
    return name.replace("\\", "/") if is_absolute else name or "input"


class JobMethods(BaseClient):
    def submit(
        self,
        content: str | bytes,
        *,
        name: str | None = None,
        metadata: Mapping[str, str] | None = None,
        wait: float = 0,
        idempotency_key: str | None = None,
    ) -> Job:
        """Queue one input. A bad one raises `ServiceError` with the code `invalid_input`."""
        params = {"name": name, **as_parameters(metadata or {})}
        return self._submit(Job, "/v1/jobs", content, params, wait, idempotency_key)

    def job(self, job_id: UUID | str, *, wait: float = 0) -> Job:
        return self._wait_for(Job, path_of("jobs", job_id), wait)

    def jobs(self, filters: Filters | None = None) -> Iterator[Job]:
        """Yield the jobs that match, newest first."""
        return self._paginate(Page[Job], "/v1/jobs", **_as_parameters(filters))

    def count_jobs(self, filters: Filters | None = None) -> Matches:
        return self._transport.fetch(
            Matches, "GET", "/v1/jobs/count", params=_as_parameters(filters)
        )

    def export(
        self, table: ExportTable, filters: Filters | None = None, *, verbatim: bool = False
    ) -> Iterator[bytes]:
        """Yield the CSV of `jobs` or `hands` in pieces. Raises `Unreachable` if it breaks off."""
        params = _as_parameters(filters) | {"verbatim": verbatim}
        return self._transport.download(path_of(f"{table}.csv"), params)

    def delete_jobs(self, filters: Filters) -> Deletion:
        """Delete the jobs that match, and count those kept. It takes at least one filter."""
        params = _as_parameters(filters)
        return self._transport.fetch(
            Deletion, "DELETE", "/v1/jobs", params=params, timeout=NO_READ_TIMEOUT
        )

    def input(self, job_id: UUID | str) -> bytes:
        return self._transport.send("GET", path_of("jobs", job_id, "input")).content

    def hands(
        self, job_id: UUID | str, *, order: HandOrder = "line", cards: str | None = None
    ) -> Iterator[Hand]:
        """Yield a job's hands, or with `cards` only those that begin with them."""
        return self._paginate(
            Page[Hand], path_of("jobs", job_id, "hands"), order=order, cards=cards
        )

    def retry(self, job_id: UUID | str) -> Job:
        """Queue again a job that ran out of attempts."""
        return self._transport.fetch(Job, "POST", path_of("jobs", job_id, "retry"))

    def delete(self, job_id: UUID | str) -> None:
        self._transport.send("DELETE", path_of("jobs", job_id))

    def check(
        self,
        job_id: UUID | str,
        *,
        part: int,
        answer: int | None = None,
        ranking: list[str] | str | None = None,
    ) -> Check:
        """Run `camelcards.check` on a stored job's input. `ranking` is hands, or a printout."""
        sent = {"part": part, "answer": answer, "ranking": ranking}
        return self._transport.fetch(Check, "POST", path_of("jobs", job_id, "checks"), json=sent)

    def submit_batch(
        self,
        inputs: Iterable[tuple[str, str | bytes]],
        *,
        metadata: Mapping[str, str] | None = None,
        replace: bool = False,
        wait: float = 0,
        idempotency_key: str | None = None,
    ) -> Batch:
        """Queue up to 1,000 inputs, 64 MiB in all, given as pairs of a name and its content.

        With `replace`, earlier jobs of the same names leave the run that `metadata["run"]` names.
        """
        files = [("files", (_file_name(name), as_bytes(content))) for name, content in inputs]
        if not files:
            raise ClientError("A batch needs at least one input.")
        key, fields = idempotency_key or str(uuid4()), as_parameters(metadata or {})
        batch = self._transport.fetch(
            Batch,
            "POST",
            "/v1/batches",
            idempotency_key=key,
            params={"replace": replace or None},
            data=fields,
            files=files,
        )
        return self.batch(batch.id, wait=wait) if wait and not batch.finished else batch

    def batch(self, batch_id: UUID | str, *, wait: float = 0) -> Batch:
        return self._wait_for(Batch, path_of("batches", batch_id), wait)

    def batches(self) -> Iterator[Batch]:
        """Yield the batches, newest first."""
        return self._paginate(Page[Batch], "/v1/batches")

    def delete_batch(self, batch_id: UUID | str) -> None:
        """Delete a batch and its jobs, finished or not."""
        self._transport.send("DELETE", path_of("batches", batch_id), timeout=NO_READ_TIMEOUT)

    def batch_jobs(self, batch_id: UUID | str) -> Iterator[Job]:
        """Yield a batch's jobs in the order sent."""
        return self._paginate(Page[Job], path_of("batches", batch_id, "jobs"))
