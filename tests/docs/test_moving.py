"""The recipe in docs/moving-to-postgresql.md is run as written, on a service that is in use."""

import os
from contextlib import closing

import pytest

from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from tests.support.direct import submit_job
from tests.support.in_process import invoke_command
from tests.support.manual import ROOT, blocks
from tests.support.processes import Process, eventually, free_port
from tests.support.receiver import LOOPBACK, Receiver, answer
from tests.support.samples import EXAMPLE, EXAMPLE_ANSWERS
from tests.support.stack import COMMAND, environment


@pytest.mark.slow
def test_the_service_carries_on_after_the_move(new_stack, postgres, request):
    stack = new_stack(port=(port := free_port()), webhook_allowed_networks=LOOPBACK)
    stack.key = stack.new_key()
    client = stack.start_all().client
    with Receiver(answer(503)) as receiver:
        receiver.subscribe(client, types=["claim.judged"])
        client.create_board("class", kind="race")
        client.add_players("class", ["Zoë"])
        link = {"Authorization": f"Bearer {next(client.players('class')).token}"}
        client.claim("class", "Zoë", part=1, answer=1)
        client.submit(EXAMPLE, wait=60)
        cursor = list(client.events(wait=0))[-1].cursor
        standings = list(client.standings("class"))
        [undelivered] = receiver.wait_for(1)
        assert stack.api.stop() == 0
        receiver.behave = answer(204)
        runtime = Runtime(Settings(database_url=stack.settings["database_url"], broker_url=None))
        with closing(stack.database), closing(runtime.database):
            queued = submit_job(runtime, EXAMPLE)

        [recipe] = blocks(ROOT / "docs" / "moving-to-postgresql.md", "sh")
        url = postgres.new_database()
        recipe = recipe.replace("postgresql://camelcards@db.example/camelcards", url)
        recipe = recipe.replace("camelcards serve", f"camelcards serve --port {port}")
        path = f"{COMMAND[0].parent}{os.pathsep}{os.environ['PATH']}"
        env = environment(**stack.settings) | {"PATH": path}
        shell = Process(["sh", "-ec", recipe], stack.folder / "recipe.log", env=env)
        request.addfinalizer(shell.kill)
        shell.wait_for_log(f"Data:    {url}")

        assert client.job(queued.id, wait=60).answers.model_dump() == EXAMPLE_ANSWERS
        later = client.submit(EXAMPLE, wait=60)
        events = client.events(cursor=cursor, wait=0)
        assert [event.data["id"] for event in events] == [str(queued.id), str(later.id)]
        assert list(client.standings("class")) == standings
        assert stack.http.get("/v1/play", headers=link).status_code == 200
        eventually(lambda: receiver.accepted[undelivered["id"]])
        assert invoke_command("status", database_url=url).returncode == 0
