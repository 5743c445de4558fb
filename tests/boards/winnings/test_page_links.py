"""Where the links of a winnings board's page lead."""

import html
import re
from datetime import timedelta

from camelcards.infra.clock import now
from camelcards_api.pages import board_view
from tests.support.replies import text_of


def link(page, label):
    found = re.search(rf'href="(\?[^"]*)">(<bdi>)?{label}<', page.text)
    return found and html.unescape(found[1])


def test_a_player_is_still_found_when_the_entry_in_the_address_is_deleted(embedded, slug):
    client, board = embedded.client, f"/boards/{slug}"
    client.create_board(slug, kind="winnings")
    _, best = (client.enter(slug, "Ada", f"AAAAA {bid}", wait=60) for bid in (1, 2))
    address = board + link(embedded.http.get(f"{board}?search=ad"), "Ada")
    client.delete(best.id)
    page = embedded.http.get(address)
    assert ('aria-current="true"' in page.text, "not in these" in page.text) == (True, False)
    assert link(page, "Back to the top") == "?"


def test_paging_does_not_pin_a_daily_board_to_today(embedded, slug, monkeypatch, daily_reset):
    monkeypatch.setattr(board_view, "_ROWS_PER_PAGE", 1)
    embedded.client.create_board(slug, kind="winnings", **daily_reset)
    for player in ("Ada", "Bo"):
        embedded.client.enter(slug, player, "AAAAA 1", wait=60)
    board = f"/boards/{slug}"
    second = embedded.http.get(board + link(embedded.http.get(board), "Next"))
    assert link(second, "Previous") == link(second, "Back to the top") == "?"


def test_days_outside_a_boards_dates_are_not_offered_and_promise_nothing(embedded, slug):
    opens_at, day = now() + timedelta(days=5), timedelta(days=1)
    times = {"opens_at": opens_at, "closes_at": opens_at + day}
    embedded.client.create_board(slug, kind="winnings", reset="daily", **times)
    first = embedded.http.get(f"/boards/{slug}")
    assert (link(first, "Earlier"), "updates by itself" in first.text) == (None, True)
    for at, cause in ((opens_at - 3 * day, "opens after"), (opens_at + 3 * day, "closes before")):
        page = embedded.http.get(f"/boards/{slug}?at={at:%F}")
        assert (cause in text_of(page), "updates by itself" in page.text) == (True, False)
        assert link(page, "Earlier") is link(page, "Later") is None
