import json
import os
import pwd
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import pytest

from camelcards.client import Client
from tests.support.in_process import invoke_command
from tests.support.processes import eventually
from tests.support.receiver import LOOPBACK, Receiver
from tests.support.replies import problem
from tests.support.samples import EXAMPLE
from tests.support.stack import new_sqlite_database, run_command


def test_a_key_from_creation_to_revocation(new_service, monkeypatch):
    monkeypatch.setattr("camelcards_api.access.key_cache.KEY_CACHE_SECONDS", 0.1)
    stack = new_service()

    def key(*arguments):
        return invoke_command("key", *arguments, **stack.settings)

    assert stack.http.get("/v1/jobs").is_success
    created = key("create", "--project", "shop", "--scope", "read", "--name", "till")
    [secret] = created.stdout.splitlines()
    assert stack.http.get("/v1/jobs", auth=("Zoë", secret)).is_success
    problem(stack.http.get("/v1/jobs"), 401, "unauthorized")
    eventually(lambda: stack.count("api_keys WHERE last_used_at IS NOT NULL"))

    [listed] = json.loads(key("list", "--json").stdout)
    assert listed.items() >= {"project": "shop", "name": "till", "scopes": ["read"]}.items()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(stack.http.get, "/v1/events?wait=60", auth=("", secret))
        revoked = key("revoke", listed["id"])
        eventually(lambda: stack.http.get("/v1/jobs", auth=("", secret)).status_code == 401)
        stack.http.post("/v1/jobs", content=EXAMPLE, auth=("", stack.new_key("shop")))
    problem(waiting.result(), 401, "unauthorized")
    assert f"Created the key {listed['id']}" in created.stderr
    assert f"Revoked the key {listed['id']}" in revoked.stderr
    problem(stack.http.get("/v1/jobs"), 401, "unauthorized")
    for file in Path(stack.folder).iterdir():
        assert secret.encode() not in file.read_bytes(), file


def test_the_command_says_nothing_of_its_connections(new_stack, postgres):
    stack = new_stack(postgres.new_database())
    done = run_command("key", "list", "--json", **stack.settings)
    assert (json.loads(done.stdout), done.stderr) == ([], "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["create", "--scope", "write"], "--scope"),
        (["create", "--project", "My Shop"], "--project"),
        (["create", "--expires", "30"], "such as 30d"),
        (["create", "--expires", "1.5d"], "such as 30d"),
        (["create", "--expires", "2099-01-01T00:00"], "with its zone"),
        (["create", "--expires", "2001-01-01T00:00Z"], "in the future"),
        (["create", "--expires", "0s"], "in the future"),
        (["create", "--expires", "99999999999d"], "100 years"),
        (["revoke", "cck_secret"], "No key has that id"),
    ],
)
def test_a_mistyped_call_is_explained(tmp_path, arguments, message):
    done = invoke_command("key", *arguments, database_url=new_sqlite_database(tmp_path))
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert message in done.stderr


@pytest.mark.parametrize("arguments", [["list"], ["revoke", uuid4().hex]], ids=["list", "revoke"])
def test_a_call_in_the_wrong_folder_says_where_it_looked(tmp_path, arguments):
    assert str(tmp_path / "camelcards.db") in invoke_command("key", *arguments, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


def test_revoking_a_key_names_its_webhooks_and_disables_them_unless_they_are_kept(new_service):
    stack = new_service(webhook_allowed_networks=LOOPBACK)
    with (
        Receiver() as receiver,
        Client(stack.url, stack.new_key()) as leaving,
        Client(stack.url, stack.new_key()) as staying,
    ):
        theirs, ours = receiver.subscribe(leaving), receiver.subscribe(staying)
        invoke_command("key", "revoke", theirs.created_by, "--keep-webhooks", **stack.settings)
        assert staying.webhook(theirs.id).enabled
        revoked = invoke_command("key", "revoke", theirs.created_by, **stack.settings)
        assert str(theirs.id) in revoked.stdout
        assert str(ours.id) not in revoked.stdout
        states = [(each.enabled, each.disabled_reason) for each in staying.webhooks()]
        assert states == [(True, None), (False, "key_revoked")]
        staying.submit(EXAMPLE, wait=60)
        assert [len(list(staying.deliveries(each.id))) for each in (ours, theirs)] == [1, 0]


def test_a_revocation_is_logged_once_with_the_user_even_without_a_login_shell(
    new_stack, monkeypatch
):
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    stack = new_stack()
    stack.new_key()
    [(key_id,)] = stack.sql("SELECT id FROM api_keys")
    first, second = (invoke_command("key", "revoke", key_id, **stack.settings) for _ in range(2))
    assert f"by {pwd.getpwuid(os.getuid()).pw_name} at the command line" in first.stderr
    assert (second.returncode, second.stderr) == (0, "That key was already revoked.\n")


def test_idempotency_keys_belong_to_the_project(new_service):
    stack = new_service(api_keys="old")

    def send(key, idempotency_key):
        headers = {"Idempotency-Key": idempotency_key}
        return stack.http.post("/v1/jobs", content=EXAMPLE, headers=headers, auth=("", key)).json()[
            "id"
        ]

    shop = [stack.new_key("shop"), stack.new_key("shop", "submit")]
    assert (
        send(shop[0], "1") == send(shop[1], "1") != send("old", "1") == send(stack.new_key(), "1")
    )


def test_a_slug_of_another_project_is_said_to_be_so(new_service):
    stack = new_service()
    new, keys = {"slug": "cup", "kind": "winnings"}, [stack.new_key("a"), stack.new_key("b")]
    _, own, foreign = (
        stack.http.post("/v1/boards", json=new, auth=("", key)).text for key in (keys[0], *keys)
    )
    assert ["another project" in reply for reply in (own, foreign)] == [False, True]
