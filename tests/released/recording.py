"""Send requests, and write down the replies with placeholders for what differs from run to run.

A request is plain data, so a recording is replayed without the script that made it.
"""

import csv
import hashlib
import io
import json
import re
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

import httpx

from tests.support import naive
from tests.support.processes import eventually
from tests.support.receiver import LOOPBACK, Receiver

API_KEY = "in-the-settings"
SETTINGS = {"api_keys": API_KEY, "webhook_allowed_networks": LOOPBACK}
PAST = "2020-03-29T12:00:00Z"
# Longer than any conversation, so that a racer's penalties can be told from the time elapsed.
PENALTY_SECONDS = 600

# Those of the transport, and those that only harden a browser.
_IGNORED_HEADERS = {
    *("date", "server", "content-length", "transfer-encoding", "x-request-id"),
    *("content-security-policy", "referrer-policy", "x-content-type-options"),
}
_PLACEHOLDER = re.compile(r"<[\w ]+>")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{6})?")
_UNFINISHED = re.compile(r'"status": ?"(queued|running|pending)"')


class Placeholders:
    """Ids, secrets and race inputs are numbered when first seen, and keep that number."""

    def __init__(self, **known):
        self.values = {f"<{name}>": value for name, value in known.items()}
        self._counts = Counter()

    def fill(self, request):
        if isinstance(request, dict):
            return {name: self.fill(value) for name, value in request.items()}
        if not isinstance(request, str):
            return request
        if request in self.values:
            return self.values[request]
        return _PLACEHOLDER.sub(lambda found: str(self.values[found[0]]), request)

    def mask(self, value, field=None):
        if isinstance(value, dict):
            return {name: self.mask(each, name) for name, each in value.items()}
        if field == "csv":
            return [
                list(map(self.mask, row, value[0])) if n else row for n, row in enumerate(value)
            ]
        if isinstance(value, list):
            return [self.mask(each, field) for each in value]
        if value is None or value == "":
            return value
        # Cursors and ETags are opaque: a program only sends them back, and two may be equal.
        if field in ("cursor", "next_cursor"):
            return self._add("cursor", value)
        if field == "etag":
            self.values["<etag>"] = value  # The latest.
            return "<etag>"
        if field in ("token", "secret", "join_code"):
            return self._placeholder_of(value) or self._add(field, value)
        if field == "race_input":
            return self._placeholder_of(value) or self._add_race_input(value)
        if field == "seconds":
            return f"<elapsed> + {float(value) // PENALTY_SECONDS:.0f} penalties"
        return self._placeholder_of(value) or self._mask_within(value)

    def _mask_within(self, value):
        if not isinstance(value, str):
            return value
        value = _UUID.sub(lambda id: self._placeholder_of(id[0]) or self._add("id", id[0]), value)
        for placeholder, known in self.values.items():
            if placeholder.startswith(("<site", "<token")):
                value = value.replace(known, placeholder)
        return _TIME.sub(_mask_recent_time, value)

    def _placeholder_of(self, value):
        stable = (name for name in self.values if not name.startswith(("<cursor", "<etag")))
        # CSV has numbers as text.
        return next((name for name in stable if value in _spellings(self.values[name])), None)

    def _add(self, kind, value):
        self._counts[kind] += 1
        placeholder = f"<{kind} {self._counts[kind]}>"
        self.values[placeholder] = value
        return placeholder

    def _add_race_input(self, text):
        placeholder = self._add("input", text)
        derived = {**naive.totals(text), "sha256": hashlib.sha256(text.encode()).hexdigest()}
        self.values |= {f"<{name} of {placeholder[1:]}": each for name, each in derived.items()}
        return placeholder


def _spellings(value):
    return value, str(value)


def _mask_recent_time(found):
    """The times that a script sets are years away, and stay."""
    distance = datetime.fromisoformat(f"{found[0]}Z") - datetime.now(UTC)
    return "<time>" if abs(distance) < timedelta(days=1) else found[0]


def _body(response):
    media_type = response.headers.get("content-type", "")
    if not response.content:
        return {}
    if "json" in media_type:
        return {"json": response.json()}
    if "csv" in media_type:
        return {"csv": list(csv.reader(io.StringIO(response.text, newline="")))}
    if response.url.path == "/metrics":
        samples = (line.rsplit(" ", 1) for line in response.text.splitlines() if line[0] != "#")
        return {"metrics": {k: "<timing>" if "_seconds" in k else float(v) for k, v in samples}}
    if response.url.path.endswith(("/inputs", "/play/input")):
        return {"race_input": response.text}
    return {"text": response.text}


class Conversation:
    def __init__(self, http, receiver):
        self._http, self._receiver = http, receiver
        site = str(http.base_url).rstrip("/")
        self.placeholders = Placeholders(site=site, receiver=receiver.url)
        self.exchanges = []

    def send(self, request):
        """Returns the reply unmasked. A GET is repeated while it shows unfinished work."""
        self.placeholders.values["<now>"] = datetime.now(UTC).isoformat()
        options = self.placeholders.fill(request)
        method, url = options.pop("line").split(" ", 1)
        if bearer := options.pop("bearer", API_KEY):
            options["headers"] = {"Authorization": f"Bearer {bearer}", **options.get("headers", {})}
        if "files" in options:
            options["files"] = [("file", named) for named in options["files"].items()]

        def settled():
            response = self._http.request(method, url, **options)
            return None if method == "GET" and _UNFINISHED.search(response.text) else response

        response = eventually(settled)
        if method == "PATCH" and request["json"].get("closes_at") == "<now>":
            # Or the board would become final between any two later requests.
            standings = partial(self._http.get, f"{url}/standings", headers=options["headers"])
            eventually(lambda: standings().json()["final"])
        self._receiver.secret = self.placeholders.values.get("<secret 1>")
        headers = {k: v for k, v in response.headers.items() if k not in _IGNORED_HEADERS}
        return {"status": response.status_code, "headers": headers, **_body(response)}

    def record(self, line, **options):
        """Returns the reply's JSON, or else all of it, masked for use in later requests."""
        request = {"line": line, **options}
        reply = self.placeholders.mask(self.send(request))
        self.exchanges.append({"request": request, "reply": reply})
        return reply.get("json", reply)

    def save(self, file):
        lines = (json.dumps(each, ensure_ascii=False) for each in self.exchanges)
        file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


@contextmanager
def conversation_with(stack):
    """The stack has `SETTINGS` and an empty database."""
    stack.start_api()
    with httpx.Client(base_url=stack.url, timeout=90) as http, Receiver() as receiver:
        yield Conversation(http, receiver)
