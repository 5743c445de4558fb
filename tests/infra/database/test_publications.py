"""Databases with logical replication, as a warehouse or a managed service sets it up."""

from contextlib import closing
from uuid import uuid4

import psycopg
import pytest
from alembic import command

from camelcards.infra.database.database import Database
from camelcards.infra.settings import Settings
from camelcards_migrations import WrongSchema, alembic_config, migrate
from tests.support.samples import EXAMPLE

WITHOUT_A_REPLICA_IDENTITY = """
SELECT relname FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
    AND relreplident <> 'f' AND pg_get_replica_identity_index(oid) IS NULL
"""


def as_superuser(url, statement):
    with psycopg.connect(url) as connection:
        connection.execute(statement)


def test_every_table_has_a_replica_identity(postgres):
    with psycopg.connect(postgres.new_migrated_database()) as connection:
        assert connection.execute(WITHOUT_A_REPLICA_IDENTITY).fetchall() == []


@pytest.mark.parametrize("published", ["TABLE orders", "ALL TABLES"])
def test_a_plain_role_migrates_and_deletes_beside_a_publication(postgres, new_service, published):
    role = f"role_{uuid4().hex}"
    postgres.execute(f"CREATE ROLE {role} LOGIN")
    url = postgres.new_database(f"OWNER {role}")
    as_superuser(url, f"CREATE TABLE orders (id int); CREATE PUBLICATION feed FOR {published}")
    service = new_service(url.replace("postgres@", f"{role}@"))
    job = service.client.submit(EXAMPLE, wait=60)
    assert service.count("hands") == 5
    service.client.delete(job.id)
    assert service.count("hands") == 0


def test_a_publication_that_names_the_old_table_of_hands_is_kept_even_if_that_is_empty(postgres):
    with closing(Database(Settings(database_url=(url := postgres.new_database())))) as database:
        command.upgrade(alembic_config(database), "0012")
        as_superuser(url, "CREATE PUBLICATION feed FOR TABLE hands")
        with pytest.raises(WrongSchema, match="depend on it: publication feed"):
            migrate(database)
