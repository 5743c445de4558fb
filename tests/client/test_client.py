import math
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import camelcards
from camelcards.client import Client, ServiceError
from tests.support.nginx import Nginx
from tests.support.processes import eventually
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


@pytest.mark.slow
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


def test_a_windows_path_keeps_its_folders_in_a_batch(embedded):
    names = [r"C:\inputs\ann\day7.txt", r"\\server\share\day7.txt", r"ann\day7.txt"]
    batch = embedded.client.submit_batch((name, EXAMPLE) for name in names)
    stored = [job.name for job in embedded.client.batch_jobs(batch.id)]
    assert stored == ["C:/inputs/ann/day7.txt", "//server/share/day7.txt", r"ann\day7.txt"]


@pytest.mark.parametrize(("header", "seconds"), [("3600", 3600), ("soon", None)])
def test_a_refusal_says_how_many_seconds_to_wait(header, seconds):
    busy = f"add_header Retry-After {header} always; return 503;"
    with (
        Nginx(busy) as nginx,
        Client(nginx.url, retry_seconds=0) as client,
        pytest.raises(ServiceError) as refusal,
    ):
        client.submit(EXAMPLE)
    assert refusal.value.retry_after == seconds


def test_no_request_waits_as_long_as_nginx_does_by_default(embedded):
    with (
        Nginx(f"location / {{ proxy_pass {embedded.url}; }}") as nginx,
        Client(nginx.url) as client,
    ):
        job = client.submit(EXAMPLE, wait=math.inf)
        client.job(job.id, wait=math.inf)
        next(client.events())
        eventually(lambda: "/v1/events" in nginx.access_log)
        waits = re.findall(r"wait=([\d.]+)", nginx.access_log)
    assert len(waits) == 3
    assert all(0 < float(wait) < 60 for wait in waits)


def test_a_key_may_keep_the_line_end_of_its_file(new_service):
    stack = new_service(api_keys="secret")
    with Client(stack.url, "secret\r\n") as client:
        assert list(client.jobs()) == []
