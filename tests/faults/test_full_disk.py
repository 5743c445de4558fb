"""Each scenario runs in a process of its own, which mounts a small disk that only it sees."""

import os
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from camelcards.errors import DiskFull
from camelcards.infra.database.database import Database
from camelcards.infra.settings import Settings
from tests.support.samples import ROOT

MEGABYTE = 2**20
JOB = 50_000


def run_on_a_small_disk(scenario, folder):
    mounting = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mounting += ['mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"', folder]
    can_mount = subprocess.run([*mounting, "true"], capture_output=True).returncode == 0
    if not can_mount:
        pytest.skip("needs user namespaces, to mount a small disk")
    run(mounting, scenario, folder)


def run(prefix, scenario, folder):
    command = [
        *prefix,
        sys.executable,
        "-m",
        "tests.faults.test_full_disk",
        scenario.__name__,
        folder,
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def open_database():
    database = Database(Settings(database_url="sqlite:///test.db"))
    with database.changing_schema() as connection:
        connection.exec_driver_sql("CREATE TABLE IF NOT EXISTS things (content BLOB)")
    return database


def fits(database, size):
    with suppress(DiskFull):
        with database.writing() as connection:
            rows = [(os.urandom(min(size, 500)),)] * max(1, size // 500)
            connection.exec_driver_sql("INSERT INTO things VALUES (?)", rows)
        return True
    return False


def fill_the_disk():
    with suppress(OSError), Path("filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def assert_deleting_is_a_way_out(database):
    while fits(database, JOB):
        pass
    assert database.last_write_failed
    assert not fits(database, JOB)
    with database.writing() as connection:
        assert connection.exec_driver_sql("DELETE FROM things WHERE content NOTNULL").rowcount
    assert all(fits(database, JOB) for _ in range(20))


def filled_by_jobs():
    database = open_database()
    for _ in range(3):
        assert_deleting_is_a_way_out(database)


def filled_by_another_program():
    database = open_database()
    assert fits(database, 3 * MEGABYTE)
    fill_the_disk()
    assert_deleting_is_a_way_out(database)


def filled_while_the_service_was_stopped():
    database = open_database()
    assert fits(database, 3 * MEGABYTE)
    database.close()
    fill_the_disk()
    assert_deleting_is_a_way_out(open_database())


def one_job_is_too_large():
    database = open_database()
    for size in (7, 10, 20):
        assert not fits(database, size * MEGABYTE)
        assert fits(database, MEGABYTE)


def files_are_limited():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4 * MEGABYTE, 4 * MEGABYTE))
    filled_by_jobs()


@pytest.mark.parametrize(
    "scenario", [filled_by_jobs, filled_by_another_program, filled_while_the_service_was_stopped]
)
def test_on_a_full_disk_no_write_passes_until_a_deletion_which_does(scenario, tmp_path):
    run_on_a_small_disk(scenario, tmp_path)


def test_a_write_that_does_not_fit_leaves_the_room_to_others(tmp_path):
    run_on_a_small_disk(one_job_is_too_large, tmp_path)


def test_a_limit_on_the_size_of_files_is_a_full_disk_too(tmp_path):
    run([], files_are_limited, tmp_path)


def test_postgresql_names_a_full_disk_in_the_same_way(postgres):
    database = Database(Settings(database_url=postgres.new_database()))
    with pytest.raises(DiskFull), database.writing() as connection:
        connection.exec_driver_sql("DO 'BEGIN RAISE disk_full; END'")
    database.close()


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    globals()[sys.argv[1]]()
