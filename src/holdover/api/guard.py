"""Who may call over TCP: no web page, on Linux no other user without a token, and nobody too often."""

import logging
import os
import socket
import struct
import sys
from pathlib import Path

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from holdover.agents import tokens
from holdover.agents.callers import Caller
from holdover.agents.rates import Rates
from holdover.api.backend import Backend
from holdover.events import now

log = logging.getLogger(__name__)

PAGES = "/ui"
"""The viewer's paths begin so."""

_SOCK_DIAG, _BY_FAMILY, _ESTABLISHED = 4, 20, 1
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_OPEN = ("/health", "/api/health", "/api/readiness", "/api/version", "/v1/health")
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
        await (self._admit(scope) or self._app)(scope, receive, send)

    def _admit(self, scope: Scope) -> JSONResponse | None:
        rules, shown = self._backend.rules(), Headers(scope=scope).get("authorization", "")
        if why := refusal(scope, has_token=bool(shown)):
            return JSONResponse({"error": why}, 403)
        caller: Caller | None = None if rules.require_token and scope["path"] not in _OPEN else Caller()
        if shown:
            scheme, _, secret = shown.partition(" ")
            with self._backend.database.read() as connection:
                caller = tokens.bearer(connection, secret.strip()) if scheme.lower() == "bearer" else None
        elif scope["path"] in ("/", PAGES) or scope["path"].startswith(f"{PAGES}/"):
            # With no caller, the viewer shows nothing but how to sign in.
            caller = scope["caller"] = self._signed_in(scope) or caller
            if caller is None or scope["path"].startswith(f"{PAGES}/static/"):
                return None
        if caller is None:
            why = "the token is not known, or has been revoked" if shown else "a token is needed: see `holdover token`"
            return JSONResponse({"error": why}, 401, {"WWW-Authenticate": "Bearer"})
        scope["caller"] = caller
        if scope["path"] in _OPEN or (not caller.token and scope["path"].startswith(_HOOKS)):
            return None
        if wait := self._rates.wait(caller.token, rules.token_rate if caller.token else rules.local_rate, now()):
            return JSONResponse({"error": "too many requests"}, 429, {"Retry-After": str(wait)})
        return None

    def _signed_in(self, scope: Scope) -> Caller | None:
        if not (shown := Request(scope).cookies.get(cookie_name(scope))):
            return None
        with self._backend.database.read() as connection:
            return tokens.holder(connection, shown)


def cookie_name(scope: Scope) -> str:
    """Daemons of two homes share a host, and so its cookies."""
    return f"holdover-{scope['server'][1]}"


def refusal(scope: Scope, *, has_token: bool = False) -> str | None:
    headers, port = Headers(scope=scope), scope["server"][1]
    ours = [f"{host}:{port}" for host in _LOOPBACK]
    if headers.get("host", "").lower() not in (*ours, *_LOOPBACK):
        return "the Host header does not name this machine's loopback address"
    if "origin" in headers and headers["origin"].lower() not in (f"http://{address}" for address in ours):
        return "requests from other origins are refused"
    if (
        not has_token
        and sys.platform == "linux"
        and _TABLES[0].exists()
        and _owner(scope["client"], port) != os.geteuid()
    ):
        return "the caller is another user"
    return None


def _owner(client: tuple[str, int], port: int) -> int | None:
    """The user of the connection's other end. Asking for one socket is far quicker than listing all."""
    try:
        return _asked_owner(client, port)
    except (OSError, struct.error) as error:
        log.debug("the kernel does not answer for one socket: %s", error)
        return _listed_owner(client, port)


def _asked_owner(client: tuple[str, int], port: int) -> int | None:
    """By sock_diag(7)."""
    ends = struct.pack("!HH16s16s", client[1], port, socket.inet_aton(client[0]), socket.inet_aton(_LOOPBACK[0]))
    asked = struct.pack("=BBxxI", socket.AF_INET, socket.IPPROTO_TCP, 1 << _ESTABLISHED) + ends + bytes(4) + b"\xff" * 8
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _SOCK_DIAG) as kernel:
        kernel.settimeout(1)
        kernel.send(struct.pack("=IHHII", 16 + len(asked), _BY_FAMILY, 1, 0, 0) + asked)
        kind, state, uid = struct.unpack_from("=4xH10xxB62xI", kernel.recv(4096))
    if kind != _BY_FAMILY:
        raise OSError("it has no such socket")
    return int(uid) if state == _ESTABLISHED else None


def _listed_owner(client: tuple[str, int], port: int) -> int | None:
    address = int.from_bytes(bytes(map(int, client[0].split("."))), sys.byteorder)
    for table in filter(Path.exists, _TABLES):
        with table.open() as lines:
            for _, local, remote, state, _, _, _, uid, *_ in map(str.split, lines):
                # A closed socket is listed as root's, so only an established one is believed.
                if (
                    state == "01"
                    and local.endswith(f"{address:08X}:{client[1]:04X}")
                    and remote.endswith(f":{port:04X}")
                ):
                    return int(uid)
    return None
