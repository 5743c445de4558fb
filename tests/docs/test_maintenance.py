"""The recipes of docs/maintenance.md. Their commands are run as written."""

import os
import re
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from camelcards.client import Client
from tests.support.in_process import invoke_command
from tests.support.manual import blocks
from tests.support.nginx import Nginx
from tests.support.processes import eventually, free_port
from tests.support.samples import EXAMPLE, ROOT
from tests.support.servers import find_program
from tests.support.stack import COMMAND, environment

pytestmark = pytest.mark.slow

PAGE = ROOT / "docs" / "maintenance.md"


def test_processes_are_replaced_with_no_failed_request(new_stack, postgres, redis):
    stack = new_stack(postgres.new_migrated_database(), broker_url=redis.url).start_all()
    [location] = blocks(PAGE.with_name("operations.md"), "nginx")
    replies, done = [], threading.Event()

    def send_jobs(url):
        with httpx.Client(headers={"Connection": "close"}, timeout=60) as http:
            while not done.wait(0.01):
                replies.append(http.post(f"{url}/cards/v1/jobs?wait=30", content=EXAMPLE))

    def more_replies():
        count = len(replies)
        eventually(lambda: len(replies) > count + 10)

    nginx, port = Nginx(location.replace("http://127.0.0.1:8000", stack.url)), free_port()
    with nginx, ThreadPoolExecutor() as pool:
        senders = [pool.submit(send_jobs, nginx.url) for _ in range(3)]
        try:
            more_replies()
            stack.start_worker(concurrency=1)
            assert stack.worker.stop() == 0
            stack.start("serve", "--port", port).wait_for_log("camelcards is running")
            file = nginx.folder / "nginx.conf"
            file.write_text(file.read_text().replace(stack.url, f"http://127.0.0.1:{port}"))
            nginx.process.family()[0].send_signal(signal.SIGHUP)
            nginx.process.wait_for_log("exited with code 0")
            assert stack.api.stop() == 0
            more_replies()
        finally:
            done.set()
        for sender in senders:
            sender.result()
    assert {reply.status_code for reply in replies} == {201}
    assert stack.count("jobs WHERE status = 'succeeded'") == len(replies)


@pytest.mark.parametrize(("kind", "log_format"), [("SQLite", "text"), ("PostgreSQL", "json")])
def test_revocations_and_erasures_are_repeated_after_a_restore(
    request, new_stack, tmp_path, kind, log_format
):
    def shell(script, stack, **settings):
        program = "sqlite3" if kind == "SQLite" else "pg_dump"
        found = find_program(program, debian_package="sqlite3 postgresql")
        path = os.pathsep.join(
            [str(COMMAND[0].parent), str(Path(found).parent), os.environ["PATH"]]
        )
        env = environment(**stack.settings, **settings) | {"PATH": path, "PROJECT": "shop"}
        script = re.sub(r"\bURL\b", stack.settings["database_url"], script)
        subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, check=True, timeout=120)

    def new_database():
        if kind == "SQLite":
            return f"sqlite:///{tmp_path}/camelcards.db"
        return request.getfixturevalue("postgres").new_database()

    back_up, restore = re.search(rf"\| {kind} \| `(.*?)` \| `(.*?)`", PAGE.read_text()).groups()
    revoke, erase = blocks(PAGE, "sh")
    old = new_stack(new_database(), log_format=log_format)
    keys = {project: old.new_key(project) for project in ("shop", "shop-2", "leaked", "changed")}
    old.start_api()
    with Client(old.url, keys["shop"]) as shop, Client(old.url, keys["shop-2"]) as other:
        shop.create_board("cup", kind="race")
        shop.add_players("cup", ["Zoë O'Neil", "Sam"])
        other.update_player("Sam", display_name="Another Sam")
        shell(back_up, old)
        assert shop.erase_player("Zoë O'Neil")
        assert other.erase_player("Sam")
    ids = dict(old.sql("SELECT projects.name, id FROM api_keys JOIN projects ON key = project_key"))
    invoke_command("key", "revoke", ids["leaked"], **old.settings)
    invoke_command("key", "revoke", ids["changed"], "--keep-webhooks", **old.settings)
    old.api.wait_for_log("and kept its webhooks")
    old.api.stop()
    old.database.close()
    (tmp_path / "service.log").write_text(old.api.log)

    old.settings["database_url"] = new_database()
    shell(restore, old)
    new = new_stack(old.settings["database_url"])
    assert new.count("api_keys WHERE revoked_at IS NOT NULL") == 0
    shell(revoke, new)
    new.start_api()
    candidates = new.sql(re.search(r"`(SELECT player .*?)`", PAGE.read_text())[1])
    assert sorted(candidates) == [("Sam",), ("Zoë O'Neil",)]
    (tmp_path / "players.txt").write_text("".join(f"{name}\n" for (name,) in candidates))
    shell(erase, new, url=new.url, api_key=keys["shop"])

    statuses = [new.http.get("/v1/jobs", auth=("", key)).status_code for key in keys.values()]
    assert statuses == [200, 200, 401, 401]
    assert new.sql("SELECT player FROM jobs") == [("Sam",)]
