from urllib.parse import urlencode
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.pages.actions import with_and_without_scripts
from tests.support.in_process import InProcessStack
from tests.support.samples import EXAMPLE

NAME = "\"'><img src=x onerror=alert(1)>" + "W" * 60


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    """A service of this file's own, since the lists would show what other tests have left."""
    with InProcessStack(tmp_path_factory.mktemp("every-page")) as stack:
        yield stack.start_all()


@pytest.fixture(scope="module")
def paths(embedded):
    """A page of each kind, full of names that are long and that look like HTML."""
    client, race, winnings = embedded.client, str(uuid4()), str(uuid4())
    client.create_board(race, kind="race", title=NAME)
    client.create_board(winnings, kind="winnings", title=NAME)
    client.race_input(race, NAME)
    job = client.enter(winnings, NAME, "AAAAA 4503599627370\nJJJJJ 1", name=NAME, wait=60)
    inputs = [{"name": NAME, "input": text} for text in ("AAAAA 9007199254740991", NAME)]
    batch_id = embedded.http.post("/v1/batches?wait=60", json={"inputs": inputs}).json()["id"]
    _, failed = client.batch_jobs(batch_id)
    return [
        *("/", f"/jobs/{job.id}", f"/jobs/{job.id}/check", f"/jobs/{failed.id}"),
        *("/jobs", "/batches", f"/jobs?{urlencode({'name': NAME})}", f"/?mend={failed.id}"),
        *(f"/jobs/{job.id}/delete", f"/batches/{batch_id}/delete", "/jobs/delete?name=onerror"),
        *(f"/batches/{batch_id}", f"/boards/{race}", f"/boards/{winnings}?around={NAME}x"),
    ]


def test_users_text_stays_text_and_fits_a_phone(visit, embedded, paths):
    page = visit(embedded, viewport={"width": 340, "height": 700})
    for path in paths:
        response = page.goto(path)
        assert "default-src 'self'" in response.headers["content-security-policy"]
        expect(page.locator("main")).to_contain_text(NAME)
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, path


def test_every_control_has_a_name_and_every_page_one_heading(visit, embedded, paths):
    page = visit(embedded)
    unnamed = """[...document.querySelectorAll("a, button, input, textarea, select")]
        .filter(control => control.type !== "hidden")
        .filter(control => !(control.labels?.[0] ?? control).textContent.trim())
        .map(control => control.outerHTML)"""
    for path in paths:
        page.goto(path)
        assert (page.evaluate(unnamed), page.locator("h1").count()) == ([], 1)


@with_and_without_scripts
def test_back_restores_no_page_and_no_field(visit, embedded, paths, scripts):
    page = visit(embedded, java_script_enabled=scripts)
    fields = page.locator("textarea:visible, [type=text]:visible, [type=search]:visible")
    for path in (*paths, "/boards/new", "/join", "/players/erase"):
        assert page.goto(path).headers["cache-control"] == "no-store", path
        if typed := fields.all():
            for field in typed:
                field.fill("Hunter2x")
            page.goto("/healthz")
            page.go_back()
            assert "Hunter2x" not in [field.input_value() for field in fields.all()], path


@pytest.mark.parametrize(
    ("path", "status"),
    [("/nowhere", 404), ("/jobs/x", 404), ("/boards/none", 404), ("/boards/none?part=9", 422)],
)
def test_errors_are_pages(embedded, path, status):
    response = embedded.http.get(path)
    assert response.status_code == status
    assert response.headers["content-type"].startswith("text/html")


def test_a_form_on_another_site_is_refused(visit, embedded):
    page = visit(embedded, "/healthz")
    elsewhere = embedded.url.replace("127.0.0.1", "localhost") + "/elsewhere"
    form = f"""<form method=post action="{embedded.url}/" enctype=multipart/form-data>
        <button name=intent value=example>Win</button></form>"""
    page.route(elsewhere, lambda route: route.fulfill(body=form, content_type="text/html"))
    page.goto(elsewhere)
    before = embedded.count("jobs")
    page.get_by_role("button").click()
    expect(page.get_by_role("heading", name="Not allowed")).to_be_visible()
    assert embedded.count("jobs") == before


def test_with_keys_a_browser_may_still_send_one_as_its_password(visit, new_service):
    stack = new_service(api_keys="secret")
    page = visit(stack, extra_http_headers={"Authorization": "Basic OnNlY3JldA=="})
    page.get_by_role("button", name="Try the example").click()
    expect(page.locator(".total")).to_have_text(["6440", "5905"])


def test_a_full_backlog_keeps_what_was_pasted(new_stack, redis):
    stack = new_stack(broker_url=redis.url, max_backlog=1)
    stack.start_api()
    stack.client.submit(EXAMPLE)
    response = stack.http.post("/", files={"input": (None, "QQQJA 483")})
    assert response.status_code == 429
    assert "QQQJA 483</textarea>" in response.text
