"""The fixtures of `camelcards.testing`. tests/docs and tests/packaging run them from outside."""

from datetime import timedelta

import httpx
import psutil
import pytest

from camelcards.client import Client
from camelcards.infra.clock import now
from tests.support.application import run_pytest
from tests.support.processes import eventually
from tests.support.receiver import Receiver, hang
from tests.support.samples import EXAMPLE

pytestmark = pytest.mark.slow


def finalized(client):
    return [event.data for event in client.events(type="standings.finalized", wait=0)]


def test_a_test_does_not_spoil_the_next(tmp_path):
    (tmp_path / "test_twice.py").write_text("""
from datetime import UTC, datetime
import pytest

@pytest.mark.parametrize("turn", range(2))
def test_it(turn, camelcards_client, camelcards_end_period):
    client = camelcards_client
    assert (client.project().usage.jobs, list(client.events(wait=0))) == (0, [])
    board = client.create_board("monthly", kind="winnings", reset="monthly")
    assert board.created_at <= datetime.now(UTC)
    client.enter("monthly", "ada", "AAAAA 7")
    camelcards_end_period("monthly")
    assert len(list(client.events(type="standings.finalized", wait=0))) == 1
""")
    assert "2 passed" in run_pytest(tmp_path, "-p", "camelcards.testing")


def test_the_service_stops_when_pytest_is_killed(tmp_path):
    (tmp_path / "test_killed.py").write_text("""
import os, pathlib, psutil

def test_it(camelcards_client):
    pathlib.Path("pid").write_text(str(psutil.Process().children()[0].pid))
    os._exit(0)
""")
    run_pytest(tmp_path, "-p", "camelcards.testing")

    def has_stopped():
        try:
            return psutil.Process(int((tmp_path / "pid").read_text())).status() == "zombie"
        except psutil.NoSuchProcess:
            return True

    eventually(has_stopped)


def test_the_applications_own_client_finds_the_project(camelcards_client, camelcards_url):
    with Client() as own:
        assert own.project() == camelcards_client.project()
    assert httpx.get(f"{camelcards_url}/v1/jobs", timeout=90).status_code == 401


def test_a_day_ends_with_the_entries_that_were_still_queued(
    camelcards_client, camelcards_end_period
):
    client = camelcards_client
    client.create_board("daily", kind="winnings", reset="daily", time_zone="Asia/Tokyo")
    camelcards_end_period("daily")  # A day has now just begun, so no midnight splits the entries.
    for player in range(20):
        client.enter("daily", f"player {player}", EXAMPLE)
    day = camelcards_end_period("daily")
    [event] = finalized(client)
    assert (event["period"], event["player_count"]) == (day.model_dump(mode="json"), 20)
    assert {job.attempts for job in client.jobs()} == {1}
    assert camelcards_end_period("daily").starts_at == day.ends_at


def test_a_board_that_never_resets_ends_when_it_closes(camelcards_client, camelcards_end_period):
    client = camelcards_client
    client.create_board("race", kind="race")
    client.race_input("race", "ada")
    with pytest.raises(RuntimeError, match="no reset and no closes_at"):
        camelcards_end_period("race")
    with pytest.raises(RuntimeError, match="no such board"):
        camelcards_end_period("misspelt")
    client.update_board("race", closes_at=now() + timedelta(hours=1))
    assert camelcards_end_period("race") is None
    assert [row["player"] for row in finalized(client)[0]["top"]["race"]] == ["ada"]


def test_sessions_and_deliveries_under_way_outlive_the_day(
    camelcards_url, camelcards_api_key, camelcards_client, camelcards_end_period
):
    client = camelcards_client
    with Receiver(hang) as receiver, httpx.Client(base_url=camelcards_url, timeout=90) as browser:
        browser.post("/sign-in", files={"key": (None, camelcards_api_key)})
        receiver.subscribe(client)
        client.create_board("daily", kind="winnings", reset="daily")
        camelcards_end_period("daily")
        client.enter("daily", "ada", EXAMPLE)
        receiver.wait_for(1)
        camelcards_end_period("daily")
        types = [event["type"] for event in receiver.wait_for(2)]
        assert types == ["job.succeeded", "standings.finalized"]
        assert browser.get("/v1/project").status_code == 200
