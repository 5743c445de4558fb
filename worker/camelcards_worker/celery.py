"""What `celery -A camelcards_worker` finds: an app for Celery's tools, which runs no tasks."""

import sys

from celery import signals

from camelcards.infra.messaging.broker import CONSUMER_OPTIONS, create_celery
from camelcards.infra.settings import BadSetting, Settings

try:
    settings = Settings.from_environment()
except BadSetting as error:
    sys.exit(str(error))
if settings.broker_url is None:
    sys.exit("Celery's tools need CAMELCARDS_BROKER_URL. They cannot see the embedded worker.")

app = create_celery(settings, CONSUMER_OPTIONS)


@signals.celeryd_init.connect
def refuse_to_be_a_worker(**_: object) -> None:
    # Having no tasks, it would take the real workers' messages and discard them.
    sys.exit("Start a worker with `camelcards worker`.")
