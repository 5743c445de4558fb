import pytest

from camelcards.boards import boards
from camelcards.boards.kind import Entry
from camelcards.boards.standings import get_standings
from camelcards.errors import BadRequest
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.boards import NewBoard
from tests.support.direct import call, run_jobs, submit_job

BIDS = {"Zoë": 9, "O\u2019Brien": 8, "ΟΔΥΣΣΕΥΣ": 7, "Mary  Ann": 7, "ZOE b": 7, "Łukasz Groß": 2}


def test_a_search_ignores_case_accents_and_spacing_and_keeps_the_ranks(runtime):
    call(runtime, boards.create_board, NewBoard(slug="b", kind="winnings"))
    for player, bid in (BIDS | {"100%": 1}).items():
        job = submit_job(runtime, f"AAAAA {bid}", entry=Entry("winnings", "b", player))
        run_jobs(runtime, [job.id])

    def search(text, limit=10, **more):
        with runtime.database.reading() as connection:
            return get_standings(connection, DEFAULT_PROJECT, "b", 1, limit, search=text, **more)

    for text, expected in {
        "zoe": [(1, "Zoë"), (3, "ZOE b")],
        "ZOE\u0308": [(1, "Zoë"), (3, "ZOE b")],
        "o'b": [(2, "O\u2019Brien")],
        "οδυσσεύς": [(3, "ΟΔΥΣΣΕΥΣ")],
        " mary ann ": [(3, "Mary  Ann")],
        "lukasz gross": [(6, "Łukasz Groß")],
        "%": [(7, "100%")],
        "_": [],
    }.items():
        assert [(row.rank, row.player) for row in search(text).items] == expected, text

    first = search("zoe", 1)
    second = search("zoe", 1, cursor=first.next_cursor)
    assert (second.items[0].rank, second.next_cursor, second.player_count) == (3, None, 7)
    with pytest.raises(BadRequest, match="around"):
        search("zoe", around="Zoë")
