"""Render templates, error pages, redirects and QR codes."""

import segno
from anyio import to_thread
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from camelcards.errors import Refusal
from camelcards.projects.keys import Scope
from camelcards.schemas.jobs import Job
from camelcards.schemas.problems import Problem
from camelcards.scoring.parser.errors import list_faults
from camelcards_api.access.auth import authenticate, read_credentials
from camelcards_api.http.problems import describe, headers_for
from camelcards_api.state import app_state

_PLAIN_HEADINGS = {
    401: "This needs a key",
    403: "Not allowed",
    404: "Not found",
    **dict.fromkeys((405, 409, 422), "That cannot be done"),
    413: "Too large",
    **dict.fromkeys((429, 503), "Try again shortly"),
}

# Metadata of a job that was sent to be checked. Its answers stay hidden until its owner asks.
NO_SPOILERS = {"spoilers": "hidden"}


def hides_answers(job: Job) -> bool:
    return NO_SPOILERS.items() <= job.metadata.items()


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(int(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


_TEMPLATES = Environment(
    loader=PackageLoader("camelcards_api.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals["list_faults"] = list_faults
_TEMPLATES.tests["hiding_answers"] = hides_answers
_TEMPLATES.filters |= {
    "grouped": "{:,}".format,
    "counted": lambda number, noun: f"{number:,} {noun}{'s' * (number != 1)}",
    "words": lambda name: name.replace("_", " "),
    "clock": _clock,
}


async def render(
    request: Request, template: str, status: int = 200, **context: object
) -> HTMLResponse:
    """Render a page. It gets the viewer's `scopes`, and the `root` that starts each link."""
    if "scopes" not in context:
        context["scopes"] = await _scopes_of_viewer(request)
    context["root"] = app_state(request).site.root
    context["signed_in"] = getattr(request.state, "signed_in", False)
    html = await to_thread.run_sync(_TEMPLATES.get_template(template).render, context)
    return HTMLResponse(html, status)


async def render_form(
    request: Request, template: str, refusal: Refusal | None, **context: object
) -> HTMLResponse:
    """Render a page that has a form. A refusal becomes its `notice`, and decides its status."""
    status = describe(refusal).status if refusal else 200
    return await render(request, template, status, notice=refusal, **context)


async def _scopes_of_viewer(request: Request) -> frozenset[Scope]:
    """Look up the viewer's scopes, which a page that is open to anyone has not done."""
    if _is_for_a_player(request):
        return frozenset()
    try:
        return (await authenticate(request, await read_credentials(request))).scopes
    except Refusal:
        return frozenset()


def _is_for_a_player(request: Request) -> bool:
    return "token" in request.path_params


async def error_page(request: Request, problem: Problem) -> HTMLResponse:
    heading = _PLAIN_HEADINGS.get(problem.status, "Something went wrong")
    context = {"problem": problem, "heading": heading, "is_for_a_player": _is_for_a_player(request)}
    if problem.status >= 500:
        # Looking up the key could fail in the same way.
        context["scopes"] = frozenset()
    response = await render(request, "error.html", problem.status, **context)
    response.headers.update(headers_for(problem))
    return response


def redirect(request: Request, path: str) -> RedirectResponse:
    """Redirect after a form, so that reloading the page does not send it again."""
    return RedirectResponse(app_state(request).site.root + path, 303)


def qr_code(link: str) -> Markup:
    # Choosing the best of the eight masks is most of the work, and a reader takes any of them.
    code = segno.make_qr(link, error="m", mask=2)
    return Markup(code.svg_inline(omitsize=True, light="#fff", svgclass="qr", title="QR code"))
