"""Turn a template into a reply."""

from anyio import to_thread
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from camelcards.resources.problems import Problem
from camelcards_api.problems import headers_for

_PLAIN_HEADINGS = {
    401: "This needs a key",
    403: "Not allowed",
    404: "Not found",
    **dict.fromkeys((405, 409, 422), "That cannot be done"),
    413: "Too large",
    **dict.fromkeys((429, 503), "Try again shortly"),
}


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
_TEMPLATES.filters |= {
    "grouped": "{:,}".format,
    "counted": lambda number, noun: f"{number:,} {noun}{'s' * (number != 1)}",
    "words": lambda name: name.replace("_", " "),
    "clock": _clock,
}


async def render(template: str, status: int = 200, **context: object) -> HTMLResponse:
    html = await to_thread.run_sync(_TEMPLATES.get_template(template).render, context)
    return HTMLResponse(html, status)


async def error_page(problem: Problem) -> HTMLResponse:
    heading = _PLAIN_HEADINGS.get(problem.status, "Something went wrong")
    response = await render("error.html", problem.status, problem=problem, heading=heading)
    response.headers.update(headers_for(problem))
    return response


def go_to(path: str) -> RedirectResponse:
    """After a form, so that reloading the page does not send it again."""
    return RedirectResponse(path, 303)
