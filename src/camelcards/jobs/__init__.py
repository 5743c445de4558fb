"""Read, export and delete stored jobs and batches. `camelcards.queue` changes their status."""
