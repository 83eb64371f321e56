"""What commands and the MCP server ask of the daemon over its socket, and its HTTP side."""

import os
import socket
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from holdover.agents.callers import Caller
from holdover.daemon import standing, tasks
from holdover.daemon.listener import Calls
from holdover.daemon.service import Service, log_failure
from holdover.daemon.wiring import openclaw_state
from holdover.errors import HoldoverError
from holdover.memory import showing
from holdover.memory.asking import Search, checked

Health = Callable[[], dict[str, Any]]


def on_socket(service: Service, health: Health) -> Calls:
    def search(given: dict[str, Any]) -> dict[str, Any]:
        asked = checked(Search, given)
        found = service.core.library.search(asked, Caller())
        return {
            "lines": showing.lines(found, asked.query),
            "hits": list(map(showing.as_hit, found.hits)),
            "memories": [showing.as_recalled(hit, found.method) for hit in found.hits if hit.item.memory],
            "notice": found.notice,
        }

    def edited(given: dict[str, Any]) -> None:
        tasks.request_follow(service.core, Path(given["state"]))
        service.wake()

    return {
        "edited": edited,
        "health": lambda _: health(),
        "wake": lambda _: service.wake(),
        "status": lambda _: _status(service),
        "search": search,
        "tool": lambda given: _tool(service, given["name"], given["arguments"], Caller(**given["caller"])),
    }


def serve_http(service: Service, health: Health, listening: socket.socket, loaded: Callable[[], None]) -> None:
    from starlette.types import ASGIApp

    from holdover.api.app import run
    from holdover.api.backend import Backend, Rules
    from holdover.api.editor import Editing
    from holdover.daemon import viewing
    from holdover.editor.editing import Editor
    from holdover.harnesses.staged import Staging
    from holdover.mcp.endpoint import Endpoint

    def rules() -> Rules:
        core = service.core
        limits, signet = core.settings.limits, core.settings.signet
        return Rules(
            limits.request_bytes,
            limits.json_depth,
            core.settings.auth.require_token,
            limits.token_requests_per_minute,
            limits.local_requests_per_minute,
            Staging(signet.staging_root, signet.transcript_bytes),
            core.skipped_tools,
        )

    def pending() -> int:
        return int(_status(service)["pending"])

    @lru_cache(1)
    def editor_of(state: Path) -> Editor:
        return Editor(state, os.environ)

    def edited() -> None:
        tasks.follow_now(service.core, openclaw_state(service.core.settings))
        service.wake()

    editing = Editing(lambda: editor_of(openclaw_state(service.core.settings)), edited)
    backend = Backend(service.desk, health, rules, pending, Endpoint(lambda *call: _tool(service, *call)), editing)

    def viewer() -> ASGIApp:
        from holdover.viewer.app import make_app
        from holdover.viewer.page import Works

        return make_app(Works(backend, lambda: _status(service), service.gauges.unsaved, viewing.examine))

    loaded()
    run(backend, viewing.Lazily(viewer), listening)


def _status(service: Service) -> dict[str, Any]:
    core = service.core
    with core.database.read() as connection:
        return standing.of(connection, core.home, core.settings)


def _tool(service: Service, name: str, arguments: Mapping[str, Any], caller: Caller) -> str:
    from holdover.mcp import tools

    try:
        return tools.call(service.desk(), name, arguments, caller)
    except HoldoverError:
        raise
    except Exception as error:
        raise HoldoverError(f"Holdover failed: {log_failure(f'the tool {name} failed', error)}") from error
