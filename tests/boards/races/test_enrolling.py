"""Entering many players in a race at once."""

from sqlalchemy import event

from camelcards.boards.boards import create_board
from camelcards.schemas.boards import NewBoard
from camelcards.service.enrol import enrol
from tests.support.direct import call


def test_a_class_takes_as_many_statements_as_one_player(runtime):
    call(runtime, create_board, NewBoard(slug="race", kind="race"))
    statements = []
    event.listen(runtime.database.engine, "before_cursor_execute", lambda *_: statements.append(1))

    def cost(names):
        statements.clear()
        assert [racer.player for racer in call(runtime, enrol, "race", names)] == names
        return len(statements)

    assert cost(["first"]) == cost([f"p{number}" for number in range(60)])
