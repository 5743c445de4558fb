from contextlib import closing
from datetime import timedelta
from uuid import uuid4

from alembic import command
from sqlalchemy import insert, select

from camelcards.infra.clock import now
from camelcards.infra.database.database import Database
from camelcards.infra.database.tables import api_keys, projects, webhooks
from camelcards.infra.settings import Settings
from camelcards_migrations import alembic_config, migrate

REVOKED, IN_FORCE = uuid4(), uuid4()
# By name: the project, the keys that made it and set its URL, its age in days, and if it stays.
WEBHOOKS = {
    "made": (2, REVOKED, None, 0, False),
    "moved": (2, IN_FORCE, REVOKED, 0, False),
    "of a key in force": (2, IN_FORCE, None, 0, True),
    "older than every key in force": (2, None, None, 2, False),
    "perhaps of a key in force": (2, None, None, 0, True),
    "perhaps of a key in the settings": (1, None, None, 2, True),
}


def test_the_upgrade_disables_the_webhooks_of_keys_that_were_revoked_before(database_url, caplog):
    with closing(Database(Settings(database_url=database_url))) as database:
        command.upgrade(alembic_config(database), "0020")
        with database.writing() as connection:
            connection.execute(insert(projects).values(key=2, name="shop"))
            for key_id, days, revoked_at in ((REVOKED, 3, now()), (IN_FORCE, 1, None)):
                key = {"id": key_id, "key_hash": key_id.hex, "project_key": 2, "scopes": ["manage"]}
                times = {"created_at": now() - timedelta(days), "revoked_at": revoked_at}
                connection.execute(insert(api_keys).values(key | times))
            for name, (project, maker, mover, days, _) in WEBHOOKS.items():
                row = {"id": uuid4(), "url": name, "enabled": True, "secret": ""}
                row |= {"project_key": project, "created_by": maker, "url_changed_by": mover}
                connection.execute(
                    insert(webhooks).values(**row, created_at=now() - timedelta(days))
                )
        migrate(database)
        with database.reading() as connection:
            enabled = dict(connection.execute(select(webhooks.c.url, webhooks.c.enabled)).all())
    assert enabled == {name: stays for name, (*_, stays) in WEBHOOKS.items()}
    assert caplog.text.count("Disabled the webhook") == 3
