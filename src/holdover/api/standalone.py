"""The editor's routes alone, for a machine or a container with no daemon and no database."""

import socket
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from holdover.agents.callers import Caller
from holdover.api import editor, exposure, guard, serving
from holdover.api.bodies import Bodies, Limits
from holdover.api.editor import Editing

LOOPBACK = "127.0.0.1"


class _Guard:
    """`names` are the domain names of a public server, and None for one that is not public."""

    def __init__(self, app: ASGIApp, names: Collection[str] | None) -> None:
        self._app, self._names = app, names

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        why = guard.refusal(scope) if self._names is None else _public_refusal(Headers(scope=scope), self._names)
        scope["caller"] = Caller()
        await (JSONResponse({"error": why}, 403) if why else self._app)(scope, receive, send)


def _public_refusal(headers: Headers, names: Collection[str]) -> str | None:
    """Any program may call, but no web page: it would send an Origin, or its own domain's name after rebinding it."""
    if "origin" in headers:
        return "requests from web pages are refused"
    if not exposure.is_known_host(headers, tuple(names)):
        return "the Host header is a domain name that was not given with --allow-host"
    return None


def run(editing: Editing, listening: socket.socket, limits: Limits, names: Collection[str] | None) -> None:
    app = serving.bare_app("Holdover's session editor")
    app.state.editing = editing
    app.add_middleware(Bodies, limits=lambda: limits)
    app.add_middleware(_Guard, names=names)
    app.include_router(editor.router, responses=serving.REFUSALS)
    app.add_api_route("/health", editor.health)
    serving.serve(app, listening)
