"""Reads a request's body within the limits, and as JSON whatever its Content-Type says."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from holdover.privacy.decode import UnreadableError, decode_object


@dataclass(frozen=True, slots=True)
class Limits:
    """The largest and the deepest body that is accepted."""

    request_bytes: int
    json_depth: int


class JsonBodyMiddleware:
    """Middleware that refuses a body over the limits, and hands any other on as JSON."""

    def __init__(self, app: ASGIApp, limits: Callable[[], Limits]) -> None:
        self._app, self._limits = app, limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] not in ("POST", "PATCH", "DELETE") or scope["path"] == "/mcp":
            await self._app(scope, receive, send)
            return
        limits = self._limits()
        most, depth, size, chunks = limits.request_bytes, limits.json_depth, 0, []
        try:
            # What is over the limit is read and dropped: a client that is still sending would not hear the refusal.
            async for chunk in Request(scope, receive).stream():
                size += len(chunk)
                chunks.append(chunk if size <= most else b"")
        except ClientDisconnect:
            return  # There is nobody to tell.
        try:
            if size > most:
                raise UnreadableError(f"it is over the limit of {most} bytes (limits.request_bytes)")
            body = json.dumps(decode_object(b"".join(chunks) or b"{}", depth)).encode()
        except UnreadableError as error:
            await JSONResponse({"error": f"body: {error}"}, 413 if size > most else 400)(scope, receive, send)
            return
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        waiting: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        await self._app(scope, replay, send)
