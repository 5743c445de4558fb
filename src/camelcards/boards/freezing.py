"""From `freezes_at` until it is thawed, only `manage` sees a race move."""

from datetime import datetime

from sqlalchemy import Connection, select

from camelcards.clock import now
from camelcards.storage.tables import boards


def frozen_races(connection: Connection, project_key: int) -> dict[str, datetime]:
    """By slug, since when."""
    query = select(boards.c.slug, boards.c.freezes_at).filter_by(project_key=project_key)
    return dict(connection.execute(query.where(boards.c.freezes_at <= now())).all())
