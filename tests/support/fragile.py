"""The `camelcards` command, made to fail at an exact moment.

Files in the current folder control it, so the product needs no switches for tests:

- While `hold` exists, a job with the hand `22222` waits once it is leased, before it is scored.
- While `poison` exists, a job with the hand `33333` kills the process that scores it.
- A job with the hand `44444` raises an error that quotes its input.
- While `die-before-publish` exists, the process is killed when it has a message to send.
- A process that finds `freeze-before-commit` removes it and freezes, when it is about to commit new
  jobs or results.
"""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

SLOW_HAND = "22222 1\n"
POISON_HAND = "33333 1\n"
RAISING_HAND = "44444 1\n"


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def main():
    from camelcards.infra import runtime
    from camelcards.infra.messaging.broker import Broker
    from camelcards.service import score
    from camelcards_cli.main import app

    parse_input, publish = score.parse_input, Broker.wake_workers

    def fragile_parse_input(content):
        if POISON_HAND.encode() in content and Path("poison").exists():
            die()
        if RAISING_HAND.encode() in content:
            raise ValueError(content)
        while SLOW_HAND.encode() in content and Path("hold").exists():
            time.sleep(0.02)
        return parse_input(content)

    def fragile_publish(broker, count):
        if Path("die-before-publish").exists():
            die()
        publish(broker, count)

    def fragile_add_to_usage(connection, usage):
        add_to_usage(connection, usage)
        with suppress(FileNotFoundError):
            if usage:
                Path("freeze-before-commit").unlink()
                # A signal to the whole process would let this thread run on for a moment.
                signal.raise_signal(signal.SIGSTOP)

    add_to_usage, runtime.add_to_usage = runtime.add_to_usage, fragile_add_to_usage
    score.parse_input, Broker.wake_workers = fragile_parse_input, fragile_publish
    app()


if __name__ == "__main__":
    main()
