"""The service as users run it: real processes, set up by their environment."""

import os
import re
import signal
import ssl
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import httpx
from sqlalchemy import text

import camelcards_migrations
from camelcards.client import Client
from camelcards.infra.database.database import Database
from camelcards.infra.runtime import Transaction
from camelcards.infra.settings import Settings
from camelcards.projects.keys import create_key
from tests.support import forking, naive
from tests.support.processes import Process, popen
from tests.support.samples import ROOT

COMMAND = [Path(sys.executable).with_name("camelcards")]
# The same command, with inputs that make it die or hang. See that file.
FRAGILE_COMMAND = [sys.executable, ROOT / "tests" / "support" / "fragile.py"]
# Without one, each httpx client spends a tenth of a second on loading certificates.
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def environment(**settings):
    """Of our variables only one is inherited, so that any test can be run with monitoring on."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("CAMELCARDS_") or name == "CAMELCARDS_CELERY_MONITORING"
    }
    given = [(name, value) for name, value in settings.items() if value is not None]
    return inherited | {f"CAMELCARDS_{k.upper()}": str(v) for k, v in given}


def launch(command, env, **options):
    """This checkout's command is forked, which is quick. Any other starts cold."""
    for known in (COMMAND, FRAGILE_COMMAND):
        if command[: len(known)] == known and forking.can_fork(env):
            script_and_arguments = [str(word) for word in command[len(known) - 1 :]]
            return forking.ForkedScript(script_and_arguments, env=env, **options)
    return popen(command, env=env, **options)


def run_command(*arguments, stdin=b"", cwd=None, **settings):
    command, env = [*COMMAND, *arguments], environment(**settings)
    reader, writer = os.pipe()
    with TemporaryFile() as stdout, TemporaryFile() as stderr:
        with os.fdopen(reader, "rb") as pipe:
            process = launch(command, env, stdin=pipe, stdout=stdout, stderr=stderr, cwd=cwd)
        try:
            with suppress(BrokenPipeError), os.fdopen(writer, "wb") as pipe:
                pipe.write(stdin)
            status = process.wait(120)
        finally:
            process.send_signal(signal.SIGKILL)
        done = subprocess.CompletedProcess(command, status, _text_of(stdout), _text_of(stderr))
    assert "Traceback" not in done.stderr, done.stderr
    return done


def _text_of(file):
    file.seek(0)
    return file.read().decode()


@cache
def _migrated_sqlite_file():
    with TemporaryDirectory() as folder:
        database = Database(Settings(database_url=f"sqlite:///{folder}/template.db"))
        camelcards_migrations.migrate(database)
        database.close()
        return Path(folder, "template.db").read_bytes()


def new_sqlite_database(folder):
    """Copying a migrated file is much quicker than migrating. One that is there already is kept."""
    path = Path(folder, "test.db")
    if not path.exists():
        path.write_bytes(_migrated_sqlite_file())
    return f"sqlite:///{path}"


class Stack:
    """A migrated database, and any API and workers started on it. SQLite unless told otherwise."""

    def __init__(self, folder, database_url=None, command=COMMAND, port=0, **settings):
        self.folder = folder
        self.settings = {"database_url": database_url or new_sqlite_database(folder), **settings}
        self.database = Database(Settings(database_url=self.settings["database_url"]))
        camelcards_migrations.migrate(self.database)
        self._command = command
        self.key = settings.get("api_keys", "").split(",")[0]
        self._processes = []
        self._port = port

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
        self.database.close()

    def start(self, *arguments, **settings):
        process = Process(
            [*self._command, *arguments],
            self.folder / f"{arguments[0]}-{len(self._processes)}.log",
            launch,
            cwd=self.folder,
            env=environment(**self.settings | settings),
        )
        self._processes.append(process)
        return process

    def start_api(self, *arguments):
        """A restarted API has the same address as the one before."""
        self.api = self.start("serve", "--port", self._port, *arguments)
        self.api.wait_for_log("camelcards is running")
        self.connect(re.search(r"http://127.0.0.1:(\d+)", self.api.log)[1])
        return self.api

    def connect(self, port):
        self._port = port
        self.url = f"http://127.0.0.1:{self._port}"
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=90, verify=_TLS)
        self.client = Client(self.url, self.key)

    def start_worker(self, concurrency=2):
        worker = self.start("worker", "--concurrency", concurrency)
        worker.wait_for_log("The worker is ready")
        return worker

    def start_all(self):
        self.start_api()
        if self.settings.get("broker_url"):
            self.worker = self.start_worker()
        return self

    def new_key(self, project="default", *scopes):
        with self.database.writing() as connection:
            return create_key(Transaction(connection), project, scopes or ["manage"])[1]

    def peak_megabytes(self):
        """Of the largest process."""
        members = (member for process in self._processes for member in process.family())
        statuses = (Path(f"/proc/{member.pid}/status").read_text() for member in members)
        return max(int(re.search(r"VmHWM:\s*(\d+)", each)[1]) for each in statuses) * 1024 / 1e6

    def run(self, *arguments, **options):
        """Run the command as a client of this service."""
        return run_command(*arguments, **{"url": self.url, "cwd": self.folder, **options})

    def sql(self, statement, **parameters):
        with self.database.reading() as connection:
            result = connection.execute(text(statement), parameters)
            rows = result.all() if result.returns_rows else None
            connection.commit()
        return rows

    def count(self, table_and_condition):
        return self.sql(f"SELECT count(*) FROM {table_and_condition}")[0][0]

    def submit_all(self, inputs):
        """Returns the inputs by job id, as `assert_all_scored` takes them."""
        return {self.client.submit(content).id: content for content in inputs}

    def submit_as_batch(self, inputs):
        batch = self.client.submit_batch(("input", content) for content in inputs)
        jobs = self.client.batch_jobs(batch.id)
        return {job.id: content for job, content in zip(jobs, inputs, strict=True)}

    def assert_all_scored(self, inputs_by_job_id):
        """Each job has the right answers, and the database has its rows once and no others."""
        for job_id, content in inputs_by_job_id.items():
            job = self.client.job(job_id, wait=90)
            assert job.status == "succeeded", job
            assert job.answers.model_dump() == naive.totals(content)
        lines = sum(len(content.splitlines()) for content in inputs_by_job_id.values())
        assert self.count("hands") == lines
        assert self.count("(SELECT DISTINCT job_key, line FROM hands) AS each_once") == lines
