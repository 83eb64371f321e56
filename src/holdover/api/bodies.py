"""Reads a request's body within the limits, and as JSON whatever its Content-Type says."""

import json
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from holdover.api.backend import Rules
from holdover.privacy.decode import UnreadableError, decode_object


class Bodies:
    def __init__(self, app: ASGIApp, rules: Callable[[], Rules]) -> None:
        self._app, self._rules = app, rules

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST" or scope["path"] == "/mcp":
            await self._app(scope, receive, send)
            return
        rules = self._rules()
        most, depth, size, chunks = rules.request_bytes, rules.json_depth, 0, []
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
