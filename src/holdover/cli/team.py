"""The commands for a team server: `connect`, `disconnect`, `share` and `sync`."""

import getpass
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from sqlalchemy import Connection

from holdover.app.wiring import Services
from holdover.cli.access import AsJson, opened, print_json, tell
from holdover.cli.project_option import Project, resolve
from holdover.daemon import sync_worker
from holdover.errors import HoldoverError
from holdover.events import DEFAULT_AGENT
from holdover.privacy.decode import decode_text
from holdover.privacy.scrub import valid_text
from holdover.store import changes
from holdover.store.changes import Level, Share
from holdover.store.database import fact, set_fact
from holdover.team import link, repositories, sharing, sync_status
from holdover.text.words import counted

if TYPE_CHECKING:
    from holdover.team.wire import Welcome

_LEVELS = {
    "memories": "memories, fixes, summaries, tasks and messages",
    "sessions": "whole sessions, with memories, fixes, summaries, tasks and messages",
    "leaving": "nothing any more; the rest is being withdrawn",
}


def connect(
    url: Annotated[str, typer.Argument(help="The team server's, such as https://holdover.example.com.")],
    insecure: Annotated[bool, typer.Option("--insecure", help="Allow plain HTTP to another machine.")] = False,
    ca: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="The certificate of a private authority.")
    ] = None,
    abandon: Annotated[
        bool, typer.Option("--abandon", help="Leave the previous server even if forgettings have not reached it.")
    ] = False,
) -> None:
    """Connect to a team server. The token comes from HOLDOVER_TOKEN or stdin."""
    link.checked(url, "unasked", insecure=insecure)
    new = link.checked(url, _token(), insecure=insecure, certificates=str(ca.absolute()) if ca else "")
    with opened() as services:
        with sync_worker.connected(services, new, seconds=20) as sync:
            welcome = sync.hello()
        failure = _deliver_removals(services, new, welcome)
        with services.database.write() as connection:
            ending = _left_behind(connection, new, welcome)
            if waiting := sum(sharing.removals_waiting(connection, old) for old in ending):
                _report_undelivered(connection, waiting, failure, abandon=abandon)
            for old in ending:
                tell(f"{old.repository} was shared with another server or as another member, and is not with this.")
                sharing.end(connection, old)
            changes.retry_refused(connection)
            set_fact(connection, sync_status.LAST_URL, f"{new.url} {welcome.member}")
            link.save(services.home.path, replace(new, member=welcome.member))
        print(f"Connected to {new.url} as {welcome.member}.")
        if welcome.member == DEFAULT_AGENT:
            tell("The token names nobody, so all who hold such a token are one member. See `token create --agent`.")
        if _shared(services):
            _exchange(services)
        else:
            print("Nothing is shared yet. Run `holdover share` in a project.")


def _left_behind(connection: Connection, new: link.Link, welcome: "Welcome") -> list[Share]:
    """Return the shares that end with this connection: what was chosen for one team is not chosen for another."""
    previous = fact(connection, sync_status.LAST_URL) or ""
    if previous == f"{new.url} {welcome.member}":
        return []
    was_member = previous.endswith(f" {welcome.member}")
    shared = changes.shared(connection, sharing.CHOSEN)
    return [old for old in shared if not (was_member and old.server.startswith(welcome.server))]


def _deliver_removals(services: Services, new: link.Link, welcome: "Welcome") -> str:
    """Send the previous server the forgettings and withdrawals that wait for it. Return why that failed, if it did."""
    with services.database.write() as connection:
        if not any(sharing.removals_waiting(connection, old) for old in _left_behind(connection, new, welcome)):
            return ""
        changes.retry_refused(connection)
    if not link.exists(services.home.path):
        return "this home is disconnected from it"
    try:
        _exchange(services)
    except HoldoverError as error:
        return str(error)
    return ""


def _report_undelivered(connection: Connection, waiting: int, failure: str, *, abandon: bool) -> None:
    """Refuse to leave a server that still has what was forgotten or withdrawn, unless the user abandons it."""
    url = (fact(connection, sync_status.LAST_URL) or "").partition(" ")[0]
    held = f"{url} still has {counted(waiting, 'record')} that you forgot or withdrew"
    if not abandon:
        raise HoldoverError(
            f"{held} ({failure.rstrip('.') or 'it refused to remove them'}). Nothing was changed. Run"
            f" `holdover connect {url}` when it can be reached, and try again. If it is gone for good, add --abandon."
        )
    tell(f"{held}. Only `holdover forget` on that server can remove them now.")


def disconnect() -> None:
    """Stop talking to the team server. What is there stays there, and what is here stays here."""
    with opened() as services:
        if not link.exists(services.home.path):
            raise HoldoverError("this home has no team server")
        link.remove(services.home.path)
    print("Disconnected. `holdover connect` to the same server goes on from here.")


def share(
    sessions: Annotated[
        bool | None,
        typer.Option("--sessions/--memories", help="Whole sessions too, or only what was learned (the default)."),
    ] = None,
    off: Annotated[bool, typer.Option("--off", help="Stop, and withdraw what this machine has shared.")] = False,
    name: Annotated[
        str, typer.Option("--as", metavar="NAME", help="Its name in the team. Default: its git remote.")
    ] = "",
    project: Project = None,
) -> None:
    """Share this project with the team, and get what the team knows of it."""
    if off and (sessions is not None or name):
        raise HoldoverError("--off takes no other choice")
    with opened() as services:
        chosen = resolve(services, project)
        if not off and not link.exists(services.home.path):
            raise HoldoverError("this home has no team server. Run `holdover connect URL` first.")
        place = chosen.place
        with services.database.read() as connection:
            old = changes.share_of(connection, chosen.project_id)
        if off:
            if old is None:
                raise HoldoverError(f"{chosen.label} is not shared. `holdover status` lists what is.")
            with services.database.write() as connection:
                sharing.leave(connection, old, services.clock())
            print(f"{old.repository} is no longer shared.")
        else:
            if not services.journal.projects.records(place.workspace):
                raise HoldoverError(f"{chosen.label} is switched off. Run `holdover project on` first.")
            repository = repositories.canonical(valid_text(name))[:500] or (old and old.repository)
            if not (repository or place.workspace):
                raise HoldoverError(f"{chosen.label} has no repository to be known by. Give it a name with --as NAME.")
            repository = repository or repositories.name_of(place.workspace)
            whole = old is not None and old.level == "sessions" if sessions is None else sessions
            level: Level = "sessions" if whole else "memories"
            with services.database.write() as connection:
                project_id = services.memory_service.ensure_project(connection, chosen.reference)
                sharing.share(connection, project_id, repository, level)
            print(f"Sharing {repository}: {_LEVELS[level]}.")
        send_now(services)


def sync(as_json: AsJson = False) -> None:
    """Exchange everything with the team server now, and send again what it has refused."""
    with opened() as services:
        with services.database.write() as connection:
            changes.retry_refused(connection)
        _exchange(services)
        with services.database.read() as connection:
            found = sync_status.of(connection, services.home.path)
    assert found is not None
    if as_json:
        print_json(found)
    else:
        print("\n".join(lines(found)))
    if problems := sync_status.problems(found):
        raise HoldoverError("\n".join(problems))


def lines(found: sync_status.TeamStatus) -> list[str]:
    """Return the lines that describe the connection to the team, and each shared project."""
    heading = f"Team: {found['url']}, as {found['member']}"
    shown = [heading if found["projects"] else f"{heading}; nothing is shared"]
    for each in found["projects"]:
        waiting = f"; {counted(each['waiting'], 'change')} to send" if each["waiting"] else ""
        shown.append(f"  {each['repository']}: {_LEVELS[each['shares']]}{waiting}")
    return shown


def send_now(services: Services) -> None:
    """Exchange changes with the team server now. What cannot be sent stays in the outbox, for the daemon."""
    try:
        if _shared(services):
            _exchange(services)
    except HoldoverError as error:
        tell(f"The team server has not been told yet: {error}")


def _exchange(services: Services) -> None:
    with sync_worker.connected(services) as each:
        while not sync_worker.exchange(services, each, float("inf"), with_members=True):
            pass


def _shared(services: Services) -> list[Share]:
    with services.database.read() as connection:
        return changes.shared(connection, sharing.CHOSEN)


def _token() -> str:
    if token := os.environ.get("HOLDOVER_TOKEN"):
        return token
    return getpass.getpass("Token: ") if sys.stdin.isatty() else decode_text(sys.stdin.buffer.read(4096), "stdin")
