"""Runs, in the daemon, a command that `client/commands.py` has forwarded.

These are the same functions that run when the daemon is down. They only read, so whenever the answer might differ from
the one that the command's own process would give, the daemon declines and that process runs it.
"""

import os
import threading
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import typer

from holdover import __version__
from holdover.app.wiring import Services
from holdover.cli import continuity, memory, review, stats, status, terminal
from holdover.cli.access import is_daemon_behind
from holdover.daemon import rescrub
from holdover.daemon.unix_socket import Calls
from holdover.errors import HoldoverError

COMMANDS: dict[str, Callable[..., None]] = {
    "search": memory.search,
    "recall": memory.recall,
    "show": memory.show,
    "brief": continuity.brief,
    "status": status.status,
    "stats": stats.stats,
    "statusline": stats.statusline,
    "log": review.log,
    "why": review.why,
}

# The other threads of the socket stay free for hooks.
_RUNNING = threading.BoundedSemaphore(2)


def run(services: Services, request: Mapping[str, Any], calls: Calls) -> dict[str, Any] | None:
    """Return what the command printed and its exit status, or None to have its own process run it."""
    name, *arguments = request["arguments"]
    if name not in COMMANDS or not _is_alike(services, request):
        return None
    # `status` reports work that is waiting, and a status bar cannot wait. The others do.
    if name not in ("status", "statusline") and not _is_up_to_date(services):
        return None
    if not _RUNNING.acquire(blocking=False):
        return None
    command = terminal.Forwarded(services, calls, request["folder"], request["variables"])
    try:
        with terminal.running(command):
            exit_status = _parser(name).main(arguments, prog_name=f"holdover {name}", standalone_mode=False)
    except HoldoverError as error:
        command.stderr.write(f"holdover: {error}\n")
        exit_status = 1
    except typer.TyperException:
        return None  # A mistake in the arguments is explained in the terminal's own width and colours.
    finally:
        _RUNNING.release()
    return {"output": command.stdout.getvalue(), "messages": command.stderr.getvalue(), "status": exit_status or 0}


@cache
def _parser(name: str) -> Any:
    app = typer.Typer(add_completion=False)
    app.command(name)(COMMANDS[name])
    return typer.main.get_command(app)


def _is_alike(services: Services, request: Mapping[str, Any]) -> bool:
    """Return whether the command's process has the daemon's version, settings, time zone and home folder."""
    return (
        request["version"] == __version__
        and not services.settings.is_team_server
        and all(os.environ.get(name) == value for name, value in request["settings"].items())
        and request["time_zone"] == os.environ.get("TZ")
        and request["user_home"] == os.path.expanduser("~")
    )


def _is_up_to_date(services: Services) -> bool:
    """Return whether the store has all that hooks have sent, and none of an earlier version's secrets."""
    with services.database.read() as connection:
        may_hold_secrets = rescrub.is_due(connection)
    return not may_hold_secrets and not is_daemon_behind(services)
