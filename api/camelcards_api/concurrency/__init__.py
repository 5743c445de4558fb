"""How one process serves many requests at once: batching, limits, long polls and caches."""
