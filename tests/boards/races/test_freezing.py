from datetime import timedelta

from camelcards import score
from camelcards.boards import boards
from camelcards.boards.races.roster import rename_player
from camelcards.boards.standings import get_standings
from camelcards.infra.clock import now
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.boards import BoardChanges, Claim, NewBoard
from camelcards.service.delete_entries import remove_player
from tests.support.direct import call, issue_input, judge_claim
from tests.support.replies import csv_rows

READER = DEFAULT_PROJECT._replace(may_manage=False)
START = now() - timedelta(hours=1)


def minute(number):
    return START + timedelta(minutes=number)


def test_the_frozen_standings_are_those_of_the_moment(runtime):
    new = NewBoard(slug="r", kind="race", opens_at=START, freezes_at=minute(10))
    call(runtime, boards.create_board, new)
    a = score(issue_input(runtime, "r", "a", received_at=START))
    for part, answer, at in ((1, 0, 1), (1, a.part1, 2), (2, 0, 10), (2, a.part2, 20)):
        judge_claim(
            runtime, "r", Claim(player="a", part=part, answer=answer), received_at=minute(at)
        )
    issue_input(runtime, "r", "late", received_at=minute(15))

    def seen_by(project):
        with runtime.database.reading() as connection:
            page = get_standings(connection, project, "r", 1, 10)
            assert boards.get_board(connection, project, "r").player_count == len(page.items)
        assert page.player_count == len(page.items)
        return [(row.player, row.stars, row.seconds, row.wrong) for row in page.items]

    def after(**changes):
        call(runtime, boards.change_board, "r", BoardChanges(**changes))
        return seen_by(READER)

    assert seen_by(READER) == [("a", 1, 180, 1)]
    assert seen_by(DEFAULT_PROJECT) == [("a", 2, 1320, 2), ("late", 0, None, 0)]
    assert after(penalty_seconds=0) == [("a", 1, 120, 1)]
    assert after(closes_at=minute(30)) == [("a", 1, 120, 1)]
    call(runtime, rename_player, "r", "a", "b")
    assert seen_by(READER) == [("b", 1, 120, 1)]
    assert after(freezes_at=minute(5)) == [("b", 1, 120, 1)]
    call(runtime, remove_player, "r", "late")
    assert after(freezes_at=minute(600)) == after(freezes_at=None) == [("b", 2, 1200, 2)]


def test_a_manager_can_ask_for_the_frozen_standings_as_json_and_as_csv(embedded, slug):
    client = embedded.client
    client.create_board(slug, kind="race")
    answer = score(client.race_input(slug, "a")).part1
    client.update_board(slug, freezes_at=now())
    client.claim(slug, "a", part=1, answer=answer)
    for frozen, stars in (("false", 1), ("true", 0)):
        path, query = f"/v1/boards/{slug}/standings", {"frozen": frozen}
        assert embedded.http.get(path, params=query).json()["items"][0]["stars"] == stars
        assert csv_rows(embedded.http.get(f"{path}.csv", params=query).text)[0]["stars"] == str(
            stars
        )
