"""Makes the HTTP application."""

from collections.abc import Sequence

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import JSONResponse, RedirectResponse
from sqlalchemy.exc import OperationalError
from starlette.types import ASGIApp

from holdover.api import checkpoints, editor, health, memory, serving, team
from holdover.api.bodies import JsonBodyMiddleware
from holdover.api.context import ApiContext
from holdover.api.guard import Guard
from holdover.api.serving import PAGES

OWN_ROUTERS = (health.router, checkpoints.router, memory.router, editor.router, team.router)
"""Holdover's own routes. The daemon adds those of the dialects."""


def make_app(api: ApiContext, routers: Sequence[APIRouter], viewer: ASGIApp) -> FastAPI:
    """Return the application: the given routes, MCP and the viewer, behind the guard."""
    app = serving.bare_app("Holdover")
    app.state.api, app.state.editing = api, api.editing
    app.add_middleware(JsonBodyMiddleware, limits=api.rules)
    app.add_middleware(Guard, api=api)
    for router in routers:
        app.include_router(router, responses=serving.REFUSALS)
    app.router.add_route("/mcp", api.mcp, include_in_schema=False)  # type: ignore[arg-type]
    app.router.add_route(PAGES + "/{page:path}", viewer, include_in_schema=False)  # type: ignore[arg-type]
    for path in ("/", PAGES):
        app.router.add_route(path, lambda _: RedirectResponse(f"{PAGES}/"), include_in_schema=False)

    @app.exception_handler(OperationalError)
    async def unavailable(_: Request, error: OperationalError) -> JSONResponse:
        return JSONResponse({"error": api.told_of(error)}, 503, {"Retry-After": "5"})

    return app
