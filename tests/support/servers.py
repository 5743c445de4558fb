"""Throwaway PostgreSQL, PgBouncer, Redis and Sentinel servers on free loopback ports."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing
from functools import cached_property
from pathlib import Path
from uuid import uuid4

import psycopg
import redis

import camelcards_migrations
from camelcards.infra.database.database import Database
from camelcards.infra.settings import Settings
from tests.support.processes import Process, free_port

# Set by `pytest --no-servers`.
disabled = False


class MissingProgram(Exception):
    pass


def find_program(*names, debian_package):
    if disabled:
        raise MissingProgram(f"needs {names[0]}, which --no-servers leaves out")
    # Debian keeps servers off a user's PATH.
    folders = [os.environ["PATH"], "/usr/sbin"]
    folders += map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))
    for name in names:
        if found := shutil.which(name, path=os.pathsep.join(folders)):
            return found
    raise MissingProgram(f"needs {names[0]} (on Debian: apt-get install {debian_package})")


class Server:
    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="camelcards-"))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.resume()
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Server):
    def __init__(self, *settings):
        self._programs = Path(find_program("initdb", debian_package="postgresql")).resolve().parent
        super().__init__()
        self._settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", *settings]
        self._options = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            self._options["user"] = "nobody"
            shutil.chown(self.folder, "nobody")
        subprocess.run(
            [self._programs / "initdb", "data", "-Upostgres", "-Atrust", "-EUTF8", "--no-sync"],
            check=True,
            stdout=subprocess.DEVNULL,
            env={**os.environ, "LC_ALL": "C"},
            **self._options,
        )

    def url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-p", self.port]
        command += [f"--{setting}" for setting in self._settings]
        self.process = Process(command, self.folder / "log", **self._options)
        self.process.wait_for_log("ready to accept connections")

    def stop(self):
        self.process.stop(signal.SIGINT)

    def crash(self):
        self.process.stop(signal.SIGQUIT)

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, options=""):
        name = f"test_{uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def new_migrated_database(self):
        return self.new_database(f"TEMPLATE {self._template}")

    @cached_property
    def _template(self):
        self.execute("CREATE DATABASE migrated")
        with closing(Database(Settings(database_url=self.url("migrated")))) as database:
            camelcards_migrations.migrate(database)
        return "migrated"


class PgBouncer(Server):
    """In transaction mode, handing out its sessions in turn."""

    def __init__(self, postgres):
        self._program = find_program("pgbouncer", debian_package="pgbouncer")
        super().__init__()
        self._postgres = postgres
        self.folder.chmod(0o755)
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )

    def start(self):
        options = {"user": "nobody"} if os.geteuid() == 0 else {}  # It refuses root too.
        command = [self._program, "pgbouncer.ini"]
        self.process = Process(command, self.folder / "log", cwd=self.folder, **options)
        self.process.wait_for_log("process up")

    def stop(self):
        self.process.kill()

    def new_database(self):
        return self._postgres.new_database().replace(f":{self._postgres.port}/", f":{self.port}/")


class Redis(Server):
    """It saves nothing, so it always restarts empty."""

    def __init__(self, *settings, password=None):
        self._program = find_program("redis-server", debian_package="redis-server")
        super().__init__()
        self._settings = [f"port {self.port}", "bind 127.0.0.1", 'save ""', *settings]
        if password:
            self._settings += [f'requirepass "{password}"', f'masterauth "{password}"']
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis(host="127.0.0.1", port=self.port, password=password)

    def start(self):
        self._launch("Ready to accept connections")

    def _launch(self, ready_message):
        (self.folder / "redis.conf").write_text("\n".join(self._settings))
        self.process = Process([self._program, "redis.conf"], self.folder / "log", cwd=self.folder)
        self.process.wait_for_log(ready_message)

    def stop(self):
        self.process.kill()

    def message_count(self):
        return sum(self.client.llen(key) for key in self.client.scan_iter(_type="list"))


class Sentinel(Redis):
    """Watches the master `cards`. Two sentinels must agree that it is down."""

    def __init__(self, master_port, *settings, password=None):
        super().__init__(f"sentinel monitor cards 127.0.0.1 {master_port} 2", *settings)
        self._program = find_program("redis-sentinel", debian_package="redis-sentinel")
        if password:
            self._settings.append(f'requirepass "{password}"')

    def start(self):
        self._launch("+monitor")
