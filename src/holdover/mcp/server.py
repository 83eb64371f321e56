"""Serves the tools with the official SDK, over stdio and over streamable HTTP."""

from collections.abc import Callable, Mapping
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from holdover import __version__
from holdover.errors import HoldoverError
from holdover.mcp import schemas

Call = Callable[[str, Mapping[str, Any]], str]
"""A function that takes a tool's name and arguments, and returns its answer."""


def make_server(tools: str, call: Call) -> Server[Any]:
    """Build a server for one of the sets of tools in `schemas.SETS`."""
    listed = [types.Tool.model_validate({"name": name, **tool}) for name, tool in schemas.SETS[tools].items()]

    async def list_tools(_: ServerRequestContext[Any], __: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(_: ServerRequestContext[Any], asked: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if asked.name not in schemas.SETS[tools]:
                raise HoldoverError(
                    f"there is no tool {asked.name[:60]!r}. There are: {', '.join(schemas.SETS[tools])}"
                )
            text, failed = await anyio.to_thread.run_sync(call, asked.name, asked.arguments or {}), False
        except HoldoverError as error:
            text, failed = str(error), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    server = Server(
        "holdover",
        version=__version__,
        instructions=schemas.INSTRUCTIONS + (schemas.PROTOCOL_INSTRUCTIONS if tools == "all" else ""),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # Its only default is tracing.
    return server


def serve_stdio(tools: str, call: Call) -> None:
    async def serve() -> None:
        server = make_server(tools, call)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(serve)


async def serve_request(tools: str, call: Call, scope: Scope, receive: Receive, send: Send) -> None:
    """Answer one HTTP request. No state is kept between requests, so a client outlives a restart of the daemon."""
    manager = StreamableHTTPSessionManager(make_server(tools, call), json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)
