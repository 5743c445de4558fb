"""The life of a job. The database owns it; a message only wakes a worker.

`submitting` commits a job and then publishes its id. `running` claims it under a lease and
commits its results if the lease is still its own. `sweeping` mends whatever was lost in between.
"""
