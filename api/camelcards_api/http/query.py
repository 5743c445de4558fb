"""Refuse a query parameter that would be ignored, so that a typo cannot change what is done."""

from collections.abc import Iterable
from typing import get_args, get_origin

from fastapi import Depends, Request
from fastapi.routing import APIRoute

from camelcards.errors import BadRequest
from camelcards.schemas.metadata import is_metadata


def refuse_repeated(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise BadRequest(f"{name[:80]}: should be given once")
        seen.add(name)


async def _check_query(request: Request) -> None:
    if not (names := [name for name, _ in request.query_params.multi_items()]):
        return
    route: APIRoute = request.scope["route"]
    types = {each.alias: each.field_info.annotation for each in route.dependant.query_params}
    # Filters and metadata are read by hand, and are declared only for the OpenAPI document.
    extra = {each["name"] for each in (route.openapi_extra or {}).get("parameters", ())}
    for name in names:
        if name == "metadata" or not (
            name in types or ("metadata" if is_metadata(name) else name) in extra
        ):
            raise BadRequest(f"{name[:80]}: is not a parameter of this route")
    refuse_repeated(name for name in names if not _is_list(types.get(name)))


def _is_list(annotation: object) -> bool:
    return any(get_origin(each) in (list, tuple) for each in (annotation, *get_args(annotation)))


CHECK_QUERY = Depends(_check_query)
