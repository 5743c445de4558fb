"""Steps that the fault tests share."""

from tests.support.fragile import SLOW_HAND
from tests.support.processes import eventually
from tests.support.samples import random_input


def healthy_inputs(count):
    return [random_input(seed) for seed in range(count)]


def start_slow_jobs(stack, count):
    """Submit jobs that will be held, and wait until each has a worker."""
    jobs = stack.submit_all(SLOW_HAND + content for content in healthy_inputs(count))
    eventually(lambda: all(stack.client.job(job_id).status == "running" for job_id in jobs))
    return jobs


def attempts(stack, jobs):
    return [stack.client.job(job_id).attempts for job_id in jobs]
