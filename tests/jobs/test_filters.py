from datetime import UTC, datetime, timedelta

import pytest

from camelcards.boards.boards import create_board
from camelcards.boards.kind import Entry
from camelcards.jobs import batches, hands
from camelcards.jobs.filters import count_jobs, list_jobs, paginate_jobs
from camelcards.projects import DEFAULT_PROJECT, Project
from camelcards.schemas.boards import NewBoard
from camelcards.schemas.filters import Filters
from camelcards.schemas.jobs import Batch, Job
from camelcards.service.delete_entries import remove_player
from camelcards.service.submit import Input, Submission, accept
from tests.support.direct import call, issue_input, run_jobs, submit, submit_batch, submit_job
from tests.support.samples import random_input

NOON = datetime(2026, 12, 7, 12, tzinfo=UTC)


def add(runtime, name, metadata=None, **more):
    return submit(runtime, Job, [Input(b"AAAAA 1", name, metadata=metadata or {})], **more)


def names(runtime, **filters):
    page = call(runtime, list_jobs, Filters(**filters), 100, None)
    assert call(runtime, count_jobs, Filters(**filters)).jobs == len(page.items)
    return [job.name for job in page.items]


def previous_cursors(runtime, paginator, cursors):
    with runtime.database.reading() as connection:
        return [paginator.previous_cursor(connection, 2, each) or None for each in cursors]


def pages(read):
    """Each page with its cursor."""
    found, cursor = [], None
    while not found or cursor:
        page = read(cursor)
        found.append((cursor, page.items))
        cursor = page.next_cursor
    return found


def test_a_name_is_text_in_any_case(runtime):
    for name in (
        "100%",
        "1000",
        "a_b",
        "axb",
        "it's",
        "a\\b",
        "a/b",
        "Straße",
        "ÉTÉ",
        "ΟΔΟΣ",
        None,
    ):
        add(runtime, name)
    expected = {
        **{"0%": "100%", "_": "a_b", "'": "it's", "\\": "a\\b", "/": "a/b"},
        **{"STRASSE": "Straße", "e\u0301t": "ÉTÉ", "οδοσ": "ΟΔΟΣ"},
    }
    assert {part: names(runtime, name=part) for part in expected} == {
        part: [name] for part, name in expected.items()
    }


def test_filters_combine(runtime):
    call(runtime, create_board, NewBoard(slug="club", kind="winnings"))
    scored = add(runtime, "a", {"run": "1", "x.y": "%"}, received_at=NOON)
    add(runtime, "b", {"run": "1"}, entry=Entry("winnings", "club", "Ann"))
    add(runtime, "c", {"run": "2"}, entry=Entry("winnings", "club", "Bo"))
    add(runtime, "left", entry=Entry("winnings", "club", "Cy"))
    call(runtime, remove_player, "club", "Cy")
    batch = submit(runtime, Batch, [Input(b"AAAAA 1", "d")])
    run_jobs(runtime, [scored.id])

    assert names(runtime, metadata={"run": "1"}) == ["b", "a"]
    assert names(runtime, metadata={"run": "1", "x.y": "%"}) == ["a"]
    assert names(runtime, metadata={"run": "1"}, status="queued") == ["b"]
    assert names(runtime, metadata={"run": "2"}, board="club") == ["c"]
    assert names(runtime, board="club") == ["c", "b"]
    assert names(runtime, player="Ann") == ["b"]
    assert (names(runtime, player="Cy"), names(runtime, board="other")) == (["left"], [])
    assert names(runtime, batch_id=batch.id) == ["d"]
    assert names(runtime, batch_id=scored.id) == []
    assert names(runtime, name="a", created_before="2026-12-07T13:00:01+01:00") == ["a"]
    assert names(runtime, name="a", created_after=NOON) == []


def test_no_filter_shows_another_project_or_a_race_to_a_reader(runtime):
    call(runtime, create_board, NewBoard(slug="race", kind="race"))
    issue_input(runtime, "race", "Ann")
    with runtime.database.reading() as connection:
        for filters in (Filters(), Filters(board="race"), Filters(player="Ann")):
            viewers = (Project(1, True), Project(1, False), Project(2, True))
            seen = [list_jobs(connection, each, filters, 9, None) for each in viewers]
            assert [len(page.items) for page in seen] == [1, 0, 0]


@pytest.mark.parametrize(
    "filters", [Filters(), Filters(metadata={"a": "b"}), Filters(created_after=NOON)]
)
def test_pages_of_jobs_lead_forwards_and_back(runtime, filters):
    for number in range(7):
        add(runtime, str(number), {"a": "b"}, received_at=NOON + timedelta(1 + number // 3))
    found = pages(lambda cursor: call(runtime, list_jobs, filters, 2, cursor))
    assert [job.name for _, jobs in found for job in jobs] == list("6543210")
    cursors = [cursor for cursor, _ in found]
    back = previous_cursors(runtime, paginate_jobs(DEFAULT_PROJECT, filters), cursors)
    assert back == [None, *cursors[:-1]]


def test_pages_of_batches_lead_forwards_and_back(runtime):
    sent = [submit_batch(runtime, ["AAAAA 1"] * size) for size in range(1, 6)]
    found = pages(lambda cursor: call(runtime, batches.list_batches, 2, cursor))
    assert [batch for _, some in found for batch in some] == sent[::-1]
    cursors = [cursor for cursor, _ in found]
    back = previous_cursors(runtime, batches.paginate_batches(DEFAULT_PROJECT), cursors)
    assert back == [None, *cursors[:-1]]


def test_hands_are_found_by_their_first_cards_in_any_order(runtime):
    job = submit_job(runtime, random_input(1, hands=300))
    run_jobs(runtime, [job.id])
    for order in ("line", "-part2"):
        every = call(runtime, hands.list_hands, job.id, order, 300, None).items
        found = pages(
            lambda cursor, order=order: call(
                runtime, hands.list_hands, job.id, order, 4, cursor, "t"
            )
        )
        assert len(found) > 2
        assert [hand for _, some in found for hand in some] == [
            hand for hand in every if hand.cards[0] == "T"
        ]
        back = call(runtime, hands.previous_cursor, job.id, order, 4, found[2][0], "t")
        assert back == found[1][0]


def test_a_search_finds_words_in_any_order_and_the_name_filter_matches_no_more_than_it_did(runtime):
    for name in ("Zoë Müller.txt", "zoe  muller 21", "Søren\u2019s 100%"):
        add(runtime, name)
    nameless = add(runtime, None)
    run_jobs(runtime, [nameless.id])

    for text in ("muller zoe", " MÜLLER  zoë "):
        assert names(runtime, search=text) == ["zoe  muller 21", "Zoë Müller.txt"]
    assert names(runtime, search="soren's 0%") == ["Søren\u2019s 100%"]
    assert names(runtime, search="zoe _") == []
    assert names(runtime, search=f"Input {nameless.id.hex[:6]}") == [None]

    assert names(runtime, name="ë müller") == ["Zoë Müller.txt"]
    assert names(runtime, name="zoe  m") == ["zoe  muller 21"]
    for text in ("zoe muller", "müller zoë", "input", "\u0308"):
        assert names(runtime, name=text) == []


@pytest.mark.parametrize("text", [" ", "\u0308", "\xa8"])
def test_a_search_without_a_word_is_refused_rather_than_match_every_job(text):
    with pytest.raises(ValueError, match="should not be empty"):
        Filters(search=text)


def test_a_job_can_join_a_batch_of_its_own_project_only(runtime):
    batch = submit(runtime, Batch, [Input(b"AAAAA 1", "first")])
    job = add(runtime, "second", batch_id=batch.id)
    assert job.batch_id == batch.id
    assert names(runtime, batch_id=batch.id) == ["second", "first"]
    stranger = Submission(Project(2, False), Job, [Input(b"AAAAA 1")], batch_id=batch.id)
    [refusal] = accept(runtime, [stranger])
    assert str(refusal) == "There is no such batch."
