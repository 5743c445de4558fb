from fastapi import APIRouter, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import JSONResponse

from camelcards_api.access.auth import Anyone
from camelcards_api.access.site import site_of

router = APIRouter()


@router.get("/openapi.json")
async def openapi_document(caller: Anyone) -> Response:
    return JSONResponse(caller.request.app.openapi())


@router.get("/docs")
async def docs_page(caller: Anyone) -> Response:
    document = f"{site_of(caller.request).root}/openapi.json"
    page = get_swagger_ui_html(openapi_url=document, title="camelcards - Swagger UI")
    # Swagger UI comes from a CDN and starts from an inline script.
    page.headers["Content-Security-Policy"] = "frame-ancestors 'none'"
    return page
