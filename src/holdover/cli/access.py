"""How commands reach the store. They open it themselves, so that a long import or export never holds up a hook."""

import json
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from sqlalchemy.exc import DBAPIError

from holdover.access.callers import Caller
from holdover.app.home import Home
from holdover.app.wiring import Services, wire
from holdover.cli import terminal
from holdover.client.calls import ANSWER_SECONDS
from holdover.daemon import control, rescrub
from holdover.errors import HoldoverError
from holdover.harnesses import registry
from holdover.hook import spool
from holdover.ingest import catch_up
from holdover.privacy.scrub import valid_text
from holdover.store import changes, jobs, migrate
from holdover.store.database import cause
from holdover.team import link

log = logging.getLogger(__name__)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SessionKey = Annotated[str | None, typer.Option("--session", metavar="KEY", help="A key from `holdover sessions`.")]

_SETTLE_SECONDS = 20
_RESCRUB_SECONDS = 2


def tell(message: str) -> None:
    """Print a message for the user on stderr."""
    print(message, file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2))


@contextmanager
def opened(home: Home | None = None, *, waits: bool = True) -> Iterator[Services]:
    """Open the store for a command, after waiting until what hooks have sent so far is in it, if it `waits`."""
    if command := terminal.forwarded():
        yield command.services
        return
    home = home or Home.from_environment()
    if migrate.needs_upgrade(home.database):
        control.stop(home)  # An older daemon must not write to the newer schema.
    services, has_team_changes = wire(home), False
    try:
        remove_old_secrets(services)
        if waits:
            _wait_for_daemon(services)
        yield services
        with services.database.read() as connection:
            has_team_changes = link.exists(home.path) and changes.has_waiting(connection)
    finally:
        services.database.close()
        _wake(home, start=has_team_changes)


def remove_old_secrets(services: Services) -> None:
    """After an upgrade, apply the new rules for secrets to the home, before a command can print or copy any."""
    with services.database.read() as connection:
        if not rescrub.is_due(connection):
            return
    has_told = False
    try:
        while not rescrub.run(services, time.monotonic() + _RESCRUB_SECONDS, tell):
            if not has_told:
                tell("Looking for secrets in what is stored. This is done once, and goes on later if you stop it.")
                has_told = True
            time.sleep(0.05)
    except (HoldoverError, OSError, DBAPIError) as error:
        # The command may be the one that mends the cause.
        why = error if isinstance(error, HoldoverError) else cause(error)
        tell(f"Secrets that an earlier version stored may still be there: {why}. The next command tries again.")


def _wake(home: Home, *, start: bool) -> None:
    """Wake the daemon, since the command may have left it work. With `start`, start it if it is not running."""
    try:
        if start:
            control.start(home)
        control.call(home, "wake", seconds=0.5)
    except (HoldoverError, OSError) as error:
        log.debug("no daemon to wake: %s", error)


def ask_daemon(home: Home, name: str, arguments: dict[str, Any]) -> Any:
    """Make a call to the daemon and return its answer, starting the daemon if it is not running."""
    if command := terminal.forwarded():
        return command.calls[name](arguments)
    control.start(home)
    try:
        return control.call(home, name, arguments, ANSWER_SECONDS)
    except OSError as error:
        raise HoldoverError(f"the daemon did not answer ({error}). Run `holdover doctor`.") from error


def is_daemon_behind(services: Services) -> bool:
    """Return whether there are spooled events, or transcripts that have not been read to their end."""
    spooled = bool(spool.listing(str(services.home)))
    with services.database.read() as connection:
        return spooled or jobs.count_pending(connection, catch_up.JOB) > 0


def _wait_for_daemon(services: Services) -> None:
    """Wait a limited time for the daemon to record the spooled events and to catch up on transcripts."""
    if not is_daemon_behind(services):
        return
    deadline = time.monotonic() + _SETTLE_SECONDS
    try:
        control.start(services.home)
        control.call(services.home, "wake")
        while is_daemon_behind(services):
            if time.monotonic() > deadline or control.call(services.home, "health")["status"] == "failing":
                raise HoldoverError("the daemon has not caught up; `holdover doctor` says more")
            time.sleep(0.05)
    except (HoldoverError, OSError) as error:
        tell(f"The latest events may be missing: {error}")


def session_in_environment() -> str:
    """Return the key of the session whose agent runs this command, or ""."""
    return registry.session_in(terminal.variables())


def caller() -> Caller:
    """Return who runs the command: the user in person, unless it runs in an agent's shell."""
    session = valid_text(session_in_environment())
    in_agents_shell = session or registry.is_agents_shell(terminal.variables())
    return Caller(session=session, person=not in_agents_shell)
