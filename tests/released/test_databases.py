import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from sqlalchemy import make_url

from camelcards.queue.statistics import read_statistics
from tests.released.breaks import RENAMED_TABLES
from tests.released.databases import IDEMPOTENCY_KEY, reply_to
from tests.released.recording import API_KEY
from tests.support.in_process import invoke_command
from tests.support.samples import EXAMPLE, EXAMPLE_ANSWERS
from tests.support.servers import find_program

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/sqlite.db"))


def restore(release, database_url):
    """Returns what was recorded with the database."""
    url = make_url(database_url)
    if url.drivername == "sqlite":
        shutil.copy(release / "sqlite.db", url.database)
    else:
        program = find_program("pg_restore", debian_package="postgresql")
        subprocess.run([program, "--dbname", database_url, release / "postgresql.dump"], check=True)
    return json.loads((release / f"{url.drivername}.json").read_text())


def without_new_fields(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: without_new_fields(now[name], then[name]) for name in now.keys() & then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_fields, now, then))
    return now


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
@pytest.mark.slow
def test_a_released_database_opens_whole_and_carries_on(release, database_url, new_stack):
    record = restore(release, database_url)
    assert_whole(release, record, new_stack(database_url, lease_seconds=2, api_keys=API_KEY))


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
@pytest.mark.slow
def test_a_released_database_is_copied_whole_to_postgresql(release, postgres, new_stack, tmp_path):
    source, target = tmp_path / "camelcards.db", postgres.new_database()
    record = restore(release, f"sqlite:///{source}")
    done = invoke_command("copy", "--to", target, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert list(tmp_path.iterdir()) == [source]
    assert source.read_bytes() == (release / "sqlite.db").read_bytes()
    assert_whole(release, record, new_stack(target, lease_seconds=2, api_keys=API_KEY))


def assert_whole(release, record, stack):
    """Check that the service gives the recorded replies, and carries on with old and new work."""
    rows = {RENAMED_TABLES.get(table, table): n for table, n in record["row_counts"].items()}
    rows.pop(None, None)
    # The counters of requests have left this table, and the others must still be there.
    assert 0 < stack.count("counters") <= rows.pop("counters")
    assert {table: stack.count(table) for table in rows} == rows
    with stack.database.reading() as connection:
        counts = Counter(read_statistics(connection).jobs_by_status)
    assert counts == Counter(status for [status] in stack.sql("SELECT status FROM jobs"))

    stack.start_api()
    for path, then in record["replies"].items():
        assert without_new_fields(reply_to(stack.http, path), then) == then, path

    client = stack.client
    assert client.job(record["queued_job"], wait=60).answers.model_dump() == EXAMPLE_ANSWERS
    if release.name != "1.0.0":  # The changelog says why its idempotency keys are not recognised.
        repeated = client.submit(EXAMPLE, name="example.txt", idempotency_key=IDEMPOTENCY_KEY)
        assert str(repeated.id) == record["job_with_key"]
    verdict = client.claim("race", "blue", part=2, answer=2)
    assert (verdict.stars, verdict.wrong_left) == (1, 8)
    client.enter("winnings", "青", "AAAAA 7000", wait=60)
    assert [row.score for row in client.standings("winnings")] == [7000, 6440]
    for secret, path in (("stored_key", "/v1/jobs"), ("player_token", "/v1/play")):
        if secret in record:
            bearer = {"Authorization": f"Bearer {record[secret]}"}
            assert stack.http.get(path, headers=bearer).status_code == 200
