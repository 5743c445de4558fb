import pytest
from sqlalchemy import select

from camelcards.boards import boards
from camelcards.boards.races.roster import rename_player
from camelcards.errors import BadRequest, Conflict
from camelcards.infra.database.tables import jobs
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.boards import NewBoard
from camelcards.service.delete_entries import delete_board, remove_player
from camelcards.service.enrol import enrol
from camelcards.service.erase import erase_player
from tests.support.direct import call, count, issue_input, job_ids, run_jobs


def test_every_way_of_entering_names_the_job_after_board_and_player(embedded, slug):
    board = embedded.client.create_board(slug, kind="race", joining=True)
    embedded.client.race_input(slug, "a")
    embedded.http.post(f"/v1/boards/{slug}/players", json={"players": ["b"]}).raise_for_status()
    embedded.http.post("/v1/join", json={"code": board.join_code, "player": "c"}).raise_for_status()
    listed = embedded.http.get("/v1/jobs", params={"board": slug}).json()["items"]
    assert sorted(job["name"] for job in listed) == [f"{slug}: {player}" for player in "abc"]


@pytest.mark.parametrize("leaving", [(remove_player, "r", "Zoë"), (delete_board, "r")])
def test_renaming_and_erasing_reach_the_job(runtime, leaving):
    call(runtime, boards.create_board, NewBoard(slug="r", kind="race"))
    issue_input(runtime, "r", "Typo")
    run_jobs(runtime, job_ids(runtime))
    call(runtime, rename_player, "r", "Typo", "Zoë")
    with runtime.database.reading() as connection:
        names = connection.execute(select(jobs.c.name, jobs.c.folded_name)).one()
    assert tuple(names) == ("r: Zoë", "r: zoë")

    call(runtime, *leaving)
    erase_player(runtime, DEFAULT_PROJECT, "Zoë")
    assert count(runtime, jobs) == 0


def test_invisible_characters_make_no_new_player(embedded, slug):
    board = embedded.client.create_board(slug, kind="race", joining=True)
    added = embedded.client.add_players(slug, ["Ada", "Ada\ufe0f", "ada", "❤\ufe0f"])
    assert [each.player for each in added] == ["Ada", "ada", "❤\ufe0f"]
    assert embedded.client.add_players(slug, ["A\u034fda"]) == added[:1]
    for name, status in (("Ada\u2800", 409), ("\u3164", 422), ("\u2800 \ufe0f", 422)):
        joined = embedded.http.post("/v1/join", json={"code": board.join_code, "player": name})
        assert joined.status_code == status
    blank = embedded.http.post(f"/v1/boards/{slug}/players", json={"players": ["Bo", "\u3164"]})
    assert (blank.status_code, embedded.client.board(slug).player_count) == (422, 3)


def test_look_alikes_that_are_already_stored_can_still_be_reached(runtime):
    call(runtime, boards.create_board, NewBoard(slug="r", kind="race"))
    stored = ["Ada", "Ada\ufe0f", "\u3164"]
    for name in stored:
        issue_input(runtime, "r", name)
    assert [each.player for each in call(runtime, enrol, "r", stored)] == stored
    for name, refusal in (("\u2800", BadRequest), ("Ada\u034f", Conflict)):
        with pytest.raises(refusal):
            call(runtime, rename_player, "r", "\u3164", name)
    call(runtime, rename_player, "r", "\u3164", "Bo")
    erase_player(runtime, DEFAULT_PROJECT, "Ada\ufe0f")
    with runtime.database.reading() as connection:
        assert set(connection.scalars(select(jobs.c.player))) == {"Ada", "Bo"}
