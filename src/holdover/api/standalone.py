"""Serves the editor's routes alone, for a machine or a container with no daemon and no database."""

from collections.abc import Collection

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from holdover.access.callers import Caller
from holdover.api import editor, exposure, guard, serving
from holdover.api.bodies import JsonBodyMiddleware, Limits
from holdover.api.editor import EditorContext
from holdover.api.peers import Peer

LOOPBACK = "127.0.0.1"


class _Guard:
    """Middleware that admits requests without tokens.

    `names` are the domain names of a public server, and None for one that is not public.
    """

    def __init__(self, app: ASGIApp, names: Collection[str] | None, trust_local_users: bool) -> None:
        self._app, self._names, self._trust_local_users = app, names, trust_local_users

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._names is None:
            why = guard.loopback_refusal(scope) or await self._user_refusal(scope)
        else:
            why = _public_refusal(Headers(scope=scope), self._names)
        scope["caller"] = Caller()
        await (JSONResponse({"error": why}, 403) if why else self._app)(scope, receive, send)

    async def _user_refusal(self, scope: Scope) -> str | None:
        """Refuse a caller who may be another user. With no database, there are no tokens to ask for."""
        peer = await guard.peer_of(scope)
        if peer is Peer.OTHER_USER:
            return guard.OTHER_USER
        if peer is Peer.SAME_USER or self._trust_local_users or scope["path"] in guard.HEALTH_ROUTES:
            return None
        return (
            "the system does not confirm that the caller is this server's own user. Call the daemon's /v1 routes with a"
            f" token, or {guard.TRUST_REMEDY}"
        )


def _public_refusal(headers: Headers, names: Collection[str]) -> str | None:
    """Refuse a web page, though any program may call.

    A page would send an Origin, or its own domain's name after rebinding it.
    """
    if "origin" in headers:
        return "requests from web pages are refused"
    if not exposure.is_known_host(headers, tuple(names)):
        return "the Host header is a domain name that was not given with --allow-host"
    return None


def make_app(
    editing: EditorContext, limits: Limits, names: Collection[str] | None, *, trust_local_users: bool
) -> FastAPI:
    app = serving.bare_app("Holdover's session editor")
    app.state.editing = editing
    app.add_middleware(JsonBodyMiddleware, limits=lambda: limits)
    app.add_middleware(_Guard, names=names, trust_local_users=trust_local_users)
    app.include_router(editor.router, responses=serving.REFUSALS)
    app.add_api_route("/health", editor.health)
    return app
