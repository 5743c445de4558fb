"""Keep this release's public surface, a conversation, and a small database of each kind.

They replace the last release's surface and conversation. Its databases stay.
For each release:  .venv/bin/python -m tests.released.databases
"""

import hashlib
import json
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import inspect

import camelcards
from camelcards.infra.clock import now
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from tests.released.recording import API_KEY, SETTINGS, conversation_with
from tests.released.script import SCRIPT
from tests.released.surface import LAST_RELEASE, SURFACE
from tests.support.direct import submit_job
from tests.support.processes import free_port
from tests.support.samples import EXAMPLE
from tests.support.servers import Postgres, find_program
from tests.support.stack import Stack

IDEMPOTENCY_KEY = "sent-before-the-upgrade"


def reply_to(http, path):
    response = http.get(path).raise_for_status()
    if response.headers["content-type"] == "application/json":
        # `final` changes with time alone.
        return {name: value for name, value in response.json().items() if name != "final"}
    return hashlib.sha256(response.content).hexdigest()


def _use_every_table(client):
    client.create_webhook(f"http://127.0.0.1:{free_port()}/", types=["batch.finished"])
    job = client.submit(EXAMPLE, name="example.txt", wait=60, idempotency_key=IDEMPOTENCY_KEY)
    inputs = [("repeats", "AAAAA 1\nAAAAA 2".encode("utf-16")), ("bad", "10JQK 5")]
    batch = client.submit_batch(inputs, wait=60)
    client.create_board("winnings", kind="winnings", keep="latest", title="Gewinne", public=True)
    for player, content in [("青", "AAAAA 900"), ("青", "JJJJ2 7\n22334 5"), ("red", EXAMPLE)]:
        client.enter("winnings", player, content, wait=60)
    client.create_board("race", kind="race", hints=True, penalty_seconds=30)
    right = camelcards.score(client.race_input("race", "blue")).part1
    for part, answer in [(1, 1), (1, right), (2, 1)]:
        client.claim("race", "blue", part=part, answer=answer)

    client.submit(EXAMPLE, metadata={"run": "März"}, wait=60)
    client.create_board("daily", kind="winnings", reset="daily", time_zone="Europe/Berlin")
    day = client.enter("daily", "red", EXAMPLE, wait=60).created_at
    client.create_board("class", kind="race", joining=True)
    client.add_players("class", ["Zoë", "red"])
    client.claim("class", "Zoë", part=1, answer=1)
    client.pardon("class", next(client.claims("class")).id)
    client.update_board("class", freezes_at=now())
    client.update_player("red", display_name="Red Baron", metadata={"team": "red"})
    client.update_player("cheat", banned=True)
    client.create_board("season", kind="winnings", keep="sum")
    for _ in range(2):
        client.enter("season", "red", EXAMPLE, wait=60)
    for each in client.jobs():
        client.job(each.id, wait=60)

    paths = ["/v1/boards", f"/v1/batches/{batch.id}", f"/v1/batches/{batch.id}/jobs"]
    paths += ["/v1/jobs?metadata.run=März", "/v1/webhooks", "/v1/boards/class/standings"]
    paths += [f"/v1/boards/daily/standings?at={day:%FT%T}Z", "/v1/players?player=cheat"]
    for slug in ("winnings", "race", "season"):
        paths += [f"/v1/boards/{slug}/standings?part={part}" for part in (1, 2)]
    for each in client.jobs():
        paths += [f"/v1/jobs/{each.id}", f"/v1/jobs/{each.id}/input"]
        paths += [f"/v1/jobs/{each.id}/hands?order=-part2&limit=2"] if each.answers else []
    return job, paths


def _record(stack, file):
    stack.start_api()
    job, paths = _use_every_table(stack.client)
    token = next(stack.client.players("class")).token
    replies = {path: reply_to(stack.http, path) for path in paths}
    stack.http.post("/sign-in", files={"key": (None, API_KEY)})
    stack.api.stop()
    runtime = Runtime(Settings(database_url=stack.settings["database_url"], broker_url=None))
    queued = submit_job(runtime, EXAMPLE)
    runtime.database.close()
    stored_key = stack.new_key("shop", "read")
    tables = inspect(stack.database.engine).get_table_names()
    record = {
        "job_with_key": str(job.id),
        "stored_key": stored_key,
        "player_token": token,
        "queued_job": str(queued.id),
        "row_counts": {table: stack.count(table) for table in sorted(tables)},
        "replies": replies,
    }
    file.write_text(json.dumps(record, indent=1) + "\n")


def record_conversation(stack, file):
    with conversation_with(stack) as conversation:
        for section in SCRIPT:
            section(conversation.record)
        conversation.save(file)


def main():
    release = Path(__file__).with_name(version("camelcards"))
    release.mkdir()
    shutil.copy(SURFACE, release)
    with TemporaryDirectory() as folder, Stack(Path(folder), **SETTINGS) as stack:
        record_conversation(stack, release / "conversation.jsonl")
    for name in (SURFACE.name, "conversation.jsonl"):
        (LAST_RELEASE / name).unlink()
    with TemporaryDirectory() as folder, Postgres() as postgres:
        with Stack(Path(folder), **SETTINGS) as stack:
            _record(stack, release / "sqlite.json")
            stack.sql("VACUUM INTO :file", file=str(release / "sqlite.db"))
        with Stack(Path(folder), url := postgres.new_database(), **SETTINGS) as stack:
            _record(stack, release / "postgresql.json")
        pg_dump = find_program("pg_dump", debian_package="postgresql")
        dump = [pg_dump, "--format=custom", "--no-owner", "--file", release / "postgresql.dump"]
        subprocess.run([*dump, url], check=True)


if __name__ == "__main__":
    main()
