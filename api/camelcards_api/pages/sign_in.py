"""A browser gives a key once, and keeps a session in its place."""

import re

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from camelcards.projects.keys import hash_secret
from camelcards.projects.sessions import SESSION_LENGTH, end_session, start_session
from camelcards_api.access.auth import SESSION_COOKIE, Anyone
from camelcards_api.access.caller import Caller
from camelcards_api.access.keyring import Keyring
from camelcards_api.access.site import site_of
from camelcards_api.pages.rendering import go_to, render
from camelcards_api.requests.bodies import SMALL_BODY_BYTES, read_form, text_field

router = APIRouter()

# A path of ours, and not something that a browser would take for another host.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/sign-in")
async def sign_in_page(caller: Anyone, next: str = "/") -> Response:
    if not await caller.request.app.state.keyring.needs_keys():
        return go_to(caller.request, "/")
    return await render(caller.request, "sign_in.html", next=next, notice=None)


@router.post("/sign-in")
async def sign_in_form(caller: Anyone) -> Response:
    request, site = caller.request, site_of(caller.request)
    site.refuse_cross_site(request)
    keyring: Keyring = request.app.state.keyring
    async with read_form(request, SMALL_BODY_BYTES, max_files=0) as form:
        key_hash, then = hash_secret(text_field(form, "key").strip()), text_field(form, "next")
    grant = await keyring.grant(key_hash)
    if grant is None:
        caller.log("Failed to sign in")
        return await ask_for_a_key(request, then, "That key is not known, or has been revoked.")
    if grant.scopes.isdisjoint(("read", "submit")):
        return await ask_for_a_key(request, then, "That key is for metrics, and opens no page.")
    former = request.cookies.get(SESSION_COOKIE)
    token = await to_thread.run_sync(caller.runtime.transact, start_session, key_hash, former)
    if former:
        keyring.forget_session(former)
    Caller(request, grant).log("Signed in")
    response = go_to(request, then if _OWN_PATH.fullmatch(then) else "/")
    response.set_cookie(
        SESSION_COOKIE,
        token,
        max_age=int(SESSION_LENGTH.total_seconds()),
        path=site.root or "/",
        secure=request.headers.get("origin", site.url).startswith("https:"),
        httponly=True,
    )
    return response


@router.post("/sign-out")
async def sign_out_form(caller: Anyone) -> Response:
    request, site = caller.request, site_of(caller.request)
    site.refuse_cross_site(request)
    if token := request.cookies.get(SESSION_COOKIE):
        keyring: Keyring = request.app.state.keyring
        key_hash = await keyring.key_hash_of_session(token)
        await to_thread.run_sync(caller.runtime.transact, end_session, token)
        keyring.forget_session(token)
        if key_hash and (grant := await keyring.grant(key_hash)):
            Caller(request, grant).log("Signed out")
    response = go_to(request, "/sign-in")
    response.delete_cookie(SESSION_COOKIE, path=site.root or "/")
    return response


async def ask_for_a_key(request: Request, then: str, notice: str | None = None) -> Response:
    response = await render(request, "sign_in.html", 401, next=then, notice=notice)
    # Not Basic, for which a browser would show its own prompt over this page.
    response.headers["WWW-Authenticate"] = 'Bearer realm="camelcards"'
    return response
