from contextlib import closing
from uuid import uuid4

from alembic import command
from sqlalchemy import select

from camelcards.infra.clock import now
from camelcards.infra.database.database import Database
from camelcards.infra.database.rows import folded
from camelcards.infra.database.tables import jobs
from camelcards.infra.settings import Settings
from camelcards.jobs.queries import JOBS, job_rows
from camelcards_migrations import alembic_config, migrate
from tests.boards.test_period_migration import add


def test_stored_jobs_get_the_search_names_that_new_ones_would(database_url):
    with closing(Database(Settings(database_url=database_url))) as database:
        command.upgrade(alembic_config(database), "0009")
        with database.writing() as connection:
            for name in ("Zoë  Søren\u2019s Straße", None):
                job = {"id": uuid4(), "message_id": uuid4(), "status": "queued", "input_size": 1}
                job |= {"attempts": 0, "attempts_left": 1, "created_at": now()}
                job |= {"name": name, "folded_name": name and folded(name)}
                add(connection, jobs, **job, published_at=now())
        migrate(database)
        with database.reading() as connection:
            named, nameless = job_rows(connection, JOBS.order_by(jobs.c.key))
            stored = connection.scalars(select(jobs.c.search_name).order_by(jobs.c.key)).all()
    assert stored == ["zoe soren's strasse", f"input {nameless.id.hex[:6]}"]
    assert stored == [named.search_name, nameless.search_name]
