"""The pages, rendered from the same functions as the API. Scripts only improve plain forms."""

from fastapi import APIRouter

from camelcards_api.pages import batch, board, check, home, job

router = APIRouter(include_in_schema=False)
for page in (home, job, check, batch, board):
    router.include_router(page.router)
