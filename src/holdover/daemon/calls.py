"""Answers what commands and the MCP server ask of the daemon over its socket."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from holdover import __version__
from holdover.access.callers import Caller
from holdover.app.wiring import Services
from holdover.daemon import status
from holdover.daemon.service import Daemon, log_failure
from holdover.daemon.unix_socket import Calls
from holdover.errors import HoldoverError
from holdover.harnesses import registry
from holdover.ingest import journal_sync
from holdover.mcp import callers
from holdover.memory import collab_search, format, listing, team_search
from holdover.memory.requests import Search, checked

Health = Callable[[], dict[str, Any]]
RunCommand = Callable[[Services, Mapping[str, Any], Calls], dict[str, Any] | None]
"""Runs a command that a terminal has forwarded, given the calls that it may make.

The commands lie above the daemon, so it is given this.
"""


def on_socket(daemon: Daemon, health: Health, run_command: RunCommand) -> Calls:
    """Return the calls that the socket offers, by name."""

    def search(given: dict[str, Any]) -> dict[str, Any]:
        asked = checked(Search, given)
        found = daemon.services.memory_service.search(asked, Caller())
        remarks, notice = team_search.remarks(daemon.sync_worker, daemon.services.memory_service, asked, Caller())
        matches = collab_search.search(daemon.services.memory_service, asked, Caller(person=given["person"]))
        more = [*(remark.line for remark in remarks), *collab_search.lines(matches)]
        return {
            "lines": [*listing.lines(found, asked.query), *more],
            "hits": [
                *map(format.as_hit, found.hits),
                *(remark.shown() for remark in remarks),
                *(match.shown() for match in matches),
            ],
            "memories": [format.as_recalled(hit, found.method) for hit in found.hits if hit.record.memory],
            "notice": "\n".join(filter(None, (found.notice, notice))),
        }

    def edited(given: dict[str, Any]) -> None:
        journal_sync.request(daemon.services, Path(given["state"]))
        daemon.wake()

    def command(given: dict[str, Any]) -> dict[str, Any] | None:
        services = daemon.services  # This reads the settings again, and so notices if they are broken.
        return run_command(services, given, offered) if daemon.is_in_order else None

    def tool_on_stdio(given: dict[str, Any]) -> str:
        caller = callers.in_named_session(callers.of_stdio_server(**given["process"]), given["meta"])
        return tool(daemon, given["name"], given["arguments"], caller)

    offered: Calls = {
        "command": command,
        "greeting": lambda _: {"version": __version__, "variables": registry.variable_names()},
        "edited": edited,
        "health": lambda _: health(),
        "wake": lambda _: daemon.wake(),
        "status": lambda _: read_status(daemon),
        "search": search,
        "sign_in_code": lambda _: _sign_in_code(daemon),
        "tool": tool_on_stdio,
    }
    return offered


def _sign_in_code(daemon: Daemon) -> str | None:
    """Return a code that signs the user's browser in. None where the browser needs none, or needs a token."""
    from holdover.api import peers

    settings = daemon.services.settings
    if settings.is_team_server or settings.auth.require_token or settings.auth.trust_local_users:
        return None
    return None if peers.is_reliable() else daemon.sign_ins.new_code()


def read_status(daemon: Daemon) -> status.Status:
    services = daemon.services
    with services.database.read() as connection:
        return status.of(connection, services.home, services.settings)


def tool(daemon: Daemon, name: str, arguments: Mapping[str, Any], caller: Caller) -> str:
    """Run an MCP tool. An unexpected failure is logged, and reaches the caller without its message."""
    from holdover.mcp import tools

    try:
        return tools.call(daemon.services, name, arguments, caller)
    except HoldoverError:
        raise
    except Exception as error:
        raise HoldoverError(f"Holdover failed: {log_failure(f'the tool {name} failed', error)}") from error
