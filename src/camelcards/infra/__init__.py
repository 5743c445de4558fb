"""Plumbing that knows nothing of the game: the database, Redis, settings, logs and tracing."""
