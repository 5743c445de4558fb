"""How much a hanging receiver slows scoring, and deliveries to a healthy receiver."""

import time
from statistics import median

from benchmarks import inputs
from benchmarks.common import MODES, compare, report
from benchmarks.throughput import score_in_batches, warmed_up
from tests.support.receiver import LOOPBACK, Receiver, hang
from tests.support.stack import Stack

_ROUNDS = 6
_JOBS = 1000


def measure() -> None:
    for mode, new_stack in MODES.items():
        with new_stack() as stack:
            stack.settings["webhook_allowed_networks"] = LOOPBACK
            warmed_up(stack)
            # The order alternates, so that drift in the machine's speed affects both cases equally.
            rounds = [
                {hangs: _rates(stack, hangs) for hangs in (bool(turn % 2), not turn % 2)}
                for turn in range(_ROUNDS)
            ]
        for what in ("jobs", "deliveries"):
            alone, beside = (
                median(each[hangs][what] for each in rounds) for hangs in (False, True)
            )
            report(f"{mode}, one healthy receiver", f"{alone:.1f} {what}/s")
            report(f"{mode}, beside one that hangs", f"{beside:.1f} {what}/s")
            compare("the share that is kept", beside / alone, at_least=0.9)


def _rates(stack: Stack, one_hangs: bool) -> dict[str, float]:
    """From the first request to the last job's end, and to the healthy receiver's last event."""
    texts = inputs.realistic(_JOBS)
    with Receiver() as healthy, Receiver(hang) as hanging:
        receivers = [hanging, healthy] if one_hangs else [healthy]
        webhooks = [each.subscribe(stack.client, types=["job.succeeded"]) for each in receivers]
        began = time.perf_counter()
        score_in_batches(stack, texts)
        scored = time.perf_counter()
        healthy.wait_for(_JOBS)
        delivered = time.perf_counter()
        assert bool(hanging.events) == one_hangs
        for webhook in webhooks:
            stack.client.delete_webhook(webhook.id)
    return {"jobs": _JOBS / (scored - began), "deliveries": _JOBS / (delivered - began)}
