"""Redis, which only wakes processes: Celery's broker, and notifications for waiting requests."""
