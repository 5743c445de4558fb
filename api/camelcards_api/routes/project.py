from anyio import to_thread
from fastapi import APIRouter, Request

from camelcards.schemas.projects import Project
from camelcards.service import projects
from camelcards_api.access.auth import Reader
from camelcards_api.http.openapi import problems
from camelcards_api.state import app_state

router = APIRouter(prefix="/v1/project", tags=["Project"])


@router.get("", responses=problems())
async def get_project(request: Request, caller: Reader) -> Project:
    """The caller's own project: what it has stored and queued, and how much it may."""
    return await to_thread.run_sync(
        projects.get_project, app_state(request).runtime, caller.project
    )
