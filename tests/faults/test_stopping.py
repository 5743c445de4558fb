import time

import pytest

from tests.support.faults import start_slow_jobs

CELERY_HEARTBEAT_SECONDS = 2


def test_a_worker_that_is_told_to_stop_does_not_wait_an_outage_out(fragile, postgres, hold):
    worker = fragile.start_worker(concurrency=1)
    jobs = start_slow_jobs(fragile, 1)
    name = fragile.settings["database_url"].rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    postgres.execute(
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
    )
    hold.unlink()

    assert worker.stop() == 0
    assert "is left for when the database is back" in worker.log
    postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    fragile.start_worker(concurrency=1)
    fragile.assert_all_scored(jobs)


@pytest.mark.parametrize("fault", ["kill", "freeze"])
@pytest.mark.usefixtures("monitoring_off_and_on")
def test_a_worker_finishes_its_job_and_stops_though_redis_is_gone(fragile, redis, hold, fault):
    worker = fragile.start_worker(concurrency=1)
    jobs = start_slow_jobs(fragile, 1)
    getattr(redis.process, fault)()
    time.sleep(CELERY_HEARTBEAT_SECONDS)
    hold.unlink()
    assert worker.stop() == 0
    fragile.assert_all_scored(jobs)
