"""The Celery worker: its configuration, its tasks and their work, and the two ways to run it."""
