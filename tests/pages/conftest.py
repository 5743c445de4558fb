import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import find_program

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    program = find_program(
        "chromium", "chromium-browser", "google-chrome", debian_package="chromium"
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page. Afterwards, no script may have failed and no policy may have been broken."""
    contexts, faults = [], []

    def visit(stack, path="/", **options):
        contexts.append(browser.new_context(base_url=stack.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.goto(path)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
