"""A board's times cannot be moved across its results."""

from datetime import timedelta

import pytest

from camelcards.boards.boards import change_board, create_board
from camelcards.boards.kind import Entry
from camelcards.errors import Conflict
from camelcards.infra.clock import now
from camelcards.schemas.boards import BoardChanges, Claim, NewBoard
from tests.support.direct import call, issue_input, judge_claim, submit_job


def ago(minutes):
    return now() - timedelta(minutes=minutes)


def change(runtime, **changes):
    return call(runtime, change_board, "b", BoardChanges(**changes))


def add_result(runtime, kind, received_at):
    if kind == "race":
        issue_input(runtime, "b", "a")
        judge_claim(runtime, "b", Claim(player="a", part=1, answer=1), received_at=received_at)
    else:
        submit_job(runtime, "AAAAA 1", entry=Entry(kind, "b", "a"), received_at=received_at)


@pytest.mark.parametrize("kind", ["winnings", "race"])
def test_the_window_can_move_up_to_a_result_and_no_further(runtime, kind):
    call(runtime, create_board, NewBoard(slug="b", kind=kind))
    add_result(runtime, kind, received_at := ago(30))
    just_after = received_at + timedelta.resolution
    for crossing in ({"opens_at": just_after}, {"opens_at": ago(-5)}, {"closes_at": received_at}):
        with pytest.raises(Conflict) as refusal:
            change(runtime, **crossing)
        assert refusal.value.code == "time_crosses_results"
    board = change(runtime, opens_at=received_at, closes_at=just_after)
    assert (board.opens_at, board.closes_at) == (received_at, just_after)
    assert change(runtime, opens_at=None, closes_at=None).closes_at is None


@pytest.mark.parametrize("thaw", [None, ago(-600)], ids=["null", "later"])
def test_a_freeze_crosses_a_claim_only_by_thawing(runtime, thaw):
    call(runtime, create_board, NewBoard(slug="b", kind="race", freezes_at=ago(40)))
    add_result(runtime, "race", ago(30))
    for crossing in (ago(20), now()):
        with pytest.raises(Conflict, match="freeze cannot be moved"):
            change(runtime, freezes_at=crossing)
    assert change(runtime, freezes_at=thaw).freezes_at == thaw
    with pytest.raises(Conflict, match="freeze cannot be moved"):
        change(runtime, freezes_at=ago(40))


@pytest.mark.parametrize("name", ["closes_at", "freezes_at"])
def test_an_end_of_a_moment_ago_means_now(runtime, name):
    call(runtime, create_board, NewBoard(slug="b", kind="race"))
    add_result(runtime, "race", received_at := now())
    end = getattr(change(runtime, **{name: ago(0.5)}), name)
    assert received_at < end <= now()
    assert getattr(change(runtime, **{name: end}), name) == end


def test_the_form_says_why_a_race_with_answers_cannot_be_postponed(embedded, slug):
    embedded.client.create_board(slug, kind="race")
    embedded.client.race_input(slug, "a")
    embedded.client.claim(slug, "a", part=1, answer=1)
    form = {"title": "Typed", "start": "soon", "max_wrong": "3", "penalty_seconds": "0"}
    fields = {name: (None, value) for name, value in form.items()}
    reply = embedded.http.post(f"/boards/{slug}/manage/settings", files=fields)
    assert reply.status_code == 409
    assert "The start cannot be moved" in reply.text
    assert 'value="Typed"' in reply.text
