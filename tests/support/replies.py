"""Read the replies of the API and of the pages."""

import csv
import io

from markupsafe import Markup


def problem(response, status, code):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    document = response.json()
    assert (document["status"], document["code"]) == (status, code)
    return document


def all_pages(http, path, **params):
    items = []
    while True:
        page = http.get(path, params=params).raise_for_status().json()
        items += page["items"]
        if page["next_cursor"] is None:
            return items
        params["cursor"] = page["next_cursor"]


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def post_form(http, path, **fields):
    return http.post(path, files={name: (None, text) for name, text in fields.items()})


def text_of(page):
    """Return a page's words, without its markup."""
    return Markup(page.text).striptags()
