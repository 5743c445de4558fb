import json
import re
from functools import reduce
from operator import getitem

import pytest

from tests.released.breaks import CHANGED, GONE, UPGRADED
from tests.released.recording import SETTINGS, conversation_with
from tests.released.surface import LAST_RELEASE

# Messages for people may be reworded.
MESSAGES = {"detail", "message", "warnings", "remark", "mistake", "example", "remedy"}
# It succeeds only after five workers have died, which tests/faults arranges.
ONLY_REFUSED = {"POST /v1/jobs/{job_id}/retry"}


def recorded():
    lines = (LAST_RELEASE / "conversation.jsonl").read_text(encoding="utf-8").splitlines()
    return [(each["request"], each["reply"]) for each in map(json.loads, lines)]


def promised_part(now, then, field=None):
    """Today's reply without new fields, headers, last columns, mistake ids or wording.

    Fields come in the recorded order, which is the order that numbers the placeholders.
    """
    if isinstance(now, dict) and isinstance(then, dict):
        if "detail" in then and "title" in now:
            # A problem's title is the name of its status, which varies with Python's version.
            now = now | {"title": then["title"]}
        return {name: promised_part(now[name], then[name], name) for name in then if name in now}
    if field == "mistakes":  # An open set.
        return [each for each in now if each in then]
    if field == "csv":
        return [row[: len(then[0])] for row in now]
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [promised_part(*pair, field) for pair in zip(now, then, strict=True)]
    return then if field in MESSAGES and isinstance(now, str) and isinstance(then, str) else now


def with_breaks(exchanges):
    for number, sent in UPGRADED.items():
        request, _ = exchanges[number - 1]
        request["json"] = sent
    for number, *path, last, value in CHANGED:
        _, reply = exchanges[number - 1]
        parent = reduce(getitem, path, reply)
        if value is GONE:
            del parent[last]
        else:
            parent[last] = value
    return exchanges


def test_the_conversation_covers_every_route_of_its_release():
    routes = re.findall(r"(?m)^[A-Z]+ /\S*$", (LAST_RELEASE / "surface.txt").read_text())
    asked, succeeded = set(), set()
    for request, reply in recorded():
        line = request["line"].partition("?")[0]
        matches = [each for each in routes if re.fullmatch(re.sub(r"{\w+}", "[^/]+", each), line)]
        # /v1/jobs/count is not a call of /v1/jobs/{job_id}.
        called = [line] if line in routes else matches
        asked.update(called)
        succeeded.update(called if reply["status"] < 300 else [])
    assert asked == set(routes)
    assert asked - succeeded == ONLY_REFUSED


@pytest.mark.slow
def test_the_released_conversation_gets_the_same_replies(database_url, new_stack):
    differing = []
    with conversation_with(new_stack(database_url, **SETTINGS)) as conversation:
        for number, (request, expected) in enumerate(with_breaks(recorded()), 1):
            promised = promised_part(conversation.send(request), expected)
            if (reply := conversation.placeholders.mask(promised)) != expected:
                print(f"line {number}: {request}\n  expected {expected}\n  got      {reply}")
                differing.append(number)
    assert differing == []
