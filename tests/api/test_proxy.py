"""The service under a path, behind the manual's nginx configuration."""

import re

import httpx
import pytest

from camelcards.client import Client
from tests.support.manual import blocks
from tests.support.nginx import Nginx
from tests.support.processes import free_port
from tests.support.replies import problem
from tests.support.samples import EXAMPLE, ROOT
from tests.support.servers import Redis
from tests.support.stack import Stack


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres):
    [location] = blocks(ROOT / "docs" / "operations.md", "nginx")
    port, folder = free_port(), tmp_path_factory.mktemp("proxied")
    with Redis() as redis, Nginx(location.replace(":8000", f":{port}")) as nginx:
        settings = {"broker_url": redis.url, "public_url": f"{nginx.url}/cards/"}
        with Stack(folder, postgres.new_database(), port=port, **settings) as stack:
            yield stack.start_all(), f"{nginx.url}/cards"


@pytest.fixture
def visitor():
    with httpx.Client(timeout=90) as client:
        yield client


def test_the_proxy_takes_an_input_of_the_largest_size(site):
    _, url = site
    with Client(url) as client:
        assert client.submit(EXAMPLE.ljust(16 * 1024 * 1024), wait=60).answers.part1 == 6440


def test_every_link_and_redirect_stays_inside_the_service(site, visitor):
    stack, url = site
    stack.client.create_board("linked", kind="winnings")
    stack.client.enter("linked", "a", EXAMPLE, wait=60)
    stack.client.submit_batch([("good", EXAMPLE), ("bad", "oops")], wait=60)
    seen, ahead = set(), [f"{url}/", f"{url}/boards/linked/", f"{url}/nowhere"]
    while ahead and len(seen) < 150:
        reply = visitor.get(ahead.pop(0), follow_redirects=True)
        assert str(reply.url).startswith(f"{url}/")
        assert reply.is_success or reply.url.path.endswith("/nowhere"), reply.url
        for kind, link in re.findall(r"""(href|src|action|url)(?:="|: ')(/[^"'#]*)""", reply.text):
            target = str(reply.url.join(link.replace("&amp;", "&")))
            assert target.startswith(f"{url}/"), (reply.url, link)
            if target not in seen and kind != "action":
                seen.add(target)
                ahead.append(target)
    assert {f"{url}/openapi.json", f"{url}/static/base.css"} <= seen
    assert visitor.get(f"{url}/openapi.json").json()["servers"] == [{"url": url}]


def test_location_is_the_public_address(site, visitor):
    _, url = site
    for path, sent in [
        ("jobs", {"input": EXAMPLE}),
        ("batches", {"inputs": [{"input": EXAMPLE}]}),
        ("boards", {"slug": "located", "kind": "race"}),
    ]:
        location = visitor.post(f"{url}/v1/{path}", json=sent).headers["location"]
        assert location.startswith(f"{url}/v1/{path}/")
        assert visitor.get(location).is_success


def test_our_own_forms_pass_and_those_of_another_port_do_not(site, visitor):
    _, url = site
    form = {"files": {"intent": (None, "example")}, "follow_redirects": True}
    ours = visitor.post(f"{url}/", headers={"Origin": url.removesuffix("/cards")}, **form)
    assert "5905" in ours.text
    theirs = visitor.post(f"{url}/v1/jobs", headers={"Origin": "http://127.0.0.1"}, content=EXAMPLE)
    problem(theirs, 403, "cross_site_request")


def test_a_requests_id_follows_its_job_into_the_workers_log(site, visitor):
    stack, url = site
    headers = {"X-Request-Id": "order-17"}
    reply = visitor.post(f"{url}/v1/jobs?wait=60", content=EXAMPLE, headers=headers)
    assert reply.headers["x-request-id"] == "order-17"
    stack.api.wait_for_log(f"request order-17 job {reply.json()['id']} accepted")
    stack.worker.wait_for_log(f"request order-17 job {reply.json()['id']} succeeded")


@pytest.mark.parametrize("path", ["/healthz", "/nowhere", "/static/base.css"])
@pytest.mark.parametrize("offered", ["", "two words", "x" * 129, b"\xe9"])
def test_every_reply_has_a_sensible_request_id(embedded, path, offered):
    reply = embedded.http.get(path, headers={"X-Request-Id": offered})
    assert re.fullmatch("[0-9a-f]{32}", reply.headers["x-request-id"])


@pytest.mark.parametrize(
    ("path", "allowed"),
    [("/v1/jobs", "DELETE, GET, HEAD, POST"), ("/v1/boards/a", "DELETE, GET, HEAD, PATCH")],
)
def test_allow_names_every_method(embedded, path, allowed):
    reply = embedded.http.put(path)
    assert (reply.status_code, reply.headers["allow"]) == (405, allowed)
