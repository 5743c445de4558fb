from datetime import UTC, datetime
from itertools import product
from types import SimpleNamespace

import pytest

import camelcards
from camelcards.errors import NotFound
from camelcards.infra.spreadsheet import hands_csv, records_csv
from camelcards.jobs import exports
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.filters import Filters
from camelcards.service.delete import delete_job
from tests.support.direct import run_jobs, submit_job
from tests.support.replies import csv_rows
from tests.support.samples import EXAMPLE

# More than a step's worth, with gaps between the lines, and bids of every length.
LARGE = "".join(
    f"{''.join(cards)} {n * 7919 % 10 ** (n % 7)}\n" + "\n" * (n % 5 == 0)
    for n, cards in enumerate(product("2357TJKA", repeat=5))
)


def scored(runtime, text):
    job = submit_job(runtime, text)
    run_jobs(runtime, [job.id])
    return job


def test_a_time_has_one_format_whatever_its_fraction():
    rows = [SimpleNamespace(at=datetime(2026, 12, 7, 6, 0, 0, each, UTC)) for each in (0, 1500)]
    assert "".join(records_csv(rows, ["at"])).split() == [
        "\ufeffat",
        "2026-12-07T06:00:00.000000Z",
        "2026-12-07T06:00:00.001500Z",
    ]


def test_an_export_holds_what_the_library_gives(runtime):
    texts = ["JJJJJ 0", EXAMPLE, LARGE, "AAAAA 999999999"]
    jobs = [scored(runtime, text) for text in texts]
    submit_job(runtime, EXAMPLE)
    exported = b"".join(exports.export_all_hands(runtime, DEFAULT_PROJECT, Filters(), False))
    assert exported.decode().split("\r\n")[1:-1] == [
        f"{line},{job.id},"
        for job, text in zip(jobs[::-1], texts[::-1], strict=True)
        for line in "".join(hands_csv(camelcards.score(text).hands)).splitlines()[1:]
    ]


def test_a_job_that_is_deleted_meanwhile_is_absent_or_breaks_the_export(runtime):
    small, gone, large = (scored(runtime, text) for text in (EXAMPLE, EXAMPLE, LARGE))
    whole, broken = (
        exports.export_all_hands(runtime, DEFAULT_PROJECT, Filters(), False) for _ in range(2)
    )
    start = [next(whole) for _ in range(5)]
    next(broken), next(broken)
    runtime.transact(delete_job, DEFAULT_PROJECT, gone.id)
    runtime.transact(delete_job, DEFAULT_PROJECT, large.id)
    # On SQLite this one takes a deleted job's key.
    scored(runtime, "AAAAA 1")
    with pytest.raises(NotFound):
        list(broken)
    rows = csv_rows(b"".join([*start, *whole]).decode())
    assert [row["job_id"] for row in rows] == [str(large.id)] * 8**5 + [str(small.id)] * 5
