"""The HTTP application."""

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, RedirectResponse
from sqlalchemy.exc import OperationalError
from starlette.types import ASGIApp

from holdover.api import checkpoints, editor, health, memory, serving, team
from holdover.api.bodies import Bodies
from holdover.api.context import ApiContext
from holdover.api.guard import PAGES, Guard
from holdover.compat.agent_protocol import routes
from holdover.compat.claude_mem import hook_routes as worker_sessions
from holdover.compat.claude_mem import read_routes, worker_routes
from holdover.compat.signet import (
    file_routes,
    hook_routes,
    ontology_routes,
    session_routes,
    summary_routes,
    synthesis_routes,
)

# `sessions` is last, since its keys match any path beneath it.
ROUTERS = (
    health,
    checkpoints,
    memory,
    routes,
    editor,
    team,
    hook_routes,
    synthesis_routes,
    file_routes,
    summary_routes,
    ontology_routes,
    worker_sessions,
    read_routes,
    worker_routes,
    session_routes,
)


def make_app(api: ApiContext, viewer: ASGIApp) -> FastAPI:
    app = serving.bare_app("Holdover")
    app.state.api, app.state.editing = api, api.editing
    app.add_middleware(Bodies, limits=api.rules)
    app.add_middleware(Guard, api=api)
    for module in ROUTERS:
        app.include_router(module.router, responses=serving.REFUSALS)
    app.router.add_route("/mcp", api.mcp, include_in_schema=False)  # type: ignore[arg-type]
    app.router.add_route(PAGES + "/{page:path}", viewer, include_in_schema=False)  # type: ignore[arg-type]
    for path in ("/", PAGES):
        app.router.add_route(path, lambda _: RedirectResponse(f"{PAGES}/"), include_in_schema=False)

    @app.exception_handler(OperationalError)
    async def unavailable(_: Request, error: OperationalError) -> JSONResponse:
        return JSONResponse({"error": api.told_of(error)}, 503, {"Retry-After": "5"})

    return app
