import httpx
import pytest

from tests.support.samples import EXAMPLE


@pytest.fixture
def keyed(new_service):
    return new_service(api_keys="secret")


def sign_in(browser, key="secret"):
    return browser.post("/sign-in", files={"key": (None, key)})


def test_no_reply_that_needed_a_key_or_a_session_may_be_stored(keyed):
    job = keyed.client.submit(EXAMPLE, wait=60)
    keyed.client.create_board("club", kind="winnings", public=True)
    standings = "/v1/boards/club/standings"
    paths = ["/", "/boards/club", standings, "/v1/jobs.csv", "/metrics", "/v1/boards/none"]
    paths += [f"/jobs/{job.id}", f"/v1/jobs/{job.id}", f"/v1/jobs/{job.id}/input"]
    with httpx.Client(base_url=keyed.url, timeout=90) as browser:
        assert browser.get(standings).headers["cache-control"] == "private, no-cache"
        sign_in(browser)
        for http in (keyed.http, browser):
            assert {http.get(path).headers["cache-control"] for path in paths} == {"no-store"}
            tag = {"If-None-Match": http.get(standings).headers["etag"]}
            again = http.get(standings, headers=tag)
            assert (again.status_code, again.headers["cache-control"]) == (304, "no-store")


def test_signing_in_again_ends_the_old_session_and_is_logged(keyed, service_log):
    with httpx.Client(base_url=keyed.url, timeout=90) as browser:
        sign_in(browser, "a wrong key")
        old = dict(sign_in(browser).cookies)
        assert browser.get("/v1/jobs").status_code == 200
        sign_in(browser)
        assert browser.get("/v1/jobs").status_code == 200
        assert httpx.get(f"{keyed.url}/v1/jobs", cookies=old, timeout=90).status_code == 401
        browser.post("/sign-out")
    log = service_log.text
    assert log.count("POST /sign-in 303, by key 1 of the settings") == 2
    assert (log.count("POST /sign-out 303, by key 1"), log.count("POST /sign-in 401")) == (1, 1)
    assert "a wrong key" not in log
