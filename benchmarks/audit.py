"""The checks that end the chaos run. They stream the jobs, and leave the counting to PostgreSQL."""

from collections import Counter
from dataclasses import dataclass

import psycopg
from psycopg.rows import namedtuple_row

from benchmarks.workload import Workload, event_types, first_in_request, project_of
from tests.support.receiver import Receiver

_JOBS = """
    SELECT jobs.name, coalesce(batches.id, jobs.id)::text AS accepted_as, status, part1, part2,
        row_count, won1::bigint, won2::bigint, projects.name AS project
    FROM jobs JOIN projects ON projects.key = jobs.project_key
    LEFT JOIN batches ON batches.key = batch_key
    FULL JOIN (
        SELECT job_key, count(*) AS row_count, sum(bid * part1_rank) AS won1,
            sum(bid * part2_rank) AS won2
        FROM hands GROUP BY job_key
    ) AS stored ON job_key = jobs.key"""
# This counts the rows of a table that lack their one event, and the events that lack their row.
_NOT_ANNOUNCED_ONCE = """(
    SELECT FROM (
        SELECT project_key, id, 1 AS owed FROM {table}
        UNION ALL SELECT project_key, (data::json ->> 'id')::uuid, -1 FROM events WHERE {events}
    ) AS both_sides GROUP BY project_key, id HAVING sum(owed) <> 0
) AS unmatched"""
# Each of these names rows that should not exist.
_FAULTS = {
    "jobs not announced once": _NOT_ANNOUNCED_ONCE.format(
        table="jobs", events="type <> 'batch.finished'"
    ),
    "batches not announced once": _NOT_ANNOUNCED_ONCE.format(
        table="batches", events="type = 'batch.finished'"
    ),
    "batches announced early": """events WHERE CASE WHEN type = 'batch.finished'
        THEN data::json ->> 'job_count' <> data::json -> 'counts' ->> 'succeeded' END""",
    "usage miscounts": """(
        SELECT FROM (
            SELECT project_key, unfinished, succeeded, failed, hands, stored_bytes FROM usage
            UNION ALL SELECT project_key, -(status IN ('queued', 'running'))::int,
                -(status = 'succeeded')::int, -(status = 'failed')::int,
                -coalesce(row_count, 0), -length(content)
            FROM jobs JOIN inputs ON job_key = jobs.key LEFT JOIN (
                SELECT job_key, count(*) AS row_count FROM hands GROUP BY job_key
            ) AS stored USING (job_key)
        ) AS amounts GROUP BY project_key
        HAVING (sum(unfinished), sum(succeeded), sum(failed), sum(hands), sum(stored_bytes))
            <> (0, 0, 0, 0, 0)
    ) AS miscounted""",
}
_EVENTS = "events WHERE project_key = (SELECT key FROM projects WHERE name = %s)"
_FEED_SUMMARY = f"""SELECT count(*) AS events,
    coalesce(sum(('x' || right(id::text, 12))::bit(48)::bigint), 0) AS checksum
                    FROM {_EVENTS}"""


@dataclass
class FeedSummary:
    """A count of events and a sum over their random ids, which any miss or repeat would change."""

    count: int = 0
    checksum: int = 0

    def add(self, ids: list[str]) -> None:
        self.count += len(ids)
        self.checksum += sum(int(id[-12:], 16) for id in ids)


def audit(
    database_url: str,
    workload: Workload,
    accepted: dict[int, str],
    feeds: dict[str, FeedSummary],
    receivers: dict[str, Receiver],
) -> Counter[str]:
    """Count each kind of fault. `accepted` has each request's id, by its first job's number."""
    with psycopg.connect(database_url, row_factory=namedtuple_row) as connection:

        def count(rows: str) -> int:
            return connection.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

        connection.execute("SET work_mem = '64MB'; SET jit = off; ANALYZE")
        print(f"{count('jobs WHERE attempts > 1'):,} jobs were taken more than once", flush=True)
        faults = _audit_jobs(connection, workload, accepted)
        faults.update({fault: count(rows) for fault, rows in _FAULTS.items()})
        for project, feed in feeds.items():
            faults.update(_audit_readers(connection, project, feed, receivers[project]))
    return faults


def _audit_jobs(
    connection: psycopg.Connection, workload: Workload, accepted: dict[int, str]
) -> Counter[str]:
    faults, succeeded = Counter(lost=0, doubled=0, wrong=0), bytearray(workload.job_count)
    with connection.cursor("jobs") as jobs:
        jobs.itersize = 10_000
        for job in jobs.execute(_JOBS):
            # A row without a name stands for hands that belong to no job.
            number = int(job.name or 0)
            sent_as = project_of(number), accepted[first_in_request(number)]
            if (job.project, job.accepted_as) != sent_as or succeeded[number]:
                faults["doubled"] += 1
            elif job.status == "succeeded":
                succeeded[number] = True
                totals = (job.part1, job.part2)
                if (job.row_count or 0) > workload.hands:
                    faults["doubled"] += 1
                elif not workload.answers_of(number) == totals == (job.won1, job.won2):
                    faults["wrong"] += 1
    faults["lost"] = succeeded.count(False)
    return faults


def _audit_readers(
    connection: psycopg.Connection, project: str, feed: FeedSummary, receiver: Receiver
) -> dict[str, int]:
    """The feed must have given each event once, and the receiver must have all that it is owed."""
    stored = FeedSummary(*map(int, connection.execute(_FEED_SUMMARY, [project]).fetchone()))
    subscribed = f"SELECT id::text FROM {_EVENTS} AND coalesce(type = ANY(%s::text[]), true)"
    owed = {id for [id] in connection.execute(subscribed, [project, event_types(project)])}
    delivered = receiver.accepted
    print(
        f"{project}: {feed.count:,} of {stored.count:,} events were read from the feed, and"
        f" {len(delivered):,} delivered, with {delivered.total() - len(delivered):,} repeats"
    )
    return {
        "wrong feeds": int(feed != stored),
        "events undelivered": len(owed - delivered.keys()),
        "deliveries invented": len(delivered.keys() - owed),
    }
