"""Jobs and batches. The database owns a job; a message only wakes a worker.

Every change of a job's status is in `states.py` and `leases.py`.
"""
