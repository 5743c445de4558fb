"""What has changed on purpose since the last release. Each break has its row in CHANGELOG.md.

New names, fields, headers and last CSV columns are not breaks, and need no line here.
"""

# Names that are gone, as patterns for the lines of the release's surface.txt. `*` matches anything.
REMOVED = []

# Replies that differ, by their line in the release's conversation.jsonl. Each maps a path in the
# reply, such as "status" or "json.items.0.name", to its value now, or to GONE.
GONE = object()
CHANGED = {}
