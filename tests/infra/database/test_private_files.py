"""SQLite's files hold players' tokens and webhooks' secrets, so only their owner may read them."""

import os
import sqlite3
from contextlib import closing

import pytest

from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards_migrations import migrate
from tests.support.direct import submit_job

PRIVATE = {f"camelcards.db{suffix}": 0o600 for suffix in ("", "-wal", "-shm", "-reserve")}


@pytest.fixture(autouse=True)
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def modes_in_use(folder):
    runtime = Runtime(Settings(database_url=f"sqlite:///{folder}/camelcards.db", broker_url=None))
    with closing(runtime.database):
        migrate(runtime.database)
        submit_job(runtime, "AAAAA 1\n" * 1000)  # The reserve appears once the data grows.
        return {file.name: file.stat().st_mode & 0o777 for file in folder.iterdir()}


def test_new_files_are_private(tmp_path):
    assert modes_in_use(tmp_path) == PRIVATE


def test_existing_files_become_private(tmp_path):
    modes_in_use(tmp_path)
    # An open connection keeps the log and its index in place.
    with closing(sqlite3.connect(tmp_path / "camelcards.db")) as other:
        other.execute("SELECT count(*) FROM jobs").fetchall()
        for name in PRIVATE:
            (tmp_path / name).chmod(0o666)
        assert modes_in_use(tmp_path) == PRIVATE
