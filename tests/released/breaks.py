"""What has changed on purpose since the last release. Each break has its row in CHANGELOG.md.

New names, fields, headers and last CSV columns are not breaks, and need no line here.
"""

from unittest.mock import ANY

# Names that are gone, as patterns for the lines of the release's surface.txt. `*` matches anything.
REMOVED = [
    "camelcards.client.Client.jobs(status=None)",  # It is now one of the filters.
    # Each is now a choice between one schema for each kind of board, with the same fields.
    "JSON Standings.*",
    "JSON StandingsFinalized.*",
]

# Tables of any release that now have another name, or None if what they held has moved elsewhere.
RENAMED_TABLES = {
    "players": "racers",
    "job_counts": None,
    "delivery_counts": None,
    "tallies": "counters",
}

# Requests that a program must now send differently: the line in conversation.jsonl, and its JSON.
UPGRADED = {
    # A close cannot be set before the entries.
    57: {"closes_at": "<now>"},
    # Only a new wrong number uses up a try.
    75: {"player": "Bob", "part": 1, "answer": 2},
    76: {"player": "Bob", "part": 1, "answer": 3},
}

# Replies that differ: the line in the release's conversation.jsonl, the path to a value in its
# reply, and that value now, ANY or GONE. For example: (12, "json", "items", 0, "name", "Ada").
GONE = object()
CHANGED = [
    # The board was closed at "<now>".
    (57, "json", "closes_at", "<time>Z"),
    (60, "json", "closes_at", "<time>Z"),
    (81, "json", "items", 0, "closes_at", "<time>Z"),
    # No message is sent again, so none is counted.
    (2, "metrics", "camelcards_jobs_republished_total", GONE),
    # An unknown parameter is refused before the key is read, so the reply is not private.
    (94, "headers", "cache-control", GONE),
    # CSV that can hold names starts with a byte order mark even if it is all ASCII.
    (27, "csv", 0, 0, "\ufeffid"),
    (79, "csv", 0, 0, "\ufeffrank"),
    (89, "csv", 0, 0, "\ufeffline"),
    (102, "csv", 0, 0, "\ufeffrank"),
    # Erasing nobody is a 404, and the header Player-Found is gone.
    (117, "status", 404),
    (117, "headers", {"content-type": "application/problem+json"}),
    (139, "headers", "player-found", GONE),
    # The events of deleted jobs and batches are gone, and the later ones move up.
    (156, "json", "items", 0, "data", ANY),
    (157, "json", "items", 0, "data", ANY),
    (158, "json", {"items": ANY}),
    # With the feed's first event goes the record that no cursor before it was issued.
    (160, "status", 200),
    (160, "headers", "content-type", "application/json"),
    (160, "json", {"items": ANY}),
]
