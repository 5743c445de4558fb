from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.fragile import SLOW_HAND
from tests.support.processes import eventually
from tests.support.replies import csv_rows, problem
from tests.support.samples import EXAMPLE
from tests.support.stack import FRAGILE_COMMAND


def table(stack, slug):
    return [(row.rank, row.player, row.score) for row in stack.client.standings(slug)]


def test_an_entry_is_an_ordinary_job_that_counts_once_it_has_finished(stack, slug):
    stack.client.create_board(slug, kind="winnings")
    response = stack.http.post(f"/v1/boards/{slug}/entries?player=a&wait=60", content=EXAMPLE)
    job = stack.http.get(response.headers["location"]).json()
    assert response.status_code == 201
    row = {"rank": 1, "player": "a", "job_id": job["id"], "submitted_at": job["created_at"]}
    assert stack.http.get(f"/v1/boards/{slug}/standings?part=2").json() == {
        "kind": "winnings",
        "items": [row | {"score": 5905, "display_name": None, "metadata": {}}],
        "next_cursor": None,
        "player_count": 1,
        "period": None,
        "final": False,
    }


@pytest.mark.parametrize("keep", ["best", "latest"])
@pytest.mark.slow
def test_concurrent_entries_and_withdrawals_leave_the_right_standings(stack, slug, keep):
    stack.client.create_board(slug, kind="winnings", keep=keep)

    def enter(bid):
        job = stack.client.enter(slug, f"p{bid % 3}", f"AAAAA {bid}", wait=60 * (bid % 2))
        return stack.client.delete(job.id) if bid % 5 == 0 else stack.client.job(job.id, wait=60)

    with ThreadPoolExecutor(12) as pool:
        jobs = [job for job in pool.map(enter, range(1, 61)) if job]
    jobs.sort(key=lambda job: job.created_at if keep == "latest" else job.answers.part1)
    kept = {f"p{job.answers.part1 % 3}": job.answers.part1 for job in jobs}
    assert {player: score for _, player, score in table(stack, slug)} == kept
    assert stack.client.board(slug).player_count == 3


@pytest.mark.slow
def test_an_entry_received_in_time_counts_though_its_worker_dies(new_stack, slug, tmp_path):
    stack = new_stack(command=FRAGILE_COMMAND, lease_seconds=2).start_all()
    stack.client.create_board(slug, kind="winnings")
    (tmp_path / "hold").touch()
    job = stack.client.enter(slug, "a", SLOW_HAND, idempotency_key="once")
    eventually(lambda: stack.client.job(job.id).status == "running")
    stack.client.update_board(slug, closes_at=datetime.now(UTC))
    stack.api.kill()
    (tmp_path / "hold").unlink()
    stack.start_api()
    assert stack.client.enter(slug, "a", SLOW_HAND, idempotency_key="once", wait=60).id == job.id
    assert table(stack, slug) == [(1, "a", 1)]


def test_outside_its_window_a_board_takes_nothing(embedded, slug):
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    embedded.client.create_board(slug, kind="winnings", opens_at=tomorrow)
    path = f"/v1/boards/{slug}/entries?player=a"
    problem(embedded.http.post(path, content=EXAMPLE), 409, "board_not_open")
    embedded.client.update_board(slug, opens_at=None, closes_at=datetime.now(UTC))
    problem(embedded.http.post(path, content=EXAMPLE), 409, "board_closed")


def test_names_are_one_player_in_any_unicode_form_and_stay_text_in_csv(stack, slug):
    stack.client.create_board(slug, kind="winnings")
    for bid, player in enumerate(["Zo\u00eb", "\u200b Zoe\u0308\u00a0", "=1+1;@A1", "駱駝"]):
        stack.client.enter(slug, player, f"AAAAA {bid}", wait=60)
    exported = stack.http.get(f"/v1/boards/{slug}/standings.csv")
    heading = b"rank,player,score,job_id,submitted_at,display_name,metadata,name\r\n"
    assert exported.content.startswith(b"\xef\xbb\xbf" + heading)
    assert [row["player"] for row in csv_rows(exported.text)] == ["駱駝", "'=1+1;'@A1", "Zoë"]


def test_retention_leaves_a_boards_jobs_until_the_board_is_gone(new_service, database_url, slug):
    stack = new_service(database_url, retention_days=1e-6, lease_seconds=1)
    stack.client.create_board(slug, kind="winnings")
    for bid in (1, 2):
        stack.client.enter(slug, "a", f"AAAAA {bid}", wait=60)
    stack.client.submit(EXAMPLE)
    eventually(lambda: stack.count("jobs") == 2)
    assert table(stack, slug) == [(1, "a", 2)]
    stack.client.delete_board(slug)
    eventually(lambda: stack.count("jobs") == 0)
    assert stack.count("entries") == stack.count("standings") == 0
