from fastapi import APIRouter, Request

from camelcards.schemas.projects import Project
from camelcards.service import projects
from camelcards_api.access.auth import Reader
from camelcards_api.requests.parameters import KnownParameters
from camelcards_api.state import app_state

router = APIRouter(prefix="/v1/project", tags=["Project"], dependencies=[KnownParameters])


@router.get("")
async def get_project(request: Request, caller: Reader) -> Project:
    """The caller's own project: what it has stored and queued, and how much it may."""
    return await app_state(request).run(projects.get_project, caller.project)
