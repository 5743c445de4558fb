"""That every route of a manager is audited is in `test_every_route.py`."""

import json
import re

from camelcards.client import Client
from tests.support.in_process import invoke_command


def test_the_log_has_every_change_and_no_name_even_at_the_level_error(new_stack):
    stack = new_stack(log_level="error")
    created = invoke_command("key", "create", "--project", "shop", **stack.settings)
    assert "camelcards.audit: Created the key" in created.stderr
    stack.start_api()
    with Client(stack.url, created.stdout.strip()) as client:
        client.create_board("cup", kind="winnings", title="Zebedee's cup")
        client.update_board("cup", public=True)
        client.enter("cup", "Zebedee", "AAAAA 1", wait=60)
        client.update_player("Zebedee", display_name="Zebedee the Great", banned=True)
        client.erase_player("Zebedee")
    stack.api.wait_for_log("camelcards.audit: Created the key")

    lines = [line for line in stack.api.log.splitlines() if "in the project shop" in line]
    changes = [line.split("camelcards.audit: ")[1] for line in lines if ", by key" in line]
    create, publish, ban, erase = (change.split(", by key")[0] for change in changes)
    assert create.startswith("POST /v1/boards 201 ")
    assert create.endswith(" board=cup")
    assert publish == "PATCH /v1/boards/cup 200 public=true"
    assert "banned=true" in ban
    assert erase.startswith("DELETE /v1/players 204 player=")
    assert "zebedee" not in stack.api.log.lower()


def test_deleting_a_project_logs_its_keys_as_revoked_for_a_restore_to_repeat(tmp_path):
    def run(*arguments):
        return invoke_command(*arguments, database_url=f"sqlite:///{tmp_path}/camelcards.db")

    for project in ("shop", "other"):
        run("key", "create", "--project", project)
    shop, _ = json.loads(run("key", "list", "--json").stdout)
    log = run("project", "delete", "shop", "--yes").stderr
    assert re.findall("Revoked the key (.*) and disabled ", log) == [shop["id"]]
