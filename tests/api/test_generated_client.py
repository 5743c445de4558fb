"""A client that openapi-python-client generates from /openapi.json."""

import asyncio
import importlib
import os
import runpy
import subprocess
import sys

import httpx
import pytest

from tests.support.application import save_examples
from tests.support.receiver import Receiver
from tests.support.samples import EXAMPLE, EXAMPLE_ANSWERS, ROOT
from tests.support.servers import MissingProgram

pytestmark = pytest.mark.slow

GENERATOR = ROOT / ".venv" / "generator" / "bin" / "openapi-python-client"


@pytest.fixture(scope="module")
def generated(camelcards_url, tmp_path_factory):
    if not GENERATOR.exists():
        raise MissingProgram("needs openapi-python-client, which `make test` installs")
    folder = tmp_path_factory.mktemp("generated")
    # The generator waits only 5 seconds for the document, which is built at its first request.
    httpx.get(f"{camelcards_url}/openapi.json", timeout=60).raise_for_status()
    run = subprocess.run(
        [
            *(GENERATOR, "generate", "--url", f"{camelcards_url}/openapi.json"),
            *("--meta", "none", "--output-path", folder / "generated", "--fail-on-warning"),
        ],
        # It formats what it writes with its own ruff.
        env=os.environ | {"PATH": str(GENERATOR.parent)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    sys.path.append(str(folder))
    importlib.import_module("generated.models")
    yield sys.modules["generated"]
    sys.path.remove(str(folder))


@pytest.fixture
def models(generated):
    return generated.models


@pytest.fixture
def client(generated, camelcards_url, camelcards_api_key):
    with generated.AuthenticatedClient(camelcards_url, camelcards_api_key) as client:
        yield client


def operation(name):
    return importlib.import_module(f"generated.api.{name}").sync


def test_it_plays_a_days_game(generated, models, client, camelcards_url, camelcards_end_period):
    board = {"slug": "daily", "kind": "winnings", "reset": "daily", "public": True}
    operation("leaderboards.create_board")(client=client, body=models.NewBoard.from_dict(board))
    with Receiver() as receiver:
        hook = models.NewWebhook.from_dict({"url": receiver.url, "types": ["standings.finalized"]})
        receiver.secret = operation("webhooks.create_webhook")(client=client, body=hook).secret
        name = models.ProfileChanges(display_name="Ada")
        operation("leaderboards.update_player")(client=client, player="u1", body=name)
        for rank, (player, hands) in enumerate([("u1", EXAMPLE), ("u2", "AAAAA 7")], 1):
            entry = operation("leaderboards.submit_entry")(
                "daily", client=client, player=player, body=models.NewJob(hands), wait=60
            )
            assert entry.standing.part1.rank == rank
        mine = operation("leaderboards.get_player")(client=client, player="u2")
        assert [(row.board, row.rank) for row in mine.standings] == [("daily", 2)]
        day = camelcards_end_period("daily")
        delivered = models.StandingsFinalizedEvent.from_dict(receiver.wait_for(1)[0])

    winner = delivered.data.top.part1[0]
    assert (winner.display_name, winner.score) == ("Ada", EXAMPLE_ANSWERS["part1"])
    feed = operation("events.list_events")(client=client).items
    assert [type(event.data) for event in feed] == [
        models.Job,
        models.Job,
        models.WinningsStandingsFinalized,
    ]
    assert feed[-1].data == delivered.data

    get_standings = operation("leaderboards.get_standings")
    assert (
        get_standings.__annotations__["client"] == generated.AuthenticatedClient | generated.Client
    )
    with generated.Client(camelcards_url) as keyless:
        page = get_standings("daily", client=keyless, players=["u2", "u1"], at=day.starts_at.date())
    assert page.final
    assert {row.player: row.rank for row in page.items} == {"Ada": 1, "u2": 2}


def test_the_manuals_asyncio_game_plays(
    generated, camelcards_url, camelcards_api_key, camelcards_client, tmp_path
):
    save_examples(tmp_path)
    play = runpy.run_path(tmp_path / "async_game.py")["play"]
    camelcards_client.create_board("daily", kind="winnings")

    async def backend():
        async with generated.AuthenticatedClient(camelcards_url, camelcards_api_key) as client:
            assert await play(client, "u1", "round-1", "AAAAA 9") == 1
            twice = (play(client, "u2", "round-2", "AAAAA 7") for _ in range(2))
            assert await asyncio.gather(*twice) == [2, 2]
            with pytest.raises(RuntimeError, match="invalid_input"):
                await play(client, "u1", "round-3", "AAAA 7")

    asyncio.run(backend())
    assert len(list(camelcards_client.jobs())) == 2


def test_it_sets_and_filters_by_any_metadata(models, client):
    def level(number):
        return models.MetadataParameters.from_dict({"metadata.level": number, "metadata.é &": "="})

    jobs = [
        operation("jobs.submit_job")(client=client, body=models.NewJob(EXAMPLE), metadata=level(n))
        for n in "12"
    ]
    [found] = operation("jobs.list_jobs")(client=client, metadata=level("2")).items
    assert (found.id, found.metadata.to_dict()) == (jobs[1].id, {"level": "2", "é &": "="})


def test_it_reads_a_feed_with_a_type_of_a_later_release(models, client):
    operation("jobs.submit_job")(client=client, body=models.NewJob(EXAMPLE), wait=60)
    feed = operation("events.list_events")(client=client).to_dict()
    feed["items"][0]["type"] = "job.praised"
    [event] = models.Feed.from_dict(feed).items
    assert isinstance(event, models.UnknownEvent)
