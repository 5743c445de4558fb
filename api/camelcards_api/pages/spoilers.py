"""A job that was sent to be checked keeps its answers out of sight until its owner asks."""

from camelcards.schemas.jobs import Job

NO_SPOILERS = {"spoilers": "hidden"}


def is_unspoiled(job: Job) -> bool:
    return NO_SPOILERS.items() <= job.metadata.items()
