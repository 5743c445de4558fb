"""The client's method for its project."""

from camelcards.client._base import BaseClient
from camelcards.schemas.projects import Project


class ProjectMethods(BaseClient):
    def project(self) -> Project:
        """The name, usage and limits of the project that the key belongs to."""
        return self._transport.fetch(Project, "GET", "/v1/project")
