"""What the forms of a race answer to a slip or a repeat. These need no browser."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from tests.support.replies import post_form

LAST_YEAR = datetime.now(UTC).year - 1


def race_form(**changes):
    usual = {"start": "now", "minutes": "45", "max_wrong": "10", "penalty_seconds": "60"}
    return {"title": "Zoë's class", "ticket": uuid4().hex[:6], **usual, **changes}


def test_erasing_says_when_nobody_had_the_name(stack, slug):
    stack.client.add_players(slug, [slug])
    mistyped = post_form(stack.http, "/players/erase", player=slug[1:])
    assert (mistyped.status_code, "Nobody has the name" in mistyped.text) == (404, True)
    assert (
        f"Choose <bdi>{slug}<"
        in post_form(stack.http, "/players/erase", player=f"{slug} ".upper()).text
    )
    assert post_form(stack.http, "/players/erase", player=slug).status_code == 303
    assert stack.client.board(slug).player_count == 0


def test_a_form_sent_twice_acts_once(stack, slug):
    form = race_form(names="Ada", shown="on")
    first, second = (post_form(stack.http, "/boards/new", **form) for _ in range(2))
    assert first.headers["location"] == second.headers["location"]
    assert first.headers["location"].startswith("/boards/zoe-s-class-")
    corrected = post_form(stack.http, "/boards/new", **form | {"names": "ADA"}).headers["location"]
    assert [each.player for each in stack.client.players(corrected.split("/")[2])] == ["ADA"]

    board = stack.client.board(slug)
    joining = {"code": board.join_code, "player": "Sam", "ticket": uuid4().hex}
    assert (
        len({post_form(stack.http, "/join", **joining).headers["location"] for _ in range(2)}) == 1
    )
    stack.http.cookies.clear()
    assert post_form(stack.http, "/join", **joining | {"ticket": uuid4().hex}).status_code == 409

    for _ in range(2):
        post_form(
            stack.http, f"/boards/{slug}/manage", button="extend", close=board.closes_at.isoformat()
        )
    assert stack.client.board(slug).closes_at == board.closes_at + timedelta(minutes=5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"minutes": "0"}, "length in minutes"),
        ({"start": "at", "zone": "UTC"}, "Choose the day"),
        ({"start": "at", "zone": "Mars", "start_at": "2090-01-01T09:00"}, "time zone"),
        ({"start": "at", "zone": "europe/berlin", "start_at": "2090-03-26T02:30"}, "clocks change"),
        ({"start": "at", "zone": "UTC", "start_at": f"{LAST_YEAR}-01-01T09:00"}, "passed"),
    ],
)
def test_a_faulty_form_names_the_cause_and_keeps_the_class_list(embedded, changes, cause):
    response = post_form(embedded.http, "/boards/new", **race_form(players="Ada\nAlan", **changes))
    assert response.status_code == 422
    assert cause in response.text
    assert "Ada\nAlan</textarea>" in response.text
