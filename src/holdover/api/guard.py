"""Who may call over TCP: no web page, no other machine or (on Linux) user without a token, and nobody too often."""

import logging
import os
import socket
import struct
import sys
from ipaddress import ip_address
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from holdover.agents import tokens
from holdover.agents.callers import Caller
from holdover.agents.rates import Rates
from holdover.api.backend import Backend
from holdover.api.exposure import Exposure, is_forwarded, is_same_origin
from holdover.events import now
from holdover.store.database import cause

log = logging.getLogger(__name__)

PAGES = "/ui"
"""The viewer's paths begin so."""

_End = tuple[str, int]
_SOCK_DIAG, _BY_FAMILY, _ESTABLISHED = 4, 20, 1
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_OPEN = ("/health", "/ready", "/api/health", "/api/readiness", "/api/version", "/v1/health")
_HOOKS = (
    *("/api/hooks/", "/api/context/inject", "/api/processing", "/sessions/"),
    *(f"/api/sessions/{name}" for name in ("init", "observations", "summarize", "complete", "session-end")),
)
_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))


class Guard:
    """Leaves the caller in the scope, for routes and tools to check their permissions on."""

    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app, self._backend, self._rates = app, backend, Rates()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            refused = await self._admit(scope)
        except SQLAlchemyError as error:
            log.error("a token could not be checked: %s", cause(error))
            refused = JSONResponse({"error": "the database does not answer; try again"}, 503, {"Retry-After": "5"})
        await (refused or self._app)(scope, receive, send)

    async def _admit(self, scope: Scope) -> JSONResponse | None:
        rules, shown = self._backend.rules(), Headers(scope=scope).get("authorization", "")
        is_open, is_page = self._is_open(scope), scope["path"] in ("/", PAGES) or scope["path"].startswith(f"{PAGES}/")
        if exposure := self._backend.exposure:
            # A page is refused before it can ask for a token.
            why = _team_refusal(scope, exposure, has_secret=bool(shown) or is_page)
        else:
            why = refusal(scope, has_token=bool(shown))
        if why:
            return JSONResponse({"error": why}, 403)
        caller: Caller | None = None if (rules.require_token or exposure) and not is_open else Caller()
        if shown:
            caller = await run_in_threadpool(self._bearer, shown)
        elif is_page:
            # With no caller, the viewer shows nothing but how to sign in.
            caller = scope["caller"] = await run_in_threadpool(self._signed_in, scope) or caller
            if caller is None or scope["path"].startswith(f"{PAGES}/static/"):
                return None
        if caller is None:
            why = "the token is not known, or has been revoked" if shown else "a token is needed: see `holdover token`"
            return JSONResponse({"error": why}, 401, {"WWW-Authenticate": "Bearer"})
        scope["caller"] = caller
        if is_open or (not caller.token and scope["path"].startswith(_HOOKS)):
            return None
        if wait := self._rates.wait(caller.token, rules.token_rate if caller.token else rules.local_rate, now()):
            return JSONResponse({"error": "too many requests"}, 429, {"Retry-After": str(wait)})
        return None

    def _is_open(self, scope: Scope) -> bool:
        if scope["path"] == "/metrics" and (exposure := self._backend.exposure):
            return exposure.open_metrics and not is_forwarded(Headers(scope=scope))
        return scope["path"] in _OPEN

    def _bearer(self, shown: str) -> Caller | None:
        scheme, _, secret = shown.partition(" ")
        with self._backend.database.read() as connection:
            return tokens.bearer(connection, secret.strip()) if scheme.lower() == "bearer" else None

    def _signed_in(self, scope: Scope) -> Caller | None:
        if not (shown := Request(scope).cookies.get(cookie_name(scope))):
            return None
        with self._backend.database.read() as connection:
            return tokens.holder(connection, shown)


def cookie_name(scope: Scope) -> str:
    """Daemons of two homes share a host, and so its cookies. The port is the browser's, which a proxy's is not."""
    port = Headers(scope=scope).get("host", "").rpartition(":")[2]
    return f"holdover-{port}" if port.isascii() and port.isdigit() else "holdover"


def _team_refusal(scope: Scope, exposure: Exposure, *, has_secret: bool) -> str | None:
    headers = Headers(scope=scope)
    if "origin" in headers and not is_same_origin(scope):
        return "requests from other origins are refused. A proxy must pass the Host header on unchanged"
    return exposure.host_refusal(headers) or (exposure.transport_refusal(scope) if has_secret else None)


def refusal(scope: Scope, *, has_token: bool = False) -> str | None:
    """On loopback."""
    headers, (address, port) = Headers(scope=scope), scope["server"]
    ours = [f"{host}:{port}" for host in (*_LOOPBACK, address)]
    if headers.get("host", "").lower() not in (*ours, *_LOOPBACK):
        return "the Host header does not name this machine's loopback address"
    if "origin" in headers and headers["origin"].lower() not in (f"{scope['scheme']}://{host}" for host in ours):
        return "requests from other origins are refused"
    if has_token:
        return None
    if is_forwarded(headers):
        return "the request came through a proxy, so it needs a token: see `holdover serve --team`"
    if sys.platform == "linux" and _TABLES[0].exists() and _owner(scope["client"], scope["server"]) != os.geteuid():
        return "the caller is another user"
    return None


def _owner(client: _End, server: _End) -> int | None:
    """The user of the connection's other end. Asking for one socket is far quicker than listing all."""
    try:
        return _asked_owner(client, server)
    except (OSError, struct.error) as error:
        log.debug("the kernel does not answer for one socket: %s", error)
        return _listed_owner(client, server[1])


def _asked_owner(client: _End, server: _End) -> int | None:
    """By sock_diag(7)."""
    family = socket.AF_INET6 if ":" in client[0] else socket.AF_INET
    ends = struct.pack("!HH16s16s", client[1], server[1], ip_address(client[0]).packed, ip_address(server[0]).packed)
    asked = struct.pack("=BBxxI", family, socket.IPPROTO_TCP, 1 << _ESTABLISHED) + ends + bytes(4) + b"\xff" * 8
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _SOCK_DIAG) as kernel:
        kernel.settimeout(1)
        kernel.send(struct.pack("=IHHII", 16 + len(asked), _BY_FAMILY, 1, 0, 0) + asked)
        kind, state, uid = struct.unpack_from("=4xH10xxB62xI", kernel.recv(4096))
    if kind != _BY_FAMILY:
        raise OSError("it has no such socket")
    return int(uid) if state == _ESTABLISHED else None


def _listed_owner(client: _End, port: int) -> int | None:
    address = "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", ip_address(client[0]).packed))
    for table in filter(Path.exists, _TABLES):
        with table.open() as lines:
            for _, local, remote, state, _, _, _, uid, *_ in map(str.split, lines):
                # A closed socket is listed as root's, so only an established one is believed.
                if state == "01" and local.endswith(f"{address}:{client[1]:04X}") and remote.endswith(f":{port:04X}"):
                    return int(uid)
    return None
