"""The Celery worker: its configuration, its one task, and the two ways to run it."""
