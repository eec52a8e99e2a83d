"""The API's description of itself."""

from typing import Any

from fastapi import Request

from housecall.server.access import Viewer
from housecall.server.routes.shapes import new_router

router = new_router("description")


@router.get("/openapi.json")
def get_openapi(request: Request, _: Viewer) -> dict[str, Any]:
    described: dict[str, Any] = request.app.openapi()
    described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return described
