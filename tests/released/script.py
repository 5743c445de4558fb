"""The conversation that the next release records. It must succeed on every route.

`ask` is `Conversation.record`. Changing this file changes no earlier release's recording.
"""

from tests.released.recording import PAST, PENALTY_SECONDS
from tests.support.samples import EXAMPLE

FUTURE = "2200-01-01T00:00:00Z"
UNKNOWN_ID = "0" * 32
RACE = {"kind": "race", "hints": True, "penalty_seconds": PENALTY_SECONDS, "max_wrong": 2}


def jobs(ask):
    once = {"Idempotency-Key": "job"}
    submit = "POST /v1/jobs?name=März.txt&wait=60"
    job = f"/v1/jobs/{ask(submit, content=EXAMPLE, headers=once)['id']}"
    ask("GET /metrics")
    ask(submit, content=EXAMPLE, headers=once)
    ask(submit, content="AAAAA 1", headers=once)
    queued = ask("POST /v1/jobs", files={"repeats.txt": "AAAAA 1\nAAAAA 2"})
    ask(f"GET /v1/jobs/{queued['id']}?wait=60")
    for bad in ("", "10JQK 5\nAAAAA x"):
        ask("POST /v1/jobs", content=bad)
    page = ask("GET /v1/jobs?status=succeeded&limit=1")
    ask(f"GET /v1/jobs?status=succeeded&limit=1&cursor={page['next_cursor']}")
    page = ask(f"GET {job}/hands?order=-part2&limit=3")
    ask(f"GET {job}/hands?order=-part2&limit=3&cursor={page['next_cursor']}")
    ask(f"GET {job}/hands.csv?order=part1")
    ask(f"GET {job}/input")
    for part, answer in [(1, 6440), (2, 6440), (1, 1), (3, 1)]:
        ask(f"POST {job}/checks", json={"part": part, "answer": answer})
    ranking = ["32T3K", "KK677", "KTJJT", "T55J5", "QQQJA"]
    ask(f"POST {job}/checks", json={"part": 1, "ranking": ranking})
    ask(f"POST {job}/retry")
    ask(f"DELETE {job}")
    ask(f"GET {job}")


def batches(ask):
    files = {"good.txt": EXAMPLE, "=bad.txt": "10JQK 5"}
    batch = f"/v1/batches/{ask('POST /v1/batches?wait=60', files=files)['id']}"
    ask(f"GET {batch}")
    page = ask(f"GET {batch}/jobs?limit=1")
    [failed] = ask(f"GET {batch}/jobs?cursor={page['next_cursor']}")["items"]
    ask(f"GET {batch}/jobs.csv")
    ask(f"GET /v1/jobs/{failed['id']}/hands")
    ask(f"GET /v1/batches/{UNKNOWN_ID}")


def operations_and_refusals(ask):
    ask("GET /healthz", bearer=None)
    ask("GET /readyz", bearer=None)
    ask("GET /v1/jobs", bearer=None)
    ask("GET /v1/jobs", bearer="wrong")
    for query in ("limit=0", "cursor=x", "status=lost"):
        ask(f"GET /v1/jobs?{query}")
    ask("GET /v1/nothing")
    ask("PUT /healthz")


def winnings(ask):
    board = "/v1/boards/cup"
    for _ in range(2):
        ask("POST /v1/boards", json={"slug": "cup", "kind": "winnings"})
    for player, content in [("青", "AAAAA 6440"), ("red", EXAMPLE), ("=1+1", "22222 7")] * 2:
        ask(f"POST {board}/entries?player={player.replace('+', '%2B')}&wait=60", content=content)
    ask(f"GET {board}/standings", bearer=None)
    ask(f"PATCH {board}", json={"title": "Pokal", "public": True, "closes_at": FUTURE})
    ask(f"PATCH {board}", json={"kind": "race"})
    ask(f"GET {board}/standings", bearer=None)
    page = ask(f"GET {board}/standings?part=2&limit=2")
    ask(f"GET {board}/standings?part=2&cursor={page['next_cursor']}")
    ask(f"GET {board}/standings?around=red&limit=1")
    ask(f"GET {board}/standings.csv?part=2")
    ask(f"POST {board}/inputs?player=red")
    ask(f"DELETE {board}/standings?player=red")
    ask(f"PATCH {board}", json={"closes_at": "<now>"})
    ask(f"POST {board}/entries?player=late", content=EXAMPLE)
    ask("GET /v1/events?type=standings.finalized")
    ask(f"GET {board}")


def race(ask):
    board = "/v1/boards/race"
    ask("POST /v1/boards", json={"slug": "race", **RACE, "opens_at": FUTURE})
    ask(f"POST {board}/inputs?player=Ada")
    ask(f"PATCH {board}", json={"opens_at": None})
    for player in ("Ada", "Ada", "Bob"):
        ask(f"POST {board}/inputs?player={player}")
        ask("GET /v1/jobs?limit=1")  # The racer's job, with its name.
    part1, part2 = "<part1 of input 1>", "<part2 of input 1>"
    claims = [("Ada", 1, 1), ("Ada", 1, part1), ("Ada", 1, part2), ("Ada", 2, part2)]
    for player, part, answer in [*claims, *[("Bob", 1, n) for n in (1, 2, 3)], ("Nobody", 1, 1)]:
        ask(f"POST {board}/claims", json={"player": player, "part": part, "answer": answer})
    ask(f"GET {board}/standings")
    ask(f"GET {board}/standings.csv")
    page = ask("GET /v1/boards?limit=1")
    ask(f"GET /v1/boards?cursor={page['next_cursor']}")
    ask(f"DELETE {board}")
    ask(f"GET {board}")


def finding_and_deleting(ask):
    job = ask("POST /v1/jobs?metadata.run=März&name==a.txt&wait=60", content=EXAMPLE)
    ask(f"GET /v1/jobs/{job['id']}/hands?cards=K")
    for path in ("jobs", "jobs/count", "jobs.csv", "hands.csv"):
        ask(f"GET /v1/{path}?metadata.run=März&created_after={PAST}")
    ask("GET /v1/jobs.csv?name=A.TXT&verbatim=true")
    ask("GET /v1/jobs/count?search=TXT a")
    ask("GET /v1/project")
    ask("GET /v1/jobs?board=cup&player=青&limit=1")
    ask("GET /v1/jobs/count?misspelt=1")
    ask("DELETE /v1/jobs")
    ask("DELETE /v1/jobs?metadata.run=März")
    [batch] = ask("GET /v1/batches")["items"]
    ask(f"DELETE /v1/batches/{batch['id']}")
    ask("GET /v1/batches")


def periods_and_viewers(ask):
    daily = {"slug": "daily", "kind": "winnings", "reset": "daily", "time_zone": "europe/berlin"}
    ask("POST /v1/boards", json=daily)
    ask(f"GET /v1/boards/daily/standings?at={PAST}")
    ask(f"GET /v1/boards/daily/standings.csv?at={PAST}")
    ask("GET /v1/boards/cup/standings?search=青")
    ask("GET /v1/boards/cup/standings?search=青", headers={"If-None-Match": "<etag>"})


def profiles(ask):
    board = "/v1/boards/open"
    ask("POST /v1/boards", json={"slug": "open", "kind": "winnings"})
    for player, bid in [("u1", 5), ("u2", 7), ("u1", 6)]:
        ask(f"POST {board}/entries?player={player}&wait=60", content=f"AAAAA {bid}")
    ask("PATCH /v1/players?player=u1", json={"display_name": "Zoë", "metadata": {"team": "red"}})
    ask(f"GET {board}/standings?players=u1&players=nobody")
    ask(f"GET {board}/standings.csv")
    ask("GET /v1/boards/daily/standings?at=2020-03-29")
    ask("GET /v1/boards/daily/periods")
    ask("PATCH /v1/players?player=u2", json={"banned": True})
    ask(f"POST {board}/entries?player=u2", content=EXAMPLE)
    ask("GET /v1/players?player=u1&part=2")
    ask("GET /v1/players/banned")
    ask("GET /v1/players/export?player=u1")
    for player in ("u2", "nobody"):
        ask(f"DELETE /v1/players?player={player}")
    ask("POST /v1/boards", json={"slug": "season", "kind": "winnings", "keep": "sum"})
    for bid in (5, 7):
        ask("POST /v1/boards/season/entries?player=u3&wait=60", content=f"AAAAA {bid}")
    ask("GET /v1/boards/season/standings")


def players(ask):
    board = "/v1/boards/class"
    code = ask("POST /v1/boards", json={"slug": "class", **RACE, "joining": True})["join_code"]
    [zoe] = ask(f"POST {board}/players", json={"players": ["Zoë"]})["items"]
    for joining in [{"code": code}, {"code": code}, {"code": "wrong"}]:
        ask("POST /v1/join", json={**joining, "player": "Max"}, bearer=None)
    for player in ("Zoë", "Max"):  # First, because their jobs' answers follow from these.
        ask(f"POST {board}/inputs?player={player}")
    ask("GET /v1/jobs?board=class")
    ask(f"GET {board}/players")
    ask(f"GET {board}/players.csv")
    token = zoe["token"]
    own_input = ask("GET /v1/play/input", bearer=token)["race_input"]
    for answer in (1, 1, own_input.replace("<", "<part1 of ")):
        ask("POST /v1/play/claims?wait=60", json={"part": 1, "answer": answer}, bearer=token)
    wrong = ask(f"GET {board}/claims?player=Zoë&wait=60")["items"][-1]
    ask(f"POST {board}/claims/{wrong['id']}/pardon")
    ask("GET /v1/play?wait=60", bearer=token)
    ask(f"DELETE {board}/claims/{wrong['id']}/pardon")
    ask("GET /v1/jobs", bearer=token)
    ask(f"POST {board}/players/reset?player=Zoë")
    ask("GET /v1/play", bearer=token)
    ask("DELETE /v1/players?player=Max")
    ask(f"GET {board}/standings")


def events_and_webhooks(ask):
    ask("POST /v1/webhooks", json={"url": "not a URL"})
    new = {"url": "<receiver>", "types": ["job.succeeded"]}
    webhook = f"/v1/webhooks/{ask('POST /v1/webhooks', json=new)['id']}"
    ask("GET /v1/webhooks")
    ask("POST /v1/jobs?wait=60", content=EXAMPLE)
    [delivery] = ask(f"GET {webhook}/deliveries")["items"]
    ask(f"POST {webhook}/deliveries/{delivery['event_id']}/retry")
    ask(f"GET {webhook}/deliveries")
    ask(f"POST {webhook}/deliveries/retry")
    ask(f"POST {webhook}/rotate-secret", json={"overlap_seconds": 600})
    ask(f"POST {webhook}/test")
    ask(f"GET {webhook}/deliveries")
    ask(f"PATCH {webhook}", json={"enabled": False, "types": ["job.failed"]})
    ask(f"GET {webhook}")
    ask(f"DELETE {webhook}")
    ask(f"GET {webhook}")
    page = ask("GET /v1/events?limit=1")
    ask(f"GET /v1/events?limit=1&cursor={page['next_cursor']}")
    ask("GET /v1/events?type=job.failed&type=batch.finished&type=claim.judged")
    ask("GET /v1/events?cursor=x")
    ask("GET /v1/events?cursor=999999000000")


SCRIPT = [
    jobs,
    batches,
    operations_and_refusals,
    winnings,
    race,
    finding_and_deleting,
    periods_and_viewers,
    profiles,
    players,
    events_and_webhooks,
]
