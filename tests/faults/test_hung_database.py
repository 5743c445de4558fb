import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest

from camelcards.errors import DatabaseUnavailable
from camelcards.infra.database.database import Database
from camelcards.infra.settings import Settings
from tests.support.faults import healthy_inputs
from tests.support.processes import eventually
from tests.support.replies import problem
from tests.support.samples import EXAMPLE
from tests.support.servers import PgBouncer, Postgres

PROMISED_SECONDS = 10


@pytest.fixture(scope="module")
def own_postgres():
    with Postgres("fsync=off") as server:
        yield server


@pytest.fixture
def freezable(own_postgres):
    yield own_postgres
    own_postgres.process.resume()


@pytest.fixture(params=["direct", "pgbouncer"])
def url(request, freezable):
    with ExitStack() as servers:
        is_direct = request.param == "direct"
        yield (
            freezable if is_direct else servers.enter_context(PgBouncer(freezable))
        ).new_database()


def opened(url):
    return closing(Database(Settings(database_url=url)))


def ask(database, question="SELECT 1"):
    with suppress(DatabaseUnavailable), database.reading() as connection:
        return connection.exec_driver_sql(question).scalar()
    return "unavailable"


def test_a_burst_on_a_frozen_database_gets_503_in_time_and_the_service_recovers(
    new_stack, freezable, url
):
    stack = new_stack(url).start_all()
    jobs = stack.submit_all(healthy_inputs(2))
    stack.assert_all_scored(jobs)
    requests = [("POST", "/v1/jobs", EXAMPLE), ("GET", "/readyz", None), ("GET", "/metrics", None)]

    def send(request):
        method, path, content = request
        return stack.http.request(method, path, content=content, timeout=PROMISED_SECONDS)

    freezable.process.freeze()
    with ThreadPoolExecutor(90) as pool:
        for response in pool.map(send, requests * 30):
            problem(response, 503, "database_unavailable")
    assert "does not answer" in stack.api.log

    freezable.process.resume()
    eventually(lambda: stack.http.get("/readyz").is_success)
    stack.assert_all_scored(jobs | stack.submit_all(healthy_inputs(2)))


def test_the_api_and_an_idle_worker_stop_while_the_database_is_frozen(new_stack, freezable, redis):
    stack = new_stack(freezable.new_database(), broker_url=redis.url).start_all()
    freezable.process.freeze()
    with ThreadPoolExecutor() as pool:
        in_hand = pool.submit(stack.http.post, "/v1/jobs", content=EXAMPLE)
        time.sleep(2)
        assert list(pool.map(lambda each: each.stop(), [stack.api, stack.worker])) == [0, 0]
    problem(in_hand.result(), 503, "database_unavailable")


def test_a_freeze_in_the_middle_of_a_copy_is_an_outage(freezable):
    def copy_for_ever(database):
        with database.writing() as connection:
            connection.exec_driver_sql("CREATE TABLE lines (line text)")
            cursor = connection.connection.driver_connection.cursor()
            with cursor.copy("COPY lines FROM STDIN") as copy:
                freezable.process.freeze()
                for _ in range(100):
                    copy.write(b"line\n" * 100_000)

    with opened(freezable.new_database()) as database, pytest.raises(DatabaseUnavailable):
        copy_for_ever(database)


def test_a_long_query_is_not_cut_off(url):
    with opened(url) as database:
        assert ask(database, "SELECT 7 FROM pg_sleep(4.5)") == 7


def test_when_the_first_of_two_hosts_freezes_the_second_takes_over(freezable, postgres):
    hosts = f"127.0.0.1:{freezable.port},127.0.0.1:{postgres.port}"
    with opened(f"postgresql://postgres@{hosts}/postgres") as database:
        assert ask(database, "SELECT inet_server_port()") == freezable.port
        freezable.process.freeze()
        assert ask(database) == "unavailable"
        eventually(lambda: ask(database, "SELECT inet_server_port()") == postgres.port)


def test_a_restart_between_two_uses_is_not_noticed(freezable):
    with opened(freezable.new_database()) as database:
        assert ask(database) == 1
        freezable.stop()
        freezable.start()
        assert ask(database) == 1


def test_at_max_connections_a_burst_shares_the_connection_that_there_is(monkeypatch):
    monkeypatch.setattr("camelcards.infra.database.postgresql._CONNECTION_WAIT_SECONDS", 120)
    with (
        Postgres("max_connections=2", "superuser_reserved_connections=0") as postgres,
        opened(postgres.url("postgres")) as database,
        opened(postgres.url("postgres")) as neighbour,
    ):
        with database.reading() as broken:
            with database.reading():
                pass
            broken.invalidate()
        eventually(lambda: ask(neighbour) == 1)
        with ThreadPoolExecutor(40) as pool:
            answers = pool.map(lambda _: ask(database, "SELECT 1 FROM pg_sleep(0.005)"), range(100))
            assert list(answers) == [1] * 100
