"""Sign in and out. A browser exchanges an API key for a session cookie."""

import re

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from camelcards.projects.keys import hash_secret
from camelcards.projects.sessions import SESSION_LENGTH, end_session, start_session
from camelcards_api.access.auth import SESSION_COOKIE, Anyone, audit
from camelcards_api.pages.render import redirect, render
from camelcards_api.requests.bodies import SMALL_BODY_BYTES, read_form, text_field
from camelcards_api.responses import set_token_cookie
from camelcards_api.state import app_state

router = APIRouter()

# A path of ours, and not something that a browser would take for another host.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/sign-in")
async def sign_in_page(request: Request, _: Anyone, next: str = "/") -> Response:
    if not await app_state(request).keys.needs_keys():
        return redirect(request, "/")
    return await render(request, "sign_in.html", next=next, notice=None)


@router.post("/sign-in")
async def sign_in_form(request: Request, caller: Anyone) -> Response:
    app = app_state(request)
    app.site.refuse_cross_site(request)
    async with read_form(request, SMALL_BODY_BYTES, max_files=0) as form:
        key_hash, next_path = hash_secret(text_field(form, "key").strip()), text_field(form, "next")
    owner = await app.keys.find_caller(key_hash)
    if owner is None:
        audit(caller, "Failed to sign in")
        notice = "That key is not known, or has been revoked."
        return await sign_in_required(request, next_path, notice)
    if owner.scopes.isdisjoint(("read", "submit")):
        notice = "That key is for metrics, and opens no page."
        return await sign_in_required(request, next_path, notice)
    old_token = request.cookies.get(SESSION_COOKIE)
    token = await to_thread.run_sync(app.runtime.transact, start_session, key_hash, old_token)
    if old_token:
        app.keys.forget_session(old_token)
    audit(owner, "Signed in")
    response = redirect(request, next_path if _OWN_PATH.fullmatch(next_path) else "/")
    set_token_cookie(request, response, SESSION_COOKIE, token, SESSION_LENGTH, app.site.root or "/")
    return response


@router.post("/sign-out")
async def sign_out_form(request: Request, _: Anyone) -> Response:
    app = app_state(request)
    app.site.refuse_cross_site(request)
    if token := request.cookies.get(SESSION_COOKIE):
        owner = await app.keys.find_session_caller(token)
        await to_thread.run_sync(app.runtime.transact, end_session, token)
        app.keys.forget_session(token)
        if owner:
            audit(owner, "Signed out")
    response = redirect(request, "/sign-in")
    response.delete_cookie(SESSION_COOKIE, path=app.site.root or "/")
    return response


async def sign_in_required(request: Request, next_path: str, notice: str | None = None) -> Response:
    response = await render(request, "sign_in.html", 401, next=next_path, notice=notice)
    # Not Basic, for which a browser would show its own prompt over this page.
    response.headers["WWW-Authenticate"] = 'Bearer realm="camelcards"'
    return response
