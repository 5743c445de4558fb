"""Recorded replies that were wrong, and what is expected instead. A recording is never edited."""


def _racers_job_name(request, reply):
    """1.1.0 named a racer's job `SLUG`. Programs for 1.0.0 find it by `SLUG: PLAYER`."""
    for job in reply.get("json", {}).get("items", []):
        if job.get("board") and job.get("name") == job["board"]:
            job["name"] = f"{job['board']}: {job['player']}"


def _claim_after_a_star(request, reply):
    """It costs nothing, so its explanations tested guesses at the other part for free."""
    if request.get("json") == {"player": "Ada", "part": 1, "answer": "<part2 of input 1>"}:
        reply["json"]["explanations"] = []


CORRECTIONS = {
    "1.0.0": [_claim_after_a_star],
    "1.1.0": [_racers_job_name, _claim_after_a_star],
}
