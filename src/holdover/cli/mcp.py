"""The `mcp` command, which serves the tools on stdio and passes each call to the daemon."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated, Any

import typer

from holdover.app.home import Home
from holdover.cli.access import ask_daemon, session_in_environment
from holdover.events import DEFAULT_AGENT
from holdover.harnesses.registry import HARNESSES
from holdover.mcp import callers


class Tools(StrEnum):
    CORE = "core"
    ALL = "all"


def mcp(
    tools: Annotated[Tools, typer.Option(help="Which set of tools to offer.")] = Tools.CORE,
    agent: Annotated[str, typer.Option(help="Whose memory it is.")] = DEFAULT_AGENT,
) -> None:
    """Serve the memory tools over MCP on stdio. A harness runs this."""
    from holdover.mcp import server

    home = Home.from_environment()
    folder = next(filter(None, (os.environ.get(harness.project_variable) for harness in HARNESSES.values())), "")
    caller = asdict(callers.of_process(os.getpid(), folder, session_in_environment()).as_agent(agent))
    # Where the home's path is long, each call changes into it, which two at once must not undo for each other.
    home.create()
    os.chdir(home.path)

    def call(name: str, arguments: Mapping[str, Any]) -> str:
        return str(ask_daemon(home, "tool", {"name": name, "arguments": arguments, "caller": caller}))

    server.serve_stdio(tools, call)
