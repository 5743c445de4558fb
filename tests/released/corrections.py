"""Recorded replies that were wrong, and what is expected instead. A recording is never edited."""


def _racers_job_name(request, reply):
    """1.1.0 named a racer's job `SLUG`. Programs for 1.0.0 find it by `SLUG: PLAYER`."""
    for job in reply.get("json", {}).get("items", []):
        if job.get("board") and job.get("name") == job["board"]:
            job["name"] = f"{job['board']}: {job['player']}"


def _cursor_ahead_of_the_feed(request, reply):
    """It comes from before a restore, so the reader must start again, as after any 410."""
    if request["line"] == "GET /v1/events?cursor=999999000000":
        reply["status"] = 410
        reply["json"] |= {"status": 410, "title": "Gone", "code": "cursor_expired"}


def _claim_after_a_star(request, reply):
    """It costs nothing, so its explanations tested guesses at the other part for free."""
    if request.get("json") == {"player": "Ada", "part": 1, "answer": "<part2 of input 1>"}:
        reply["json"]["explanations"] = []


def _stored_private_reply(request, reply):
    """A browser could store a reply that needed a key, and show it after signing out."""
    if "cache-control" in reply["headers"] and request.get("bearer", "the key"):
        reply["headers"]["cache-control"] = "no-store"


CORRECTIONS = {
    "1.0.0": [_claim_after_a_star],
    "1.1.0": [
        _racers_job_name,
        _cursor_ahead_of_the_feed,
        _claim_after_a_star,
        _stored_private_reply,
    ],
}
