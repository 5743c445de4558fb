"""The life of a job. The database owns it; a message only wakes a worker.

`submit` commits a job and then publishes its id. A worker takes a lease on it, and calls `finish`
if the lease is still its own. `sweep` mends whatever was lost in between.
"""
