"""Keep Celery's monitoring from showing passwords, and from holding up a worker's exit."""

from typing import Any

from celery.app.utils import filter_hidden_settings
from celery.events import EventDispatcher
from celery.worker.control import inspect_command
from kombu.utils.url import maybe_sanitize_url


class NoRetryEventDispatcher(EventDispatcher):
    """Celery retries a heartbeat for ever, so a worker could not stop while Redis is gone."""

    def send(self, *args: Any, **options: Any) -> Any:
        options["retry"] = False
        return super().send(*args, **options)


@inspect_command()
def stats(state: Any, **_: object) -> dict[str, Any]:
    """Replace Celery's command, which shows the passwords of sentinels and of a socket's URL."""
    reply: dict[str, Any] = state.consumer.controller.stats()
    broker = reply["broker"]
    broker["hostname"] = maybe_sanitize_url(broker["hostname"])
    broker["transport_options"] = filter_hidden_settings(broker["transport_options"])
    return reply
