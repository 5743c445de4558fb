from concurrent.futures import ThreadPoolExecutor

import pytest

import camelcards
from camelcards.client import ServiceError
from tests.support.samples import EXAMPLE, random_input
from tests.support.stack import FRAGILE_COMMAND


def test_the_client_gives_the_same_hands_as_the_library(stack):
    content = random_input(seed=3, hands=2500)
    job = stack.client.submit(content, name="mine", wait=60)
    assert list(stack.client.hands(job.id)) == list(camelcards.score(content).hands)
    assert stack.client.input(job.id) == content.encode()


def test_a_refusal_carries_its_code_and_lines(embedded):
    with pytest.raises(ServiceError) as refusal:
        embedded.client.submit("32T3K 765\n32T3K")
    assert (refusal.value.status, refusal.value.code) == (422, "invalid_input")
    assert refusal.value.errors[0].line == 2


def test_a_request_whose_reply_was_lost_is_repeated_and_makes_one_batch(new_stack, tmp_path):
    stack = new_stack(command=FRAGILE_COMMAND, lease_seconds=2).start_all()
    assert list(stack.client.jobs()) == []
    (tmp_path / "die-before-publish").touch()
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(stack.client.submit_batch, [("a", EXAMPLE)], wait=60)
        stack.api.wait()
        (tmp_path / "die-before-publish").unlink()
        stack.start_api()
        assert sending.result().counts.succeeded == 1
    assert stack.count("jobs") == 1
