"""The HTTP application."""

import socket

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from holdover import __version__
from holdover.api import checkpoints, health, memory, protocol
from holdover.api.backend import Backend
from holdover.api.bodies import Bodies
from holdover.api.claude_mem import reading, worker
from holdover.api.claude_mem import sessions as worker_sessions
from holdover.api.guard import Guard
from holdover.api.signet import hooks, ontology, sessions, summaries, synthesis
from holdover.errors import ConflictError, ForbiddenError, HoldoverError, NotFoundError, TooLargeError
from holdover.store.database import cause

# `sessions` is last, since its keys match any path beneath it.
ROUTERS = (
    health,
    checkpoints,
    memory,
    protocol,
    hooks,
    synthesis,
    summaries,
    ontology,
    worker_sessions,
    reading,
    worker,
    sessions,
)
_STATUS = {ForbiddenError: 403, NotFoundError: 404, ConflictError: 409, TooLargeError: 413}


class Refusal(BaseModel):
    error: str


def make_app(backend: Backend) -> FastAPI:
    # The documentation pages would load scripts from a CDN, and telemetry could be turned on by the environment.
    app = FastAPI(
        title="Holdover",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.backend = backend
    app.add_middleware(Bodies, rules=backend.rules)
    app.add_middleware(Guard, backend=backend)
    for module in ROUTERS:
        app.include_router(module.router, responses={"4XX": {"model": Refusal}})
    app.router.add_route("/mcp", backend.mcp, include_in_schema=False)  # type: ignore[arg-type]

    @app.exception_handler(HoldoverError)
    async def bad_input(_: Request, error: HoldoverError) -> JSONResponse:
        return JSONResponse({"error": str(error)}, _STATUS.get(type(error), 400))

    @app.exception_handler(OperationalError)
    async def unavailable(_: Request, error: OperationalError) -> JSONResponse:
        return JSONResponse({"error": f"the database failed: {cause(error)}"}, 503, {"Retry-After": "5"})

    @app.exception_handler(RequestValidationError)
    async def bad_request(_: Request, error: RequestValidationError) -> JSONResponse:
        problems = (f"{'.'.join(map(str, each['loc'][1:])) or 'body'}: {each['msg']}" for each in error.errors())
        return JSONResponse({"error": "; ".join(problems)}, 400)

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> JSONResponse:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    return app


def run(backend: Backend, listening: socket.socket) -> None:
    config = uvicorn.Config(
        make_app(backend), log_config=None, access_log=False, lifespan="off", ws="none", proxy_headers=False
    )
    uvicorn.Server(config).run([listening])
