"""Use cases that span jobs, boards and events.

Locks are taken in this order: jobs by key, boards by key, batches, projects' clocks, their
feeds, counters.
"""
