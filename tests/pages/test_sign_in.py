from uuid import uuid4

import httpx
import pytest
from playwright.sync_api import expect

from camelcards.projects.keys import hash_secret
from tests.pages.actions import follow, press, sign_in, upload, with_and_without_scripts
from tests.support.processes import eventually
from tests.support.samples import EXAMPLE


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
    page.go_back()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.context.add_cookies([cookie])
    # Another API process remembers a session for a moment.
    eventually(lambda: page.request.get(f"/v1/jobs/{job.id}").status == 401)


def test_revoking_a_key_ends_its_sessions(visit, keyed):
    page = visit(keyed, "/sign-in")
    sign_in(page, key := keyed.new_key("club"))
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    keyed.sql(
        "UPDATE api_keys SET revoked_at = created_at WHERE key_hash = :hash", hash=hash_secret(key)
    )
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


def signed_in(visit, keyed, path, **options):
    page = visit(keyed, path, **options)
    sign_in(page, "secret")
    return page


@with_and_without_scripts
def test_a_pasted_input_outlasts_its_session_and_a_mistyped_key(visit, keyed, scripts):
    page = signed_in(visit, keyed, "/", java_script_enabled=scripts)
    text = f'\n{EXAMPLE}"><b>x'
    page.get_by_label("Paste your input").fill(text)
    page.context.clear_cookies()
    press(page, "Check my answer")
    sign_in(page, "a typo")
    expect(page.get_by_text("Your form is kept")).to_be_visible()
    sign_in(page, "secret")
    expect(page.get_by_label("Paste your input")).to_have_value(text)
    assert "secret" not in page.content()
    expect(page.locator(".primary")).to_contain_text("Check my answer")


def test_after_signing_in_a_form_is_sent_on_but_a_deletion_is_confirmed_again(visit, keyed):
    job = keyed.client.submit(EXAMPLE, wait=60)
    page = signed_in(visit, keyed, f"/jobs/{job.id}/check")
    page.get_by_label("Your answer").fill("6440")
    page.context.clear_cookies()
    press(page, "Check")
    sign_in(page, "secret")
    expect(page.locator(".verdict.good")).to_be_visible()

    page.goto(f"/jobs/{job.id}/delete")
    page.context.clear_cookies()
    press(page, "Delete")
    sign_in(page, "secret")
    assert keyed.client.job(job.id) == job
    press(page, "Delete")
    expect(page.get_by_role("alert")).to_have_text("Deleted 1 job.")


def test_files_that_signing_in_cannot_keep_are_asked_for_and_nothing_is_scored(visit, keyed):
    page, before = signed_in(visit, keyed, "/"), keyed.count("jobs")
    page.get_by_label("Paste your input").fill(EXAMPLE)
    upload(page, {"more.txt": EXAMPLE})
    page.context.clear_cookies()
    press(page, "Score")
    sign_in(page, "secret")
    expect(page.get_by_role("alert")).to_contain_text("files were not kept")
    expect(page.get_by_label("Paste your input")).to_have_value(EXAMPLE)
    assert keyed.count("jobs") == before


def test_a_form_is_kept_only_up_to_a_limit_and_never_for_another_site(keyed_embedded):
    def send(text, **headers):
        headers = {"Accept": "text/html", **headers}
        form = {"input": (None, text)}
        return httpx.post(keyed_embedded.url, files=form, headers=headers, timeout=60)

    kept = send("AAAAA 7")
    assert (kept.status_code, kept.headers["cache-control"]) == (401, "no-store")
    assert "AAAAA 7" in kept.text
    assert "too large to keep" in send("AAAAA 7\n" * 500_000).text
    assert "AAAAA 7" not in send("AAAAA 7", Origin="http://elsewhere.example").text


@with_and_without_scripts
def test_back_to_a_verdict_shows_it_until_signing_out(visit, keyed, scripts):
    job = keyed.client.submit(EXAMPLE, wait=60)
    page = signed_in(visit, keyed, f"/jobs/{job.id}/check", java_script_enabled=scripts)
    page.get_by_label("Your answer").fill("6440")
    press(page, "Check")
    expect(page.locator(".verdict.good")).to_be_visible()
    follow(page, "Show me the answers")
    page.go_back()
    expect(page.locator(".verdict.good")).to_be_visible()
    with page.expect_navigation():
        press(page, "Sign out")
    page.go_back()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("6440")


@pytest.mark.parametrize(
    ("scope", "offered"),
    [
        (None, ["API", "Sign in"]),
        ("submit", ["camelcards", "API"]),
        ("read", ["camelcards", "Jobs", "Batches", "Boards", "API"]),
    ],
)
def test_the_layout_links_only_to_what_the_viewer_can_open(visit, keyed_embedded, scope, offered):
    board = keyed_embedded.client.create_board(str(uuid4()), kind="winnings", public=True)
    page = visit(keyed_embedded, "/sign-in")
    if scope:
        sign_in(page, keyed_embedded.new_key("default", scope))
    for path in ("/sign-in", "/nowhere", f"/boards/{board.slug}"):
        page.goto(path)
        links = page.get_by_role("banner").get_by_role("link")
        expect(links).to_have_text(offered)
        assert all(page.request.get(link.get_attribute("href")).ok for link in links.all())
