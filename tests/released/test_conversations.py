import json
import re
from pathlib import Path

import pytest

from tests.released.corrections import CORRECTIONS
from tests.released.recording import SETTINGS, conversation_with

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/surface.txt"))
# Messages for people may be reworded.
MESSAGES = {"detail", "message", "warnings", "remark", "mistake", "example", "remedy"}
# It succeeds only after five workers have died, which tests/faults arranges.
ONLY_REFUSED = {"POST /v1/jobs/{job_id}/retry"}
# By release and line. These are no corrections: 1.1.0 changed them, and a reply cannot
# have both releases' values.
CHANGED_HEADERS = {
    ("1.0.0", 13): {
        "content-disposition": 'attachment; filename="M_rz-hands.csv";'
        " filename*=UTF-8''M%C3%A4rz-hands.csv"
    },
    ("1.0.0", 14): {
        "content-disposition": "attachment; filename=\"M_rz.txt\"; filename*=UTF-8''M%C3%A4rz.txt"
    },
    ("1.0.0", 38): {"allow": "GET, HEAD"},
    **{("1.0.0", n): {"cross-origin-resource-policy": "cross-origin"} for n in range(50, 54)},
    ("1.0.0", 54): {
        "content-disposition": 'attachment; filename="cup-part2.csv"',
        "cross-origin-resource-policy": "cross-origin",
    },
}

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def recorded(release):
    lines = (release / "conversation.jsonl").read_text(encoding="utf-8").splitlines()
    return [(each["request"], each["reply"]) for each in map(json.loads, lines)]


def promised_part(now, then, field=None):
    """Today's reply without new fields, headers, last columns, mistake ids or wording.

    Fields come in the recorded order, which is the order that numbers the placeholders.
    """
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: promised_part(now[name], then[name], name) for name in then if name in now}
    if field == "mistakes":  # An open set.
        return [each for each in now if each in then]
    if field == "csv":
        return [row[: len(then[0])] for row in now]
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [promised_part(*pair, field) for pair in zip(now, then, strict=True)]
    return then if field in MESSAGES and isinstance(now, str) and isinstance(then, str) else now


@each_release
def test_the_conversation_covers_every_route_of_its_release(release):
    routes = re.findall(r"(?m)^[A-Z]+ /\S*$", (release / "surface.txt").read_text())
    asked, succeeded = set(), set()
    for request, reply in recorded(release):
        line = request["line"].partition("?")[0]
        matches = [each for each in routes if re.fullmatch(re.sub(r"{\w+}", "[^/]+", each), line)]
        # /v1/jobs/count is not a call of /v1/jobs/{job_id}.
        called = [line] if line in routes else matches
        asked.update(called)
        succeeded.update(called if reply["status"] < 300 else [])
    assert asked == set(routes)
    assert asked - succeeded == ONLY_REFUSED


@each_release
@pytest.mark.slow
def test_a_released_conversation_gets_the_same_replies(release, database_url, new_stack):
    with conversation_with(new_stack(database_url, **SETTINGS)) as conversation:
        for number, (request, expected) in enumerate(recorded(release), 1):
            for correct in CORRECTIONS.get(release.name, []):
                correct(request, expected)
            expected["headers"] |= CHANGED_HEADERS.get((release.name, number), {})
            reply = promised_part(conversation.send(request), expected)
            assert conversation.placeholders.mask(reply) == expected, f"line {number}: {request}"
