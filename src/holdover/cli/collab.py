"""What `task`, `message`, `doc` and `vault` share: who runs the command, and where."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from sqlalchemy import Connection
from typer.core import TyperGroup

from holdover.cli.access import caller, opened, tell
from holdover.cli.memory import is_repository
from holdover.cli.project_option import resolve
from holdover.collab.actors import Actor
from holdover.compat.agent_protocol.requests import Where
from holdover.compat.agent_protocol.runs import RequestContext
from holdover.daemon.sync_worker import DirectTeam
from holdover.memory.requests import ALL_PROJECTS
from holdover.memory.team_search import PATIENCE_SECONDS
from holdover.privacy.decode import decode_text
from holdover.privacy.scrub import valid_text
from holdover.store import changes

_FLAGS = ("--json", "--all", "--help")

Project = Annotated[
    str | None, typer.Option(metavar="DIR|NAME", help='Default: the current folder\'s. "all" is every project.')
]


def group(description: str, otherwise: str = "") -> typer.Typer:
    """Return a group of commands that runs `list` by default.

    A first word that is no subcommand goes to `otherwise`.
    """

    class Group(TyperGroup):
        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            first = _first_word(args)
            if first is None:
                args = args if "--help" in args else ["list", *args]
            elif args[first] in self.commands and "--to" not in args[:first]:
                args = [args[first], *args[:first], *args[first + 1 :]]
            elif otherwise:
                args = [otherwise, *args]
            return super().parse_args(ctx, args)

    return typer.Typer(cls=Group, help=description)


def _first_word(args: list[str]) -> int | None:
    """Return the index of the first argument that is neither an option nor an option's value."""
    at = 0
    while at < len(args) and args[at].startswith("--") and args[at] != "--":
        at += 1 if args[at] in _FLAGS or "=" in args[at] else 2
    return at if at < len(args) else None


def text_of(words: list[str]) -> str:
    """Return the words as one text, or the text on stdin if they are just `-`."""
    return valid_text(decode_text(sys.stdin.buffer.read(), "stdin") if words == ["-"] else " ".join(words))


@contextmanager
def running(project: str | None) -> Iterator[RequestContext]:
    """Open the store for a command, and sync with the team before and after it.

    Outside any repository or known project, the command applies to all projects.
    """
    with opened() as wired:
        services = replace(wired, team=DirectTeam(wired))
        is_reached = services.team.refresh(PATIENCE_SECONDS)
        chosen = resolve(services, project, allow_all=True)
        is_nowhere = project is None and chosen.project_id is None and not is_repository(Path.cwd())
        yield RequestContext(services, caller(), Where(project=ALL_PROJECTS if is_nowhere else chosen.reference))
        with services.database.read() as connection:
            is_due = changes.has_waiting(connection)
        if is_due and not (is_reached and services.team.refresh(PATIENCE_SECONDS, sending=True)):
            tell("The team server has not been told yet. `holdover status` says more.")


@contextmanager
def acting(project: str | None, *, writes: bool = False) -> Iterator[tuple[Connection, Actor]]:
    """Yield a transaction and the actor who runs the command."""
    with (
        running(project) as request,
        (request.services.database.write if writes else request.services.database.read)() as connection,
    ):
        yield connection, (request.writing if writes else request.reading)(connection)
