"""What has changed on purpose since the last release. Each break has its row in CHANGELOG.md.

New names, fields, headers and last CSV columns are not breaks, and need no line here.
"""

# Names that are gone, as patterns for the lines of the release's surface.txt. `*` matches anything.
REMOVED = []

# Tables of any release that now have another name, or None if what they held has moved elsewhere.
RENAMED_TABLES = {
    "players": "racers",
    "job_counts": None,
    "delivery_counts": None,
    "tallies": "counters",
}

# Requests that a program must now send differently: the line in conversation.jsonl, and its JSON.
UPGRADED = {}

# Replies that differ: the line in the release's conversation.jsonl, the path to a value in its
# reply, and that value now, or GONE. For example: (12, "json", "items", 0, "name", "Ada").
GONE = object()
CHANGED = []
