"""The OpenAPI document, and Swagger UI for browsing it."""

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import JSONResponse

from camelcards_api.access.auth import Anyone
from camelcards_api.state import app_state

router = APIRouter()


@router.get("/openapi.json")
async def openapi_document(request: Request, _: Anyone) -> Response:
    return JSONResponse(request.app.openapi())


@router.get("/docs")
async def docs_page(request: Request, _: Anyone) -> Response:
    document = f"{app_state(request).site.root}/openapi.json"
    page = get_swagger_ui_html(openapi_url=document, title="camelcards - Swagger UI")
    # Swagger UI comes from a CDN and starts from an inline script.
    page.headers["Content-Security-Policy"] = "frame-ancestors 'none'"
    return page
