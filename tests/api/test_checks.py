from uuid import uuid4

import pytest

import camelcards
from tests.support.buggy import Solver
from tests.support.replies import problem
from tests.support.samples import EXAMPLE


def test_a_check_of_a_job_is_the_librarys_check_of_its_input(stack):
    text = camelcards.generate(seed=1)
    solver = Solver(2, "joker_ties_as_jack")
    sent = {"answer": solver.total(text), "ranking": [cards for cards, _ in solver.ranking(text)]}
    result = stack.client.check(stack.client.submit(text).id, part=2, **sent)
    assert result == camelcards.check(text, part=2, **sent)
    assert result.explanations[0].mistakes == ["joker_ties_as_jack"]


def test_a_ranking_may_be_a_whole_printout(embedded):
    printed = "sorted: [KTJJT, QQQJA, T55J5, KK677, 32T3K]\ndone\n"
    result = embedded.client.check(embedded.client.submit(EXAMPLE).id, part=2, ranking=printed)
    assert result.correct
    assert "read strongest first" in result.message


def test_a_ranking_of_another_type_is_told_both_forms(embedded):
    path = f"/v1/jobs/{embedded.client.submit(EXAMPLE).id}/checks"
    reply = embedded.http.post(path, json={"part": 1, "ranking": 5})
    assert "ranking: should be a string, or a list of strings" in reply.text


@pytest.mark.parametrize(
    "sent",
    [
        {"part": 1},
        {"part": 3, "answer": 1},
        {"part": 1, "answer": 1.5},
        {"part": 1, "answer": True},
        {"part": 1, "answer": 10**30},
        {"part": 1, "ranking": [1] * 100_000},
    ],
)
def test_a_malformed_check_is_refused(embedded, sent):
    path = f"/v1/jobs/{embedded.client.submit(EXAMPLE).id}/checks"
    problem(embedded.http.post(path, json=sent), 422, "invalid_request")


def test_a_check_needs_a_job_with_a_valid_input(embedded):
    sent = {"part": 1, "answer": 1}
    problem(embedded.http.post(f"/v1/jobs/{uuid4()}/checks", json=sent), 404, "not_found")
    [bad] = embedded.submit_as_batch(["oops"])
    problem(embedded.http.post(f"/v1/jobs/{bad}/checks", json=sent), 409, "job_not_succeeded")
