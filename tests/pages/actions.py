"""What a person does on a page."""

import pytest

# For behaviour that lies in the browser alone, which a second kind of service would not change.
NAME = "\"'><img src=x onerror=alert(1)>&" + "W" * 60
on_one_service = pytest.mark.parametrize("stack", ["embedded"], indirect=True)
with_and_without_scripts = pytest.mark.parametrize("scripts", [True, False])


def click(control):
    """Playwright waits only until the next page begins, which is before its scripts have run."""
    control.click()
    control.page.wait_for_load_state()


def press(page, name):
    click(page.get_by_role("button", name=name))


def follow(page, name):
    click(page.get_by_role("link", name=name, exact=True))


def sign_in(page, key):
    page.get_by_label("Your key").fill(key)
    with page.expect_navigation():
        press(page, "Sign in")


def upload(page, texts_by_name):
    files = [
        {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
        for name, text in texts_by_name.items()
    ]
    page.get_by_label("drop one file").set_input_files(files)


def drop(page, texts_by_name):
    dropped = page.evaluate_handle(
        """files => {
            const dropped = new DataTransfer();
            for (const [name, text] of Object.entries(files)) {
                dropped.items.add(new File([text], name, { lastModified: 0 }));
            }
            return dropped;
        }""",
        texts_by_name,
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": dropped})
