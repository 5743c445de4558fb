"""A project's usage and limits."""

from pydantic import BaseModel, Field


class Usage(BaseModel):
    jobs: int
    unfinished: int = Field(description="Jobs that are queued or running.")
    hands: int = Field(description="The hands of the jobs that succeeded.")
    stored_bytes: int = Field(description="The sum of the sizes of the stored inputs.")


class Limits(BaseModel):
    """The limits in force: the project's own, or else the service's defaults. Null means none."""

    max_backlog: int
    max_stored_bytes: int | None
    retention_days: float | None


class Project(BaseModel):
    name: str
    usage: Usage
    limits: Limits
