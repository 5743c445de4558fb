"""Sign in and out. A browser exchanges an API key for a session cookie.

A form that finds its session ended travels on in the sign-in form's hidden fields. The service
stores none of it.
"""

import re

from fastapi import APIRouter, Request, Response
from starlette.datastructures import URL, FormData

from camelcards.errors import Refusal
from camelcards.projects.keys import hash_secret
from camelcards.projects.sessions import SESSION_LENGTH, end_session, start_session
from camelcards.schemas.jobs import MAX_BATCH_INPUTS
from camelcards_api.access.audit import audit
from camelcards_api.access.auth import SESSION_COOKIE, Anyone
from camelcards_api.http.bodies import media_type, read_form, text_field
from camelcards_api.http.responses import set_token_cookie
from camelcards_api.pages.render import redirect, render
from camelcards_api.state import app_state

router = APIRouter()

# A path of ours, and not something that a browser would take for another host.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_OWN_FIELDS = ("key", "next", "resend")
# Far less than a form may hold, because anyone can send this much without a key.
_MAX_KEPT_BYTES = 1024 * 1024
_NOT_KEPT = (
    "Your session has ended, and your form is too large to keep here."
    " Sign in from another tab, and then go back to the form in this one."
)

Fields = list[tuple[str, str]]


@router.get("/sign-in")
async def sign_in_page(request: Request, _: Anyone, next: str = "/") -> Response:
    if not await app_state(request).keys.needs_keys():
        return redirect(request, "/")
    return await render(request, "sign_in.html", next=next, notice=None, unsent=None)


@router.post("/sign-in")
async def sign_in_form(request: Request, caller: Anyone) -> Response:
    app = app_state(request)
    app.site.refuse_cross_site(request)
    async with read_form(request, 2 * _MAX_KEPT_BYTES, max_files=0) as form:
        key_hash, next_path = hash_secret(text_field(form, "key").strip()), text_field(form, "next")
        unsent = _fields_to_keep(form) if "resend" in form else None
    owner = await app.keys.find_caller(key_hash)
    audit(request, owner or caller)
    if owner is None:
        notice = "That key is not known, has expired or has been revoked."
        return await sign_in_required(request, next_path, notice, unsent)
    if owner.scopes.isdisjoint(("read", "submit")):
        notice = "That key is for metrics, and opens no page."
        return await sign_in_required(request, next_path, notice, unsent)
    old_token = request.cookies.get(SESSION_COOKIE)
    token = await app.write(start_session, key_hash, old_token)
    if old_token:
        app.keys.forget_session(old_token)
    response = redirect(request, next_path if _OWN_PATH.fullmatch(next_path) else "/")
    if unsent is not None:
        # The browser then sends this same form there, with the new cookie.
        response.status_code = 307
    set_token_cookie(request, response, SESSION_COOKIE, token, SESSION_LENGTH, app.site.root or "/")
    return response


@router.post("/sign-out")
async def sign_out_form(request: Request, _: Anyone) -> Response:
    app = app_state(request)
    app.site.refuse_cross_site(request)
    if token := request.cookies.get(SESSION_COOKIE):
        owner = await app.keys.find_session_caller(token)
        await app.write(end_session, token)
        app.keys.forget_session(token)
        if owner:
            audit(request, owner)
    response = redirect(request, "/sign-in")
    response.delete_cookie(SESSION_COOKIE, path=app.site.root or "/")
    return response


async def sign_in_to_resend(request: Request, action: str) -> Response:
    """Ask for a key, and keep the form's fields. A lone button, such as Delete, is not kept."""
    if media_type(request) != "multipart/form-data":
        return await sign_in_required(request, _referring_page(request))
    try:
        async with read_form(request, _MAX_KEPT_BYTES, MAX_BATCH_INPUTS) as form:
            return await sign_in_required(request, action, unsent=_fields_to_keep(form))
    except Refusal:
        return await sign_in_required(request, _referring_page(request), _NOT_KEPT)


def _referring_page(request: Request) -> str:
    page = URL(request.headers.get("referer", "/"))
    return f"{page.path.removeprefix(app_state(request).site.root)}?{page.query}".removesuffix("?")


def _fields_to_keep(form: FormData) -> Fields:
    """Return the text fields. A page cannot preselect files, so `unsent_files` stands for any."""
    items = [(name, value) for name, value in form.multi_items() if name not in _OWN_FIELDS]
    texts = [(name, value) for name, value in items if isinstance(value, str)]
    has_files = any(not isinstance(value, str) and value.filename for _, value in items)
    return texts + [("unsent_files", "1")] * has_files


async def sign_in_required(
    request: Request, next_path: str, notice: str | None = None, unsent: Fields | None = None
) -> Response:
    context = {"next": next_path, "notice": notice, "unsent": unsent}
    # Only a `BoardViewer` sets this. A private board and a missing one must look the same.
    wants_a_board = hasattr(request.state, "board")
    response = await render(request, "sign_in.html", 401, wants_a_board=wants_a_board, **context)
    if unsent:
        request.state.no_store = True
    # Not Basic, for which a browser would show its own prompt over this page.
    response.headers["WWW-Authenticate"] = 'Bearer realm="camelcards"'
    return response
