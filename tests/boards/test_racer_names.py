import pytest
from sqlalchemy import select, update

from camelcards.boards import boards
from camelcards.boards.races.roster import rename_player
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.boards import NewBoard
from camelcards.service.delete_entries import delete_board, remove_player
from camelcards.service.erase import erase_player
from camelcards.storage.tables import jobs
from tests.support.direct import call, count, issue_input, job_ids, run_jobs


def test_every_way_of_entering_names_the_job_after_board_and_player(embedded, slug):
    board = embedded.client.create_board(slug, kind="race", joining=True)
    embedded.client.race_input(slug, "a")
    embedded.http.post(f"/v1/boards/{slug}/players", json={"players": ["b"]}).raise_for_status()
    embedded.http.post("/v1/join", json={"code": board.join_code, "player": "c"}).raise_for_status()
    listed = embedded.http.get("/v1/jobs", params={"board": slug}).json()["items"]
    assert sorted(job["name"] for job in listed) == [f"{slug}: {player}" for player in "abc"]


@pytest.mark.parametrize(("stored", "renamed"), [("r: Typo", "r: Zoë"), ("r", "r")])
@pytest.mark.parametrize("leaving", [(remove_player, "r", "Zoë"), (delete_board, "r")])
def test_renaming_and_erasing_reach_the_job(runtime, stored, renamed, leaving):
    call(runtime, boards.create_board, NewBoard(slug="r", kind="race"))
    issue_input(runtime, "r", "Typo")
    with runtime.database.writing() as connection:
        connection.execute(update(jobs).values(name=stored, folded_name=stored.lower()))
    run_jobs(runtime, job_ids(runtime))
    call(runtime, rename_player, "r", "Typo", "Zoë")
    with runtime.database.reading() as connection:
        names = connection.execute(select(jobs.c.name, jobs.c.folded_name)).one()
    assert tuple(names) == (renamed, renamed.lower())

    call(runtime, *leaving)
    erase_player(runtime, DEFAULT_PROJECT, "Zoë")
    assert count(runtime, jobs) == 0
