"""Runs the daemon's application, and watches requests come and go so that it can stop without cutting one off."""

import asyncio
import logging
import socket
import ssl
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import uvicorn
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from holdover.api import serving
from holdover.api.serving import PAGES

log = logging.getLogger(__name__)

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


@dataclass(frozen=True, slots=True)
class FinishedRequest:
    """A request that is over. Nothing here is text that a caller chose."""

    method: str
    route: str
    """Its template. `none` if it was refused before it reached one, or there is no such route."""
    status: int
    seconds: float
    token: str
    is_stream: bool


class HttpServer:
    """The HTTP server around the application. It reports each finished request to `observe`."""

    def __init__(
        self,
        app: ASGIApp,
        observe: Callable[[FinishedRequest], None] | None = None,
        proxies: Sequence[str] = (),
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._app, self._observe = app, observe
        self._in_flight, self._is_closing = 0, False
        self._streams: set[asyncio.Timeout] = set()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._server = uvicorn.Server(serving.configured(self, proxies, tls))

    def run(self, listening: socket.socket) -> None:
        self._server.run([listening])

    def close(self, seconds: float) -> None:
        """Take no new connection, end the streams, and wait for the other requests. Call it from another thread."""
        deadline = time.monotonic() + seconds
        self._is_closing = self._server.should_exit = True
        if self._loop:
            self._loop.call_soon_threadsafe(self._end_streams)
        while self._is_busy() and time.monotonic() < deadline:
            time.sleep(0.005)
        if self._in_flight:
            log.warning("requests cut short after %g s: %d", seconds, self._in_flight)

    def _is_busy(self) -> bool:
        """Return whether a request is still running, or a slow client's answer is still in a buffer."""
        connections = list(self._server.server_state.connections)
        return bool(self._in_flight) or any(each.transport.get_write_buffer_size() for each in connections)

    def _end_streams(self) -> None:
        for stream in self._streams:
            if not stream.expired():
                stream.reschedule(0)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._loop, began, ending = asyncio.get_running_loop(), time.monotonic(), asyncio.timeout(None)
        status, is_whole = 500, False

        async def sending(message: Message) -> None:
            nonlocal status, is_whole
            await send(message)
            if message["type"] != "http.response.start":
                is_whole = not message.get("more_body")
                return
            status = message["status"]
            if Headers(raw=message.get("headers", [])).get("content-type", "").startswith("text/event-stream"):
                self._streams.add(ending)
                if self._is_closing:
                    self._end_streams()

        self._in_flight += 1
        try:
            async with ending:
                await self._app(scope, receive, sending)
        except TimeoutError:
            if not ending.expired():
                raise
            if not is_whole:
                await send({"type": "http.response.body"})
        finally:
            is_stream = ending in self._streams
            self._streams.discard(ending)
            self._in_flight -= 1
            if self._observe:
                self._observe(_served(scope, status, time.monotonic() - began, is_stream))


def _served(scope: Scope, status: int, seconds: float, is_stream: bool) -> FinishedRequest:
    method = scope["method"] if scope["method"] in _METHODS else "other"
    return FinishedRequest(
        method, _template(scope), status, seconds, getattr(scope.get("caller"), "token", ""), is_stream
    )


def _template(scope: Scope) -> str:
    """Return the template of the request's route, which holds nothing that the caller chose."""
    if scope["path"] == "/mcp":
        return "/mcp"
    template: str = getattr(scope.get("route"), "path_format", "")
    # A page's route does not know the prefix under which it is served.
    is_page = scope["path"].startswith(f"{PAGES}/") and not template.startswith(PAGES)
    return (PAGES + template if is_page else template) or "none"
