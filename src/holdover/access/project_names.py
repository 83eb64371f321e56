"""Refuses the name of a project that does not exist, so that a typing slip does not make a vault."""

import difflib

from sqlalchemy import Connection, select

from holdover.access import grants
from holdover.access.callers import Caller
from holdover.errors import NotFoundError
from holdover.sessions import projects
from holdover.store import schema

_LEAST_SIMILARITY = 0.7
_SHOWN_CHARS = 80


def check(connection: Connection, name: str, caller: Caller, *, only_if_near: bool = False) -> None:
    """Raise NotFoundError unless a project has this name or id. The message names the nearest that the caller sees.

    With `only_if_near`, a name passes that is like no project's: for callers that have no other way to begin one.
    """
    if projects.named(connection, name):
        return
    nearest = _nearest(connection, name, caller)
    if only_if_near and nearest is None:
        return
    hint = "`holdover vault` lists them." if nearest is None else f"Did you mean {nearest[:_SHOWN_CHARS]!r}?"
    raise NotFoundError(
        f"project: none has the name {name[:_SHOWN_CHARS]!r}. {hint}"
        " For a new one, give its folder, or run `holdover vault create NAME`."
    )


def _nearest(connection: Connection, name: str, caller: Caller) -> str | None:
    closed = () if caller.person else grants.closed(grants.roles_of(connection, caller.agent))
    visible = select(schema.projects.c.name).where(schema.projects.c.id.not_in(closed))
    known = {each.casefold(): each for each in connection.scalars(visible)}
    found = difflib.get_close_matches(name[:200].casefold(), known, 1, _LEAST_SIMILARITY)
    return known[found[0]] if found else None
