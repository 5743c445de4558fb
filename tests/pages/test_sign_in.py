import pytest
from playwright.sync_api import expect

from tests.support.in_process import InProcessStack
from tests.support.processes import eventually
from tests.support.samples import EXAMPLE


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with InProcessStack(tmp_path_factory.mktemp("keyed"), api_keys="secret") as stack:
        yield stack.start_all()


def sign_in(page, key):
    page.get_by_label("Your key").fill(key)
    page.get_by_role("button", name="Sign in").click()


def test_signing_in_leads_to_the_page_that_was_wanted_and_signing_out_ends_it(visit, keyed):
    job = keyed.client.submit(EXAMPLE, wait=60)
    page = visit(keyed, f"/jobs/{job.id}?order=line")
    sign_in(page, "a typo")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    sign_in(page, " secret ")
    expect(page.locator(".total")).to_have_text(["6440", "5905"])
    assert page.url.endswith("?order=line")
    [cookie] = page.context.cookies()
    assert (cookie["httpOnly"], "secret" in cookie["value"]) == (True, False)
    assert page.request.get(f"/v1/jobs/{job.id}/hands.csv").ok

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.context.add_cookies([cookie])
    assert page.request.get(f"/v1/jobs/{job.id}").status == 401


def test_revoking_a_key_ends_its_sessions(visit, keyed):
    page = visit(keyed, "/sign-in")
    sign_in(page, keyed.new_key("club"))
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    keyed.sql("UPDATE api_keys SET revoked_at = created_at")
    eventually(lambda: page.reload().status == 401)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


@pytest.mark.parametrize(
    "then", ["//elsewhere.example", "/\\elsewhere", "https://a.example", "/\t/a"]
)
def test_signing_in_never_leads_to_another_site(keyed, then):
    reply = keyed.http.post("/sign-in", files={"key": (None, "secret"), "next": (None, then)})
    keyed.http.cookies.clear()
    assert reply.headers["location"] == "/"


def test_a_remembered_password_that_is_out_of_date_does_not_spoil_a_session(visit, keyed):
    page = visit(keyed, extra_http_headers={"Authorization": "Basic Om9sZA=="})
    sign_in(page, "secret")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def test_a_program_that_accepts_html_is_still_asked_for_basic(keyed):
    reply = keyed.http.get("/v1/jobs", headers={"Authorization": "", "Accept": "text/html, */*"})
    assert (reply.json()["code"], reply.headers["www-authenticate"][:5]) == (
        "unauthorized",
        "Basic",
    )
