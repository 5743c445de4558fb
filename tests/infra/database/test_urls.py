import pytest
from sqlalchemy import make_url

from camelcards.infra.settings import Settings
from tests.support.in_process import invoke_command
from tests.support.processes import free_port


@pytest.mark.parametrize(
    ("written", "meant"),
    [("a@b", "a@b"), ("a;b", "a;b"), ("a%40b", "a@b"), ("a/b?c#d:e", "a/b?c#d:e"), ("@a@", "@a@")],
)
def test_a_postgresql_password_is_read_whole(written, meant):
    settings = Settings(database_url=f"postgresql://me@corp:{written}@db:1/cards?options=x@y")
    url = make_url(settings.database_url)
    assert (url.username, url.password, url.host, url.port) == ("me@corp", meant, "db", 1)
    assert (url.database, url.query) == ("cards", {"options": "x@y"})


@pytest.mark.parametrize("password", ["hunter@secret", "hunter;secret", "hunter@secret/more"])
def test_no_part_of_a_postgresql_password_is_shown(password):
    url = f"postgresql://me:{password}@127.0.0.1:{free_port()}/cards"
    done = invoke_command("migrate", database_url=url)
    assert "CAMELCARDS_DATABASE_URL" in done.stderr
    assert "hunter" not in done.stderr
    assert "secret" not in done.stderr


@pytest.mark.parametrize("seconds", ["5s", "inf"])
def test_a_timeout_that_is_no_number_is_named(seconds):
    url = f"postgresql://me@127.0.0.1:{free_port()}/cards?connect_timeout={seconds}"
    done = invoke_command("migrate", database_url=url)
    assert done.returncode == 2
    assert "CAMELCARDS_DATABASE_URL: connect_timeout" in done.stderr


def test_a_redis_password_may_hold_any_separator_and_is_never_logged(new_stack, redis):
    password = "hunter;secret@more,still"
    stack = new_stack(broker_url=redis.url.replace("//", f"//:{password}@"))
    redis.client.config_set("requirepass", password)
    stack.start_all()
    stack.assert_all_scored(stack.submit_all(["32T3K 765\n"]))
    redis.stop()
    stack.submit_all(["32T3K 765\n"])
    stack.worker.wait_for_log("Cannot connect")
    for word in ("hunter", "secret", "still"):
        assert word not in stack.worker.log + stack.api.log
