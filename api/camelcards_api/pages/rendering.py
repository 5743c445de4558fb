"""Turn a template into a reply."""

from anyio import to_thread
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from camelcards.resources.problems import Problem
from camelcards_api.problems import headers_for


def _clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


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
    response = await render("error.html", problem.status, problem=problem)
    response.headers.update(headers_for(problem))
    return response


def go_to(path: str) -> RedirectResponse:
    """After a form, so that reloading the page does not send it again."""
    return RedirectResponse(path, 303)
