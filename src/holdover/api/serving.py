"""Holds what the daemon's application and the editor's own have in common: how they refuse, and how they run."""

import socket
import ssl
from collections.abc import Sequence
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from holdover import __version__
from holdover.editor.errors import DamagedError, UnsupportedError
from holdover.errors import ConflictError, ForbiddenError, HoldoverError, NotFoundError, TooLargeError

PAGES = "/ui"
"""The viewer's paths begin so."""

_PROXIED_IDLE_SECONDS = 130
_STATUS = {
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    UnsupportedError: 501,
    DamagedError: 503,
}


class Refusal(BaseModel):
    """The body of every error."""

    error: str


REFUSALS: dict[int | str, dict[str, Any]] = {"4XX": {"model": Refusal}}


def bare_app(title: str) -> FastAPI:
    """Return an application with no routes, which turns Holdover's errors into refusals."""
    # The documentation pages would load scripts from a CDN, and telemetry could be turned on by the environment.
    app = FastAPI(
        title=title,
        version=__version__,
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )

    async def refused(_: Request, error: Exception) -> JSONResponse:
        status, why = explained(error)
        return JSONResponse({"error": why}, status, error.headers if isinstance(error, HTTPException) else None)

    for kind in (HoldoverError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, refused)
    return app


def explained(error: Exception) -> tuple[int, str]:
    """Return a refusal's status and its reason."""
    if isinstance(error, RequestValidationError):
        problems = (f"{'.'.join(map(str, each['loc'][1:])) or 'body'}: {each['msg']}" for each in error.errors())
        return 400, "; ".join(problems)
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    status = next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 400)
    return status, str(error).encode(errors="replace").decode()


def configured(app: ASGIApp, proxies: Sequence[str] = (), tls: ssl.SSLContext | None = None) -> uvicorn.Config:
    """Return uvicorn's configuration. `proxies` are believed when they say who called, and whether over TLS."""
    # On a socket for both kinds of address, an IPv4 peer has an IPv6 one.
    mapped = [_as_ipv6(proxy) for proxy in proxies if ":" not in proxy]
    return uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        interface="asgi3",
        proxy_headers=bool(proxies),
        forwarded_allow_ips=[*proxies, *mapped],
        ssl_context_factory=(lambda *_: tls) if tls else None,
        # Longer than a proxy keeps an idle connection, or it would send a request down one that is being closed.
        timeout_keep_alive=_PROXIED_IDLE_SECONDS if proxies else 5,
    )


def _as_ipv6(network: str) -> str:
    address, _, bits = network.partition("/")
    return f"::ffff:{address}/{96 + int(bits or 32)}"


def serve(app: FastAPI, listening: socket.socket) -> None:
    uvicorn.Server(configured(app)).run([listening])
