"""The job queue. The database owns every job, and a Celery message only says "there may be work".

Read the files in the order of a job's life:

- `enqueue.py` stores a job and wakes a worker.
- `leases.py` gives that worker the next jobs, and `fair_share.py` decides whose they are.
- `heartbeat.py` keeps the lease alive while the jobs are scored.
- `finish.py` stores what became of them, and announces it.
- `recovery.py` brings back the jobs of a dead worker, and makes up for lost messages.

One rule keeps a frozen process from stalling the rest: a row that others need, such as a project's
clock, feed or usage, is never locked while the database waits for the client. Such a row is written
by a statement that commits by itself, or by one that is sent together with the COMMIT.
"""
