"""Who may call over TCP: no web page, and on Linux no other user."""

import os
import sys
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(scope)
        await (JSONResponse({"error": refusal}, 403) if refusal else self._app)(scope, receive, send)


def _refusal(scope: Scope) -> str | None:
    headers, port = Headers(scope=scope), scope["server"][1]
    ours = [f"{host}:{port}" for host in _LOOPBACK]
    if headers.get("host", "").lower() not in (*ours, *_LOOPBACK):
        return "the Host header does not name this machine's loopback address"
    if "origin" in headers and headers["origin"].lower() not in (f"http://{address}" for address in ours):
        return "requests from other origins are refused"
    if sys.platform == "linux" and _TABLES[0].exists() and _owner(scope["client"], port) != os.geteuid():
        return "the caller is another user"
    return None


def _owner(client: tuple[str, int], port: int) -> int | None:
    """The user of the connection's other end, from the kernel's tables."""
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
