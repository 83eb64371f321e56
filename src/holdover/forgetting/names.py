"""Finds and masks a forgotten text in names: folders, branches, projects and labels. What they name stays."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from sqlalchemy import ColumnElement, Connection, Table, delete, func, select, update

from holdover.sessions import fingerprints, markers, masks
from holdover.sessions.markers import EVERYWHERE, FORGOTTEN, Marker, SessionMarkers
from holdover.sessions.masks import Holds, Masked
from holdover.sessions.records import Session
from holdover.store import changes, schema
from holdover.store.schema import cursors, events, jobs, project_aliases, projects, sessions

_OF_SESSION = {
    "folder": "folder",
    "workspace": "folder",
    "branch": "branch",
    "transcript": "transcript",
    "provider": "provider",
    "end_reason": "reason",
}
"""The columns of `sessions` that hold names, each with what a preview calls it."""
_LABELS = (
    (schema.agents, "label", "agent's label"),
    (schema.tokens, "name", "token's name"),
    (schema.links, "relation", "link"),
)
_ADDRESSES = (
    (sessions, "key", "session key"),
    (schema.agents, "name", "agent"),
    (schema.tokens, "project", "token's project"),
    (changes.shares, "repository", "shared repository"),
)
_PATH = "path:"


@dataclass(frozen=True, slots=True)
class Name:
    """A value that holds the text, in the rows of one session or in every row that has it."""

    table: Table
    column: str
    noun: str
    old: str
    new: Masked
    session_id: int | None = None


def of_sessions(connection: Connection, holds: Holds, *conditions: ColumnElement[bool]) -> list[Name]:
    """Return the names that hold the text in the sessions that meet the conditions, and in their events' folders."""
    holds, found = cache(holds), list[Name]()
    for row in connection.execute(select(sessions).where(*conditions)):
        for column, noun in _OF_SESSION.items():
            name = getattr(row, column)
            # Claude Code files a transcript under its session's folder, with a hyphen for every other sign.
            is_held = _also_hyphenated(holds, row.folder) if column == "transcript" else holds
            found += _holding(sessions, column, noun, name, is_held, row.id)
    folders = select(events.c.session_id, events.c.cwd).join(sessions).where(*conditions).distinct()
    for session_id, folder in connection.execute(folders):
        found += _holding(events, "cwd", "folder", folder, holds, session_id)
    return found


def of_projects(connection: Connection, holds: Holds, *conditions: ColumnElement[bool]) -> list[Name]:
    """Return the names, remotes and folders of the projects that meet the conditions."""
    found: list[Name] = []
    for row in connection.execute(select(projects).where(*conditions)):
        found += _holding(projects, "name", "project", row.name, holds)
        found += _holding(projects, "remote", "remote", row.remote, holds)
    for alias in connection.scalars(select(project_aliases.c.alias).join(projects).where(*conditions)):
        kind, _, value = alias.partition(":")
        # Any other kind ends in a path, which numbers may precede.
        noun, value = (kind, value) if kind == "remote" else ("folder", value.partition("/")[2] or value)
        if hidden := masks.masked(value, holds).hidden:
            new = _PATH + masks.masked(alias.removeprefix(_PATH), holds).name if alias.startswith(_PATH) else ""
            found.append(Name(project_aliases, "alias", noun, alias, Masked(new, hidden)))
    return found


def of_labels(connection: Connection, holds: Holds) -> list[Name]:
    """Return the agents' labels, tokens' names and links' relations that hold the text."""
    return [
        name
        for table, column, noun in _LABELS
        for label in connection.scalars(select(table.c[column]).distinct())
        for name in _holding(table, column, noun, label, holds)
    ]


def addresses(connection: Connection, holds: Holds) -> list[str]:
    """Describe the names that hold the text and cannot change, because other programs call things by them."""
    return [
        f"{noun} {name}"
        for table, column, noun in _ADDRESSES
        for name in connection.scalars(select(table.c[column]).distinct())
        if holds(name)
    ]


def forgotten_in(connection: Connection, session: Session) -> list[Name]:
    """Return a session's names that its markers say were forgotten."""
    known = SessionMarkers(connection, session.key, session.agent).forgotten_names(session.started_at)
    return of_sessions(connection, _by_fingerprints(known), sessions.c.id == session.id) if known else []


def forgotten_outside_sessions(connection: Connection) -> list[Name]:
    """Return the labels and projects' names that were forgotten, but for projects that were worked in afterwards."""
    found = of_labels(connection, _by_fingerprints(markers.forgotten_names(connection, 0)))
    latest = select(projects.c.id, func.coalesce(func.max(sessions.c.started_at), 0)).outerjoin(sessions)
    for project_id, at in connection.execute(latest.group_by(projects.c.id)).all():
        if known := markers.forgotten_names(connection, at):
            found += of_projects(connection, _by_fingerprints(known), projects.c.id == project_id)
    return found


def mark(connection: Connection, found: Iterable[Name], at: int) -> None:
    """Leave the markers that mask these names when a transcript, an export or a backup brings them again."""
    hidden: dict[int | None, set[str]] = defaultdict(set)
    for name in found:
        hidden[name.session_id].update(name.new.hidden)
    for session_id, texts in hidden.items():
        whose = connection.execute(select(sessions.c.key, sessions.c.agent).where(sessions.c.id == session_id)).first()
        for fingerprint in filter(None, map(fingerprints.fingerprint, texts)):
            if whose:
                markers.save(connection, Marker(whose.key, whose.agent, "name", fingerprint, FORGOTTEN))
            elif session_id is None:
                markers.save(connection, Marker(EVERYWHERE, EVERYWHERE, "name", fingerprint, FORGOTTEN, 0, at))


def mask(connection: Connection, found: Sequence[Name]) -> None:
    """Store the masked names, and have a team server told of those that it has."""
    for name in found:
        column = name.table.c[name.column]
        if name.table is project_aliases:
            _mask_alias(connection, name)
        elif name.table is schema.links:
            connection.execute(delete(name.table).where(column == name.old))
        else:
            owner = events.c.session_id if name.table is events else sessions.c.id
            rows = [column == name.old] if name.session_id is None else [column == name.old, owner == name.session_id]
            # A masked remote would make the project's folder look like a clone of something else.
            new = "" if column is projects.c.remote else name.new.name
            connection.execute(update(name.table).where(*rows).values({name.column: new}))
    _note_changes(connection, found)


def drop_bookkeeping(connection: Connection, holds: Holds) -> None:
    """Delete the transcripts' cursors, the jobs for a path and the jobs' errors that hold the text."""
    for path, state in connection.execute(select(cursors.c.path, cursors.c.state)).all():
        if holds(path) or holds(state):
            connection.execute(delete(cursors).where(cursors.c.path == path))
    for job in connection.execute(select(jobs)).all():
        if "/" in job.subject and holds(job.subject):
            connection.execute(delete(jobs).where(jobs.c.id == job.id))
        elif job.error and holds(job.error):
            connection.execute(update(jobs).where(jobs.c.id == job.id).values(error="its error was forgotten"))


def _holding(
    table: Table, column: str, noun: str, name: str, holds: Holds, session_id: int | None = None
) -> Iterator[Name]:
    """Yield the name with its masked form, if it holds the text."""
    if (new := masks.masked(name, holds)).hidden:
        yield Name(table, column, noun, name, new, session_id)


def _by_fingerprints(known: Sequence[str]) -> Holds:
    return lambda text: fingerprints.is_in(text, known)


def _also_hyphenated(holds: Holds, folder: str) -> Holds:
    hyphenated = [re.sub(r"[^A-Za-z0-9]", "-", each) for each in masks.masked(folder, holds).hidden]
    return lambda text: holds(text) or any(each in text for each in hyphenated)


def _mask_alias(connection: Connection, name: Name) -> None:
    """Mask or delete a project's alias.

    A folder keeps a masked alias, by which its project is found again. Any other alias goes.
    """
    alias = project_aliases.c.alias
    old, new = name.old, name.new.name
    if new and connection.scalar(select(alias).where(alias == new)) is None:
        connection.execute(update(project_aliases).where(alias == old).values(alias=new))
    connection.execute(delete(project_aliases).where(alias == old))


def _note_changes(connection: Connection, found: Sequence[Name]) -> None:
    """Note an event for each masked name of a session. A session's own names travel with any of its events."""
    for name in found:
        if name.session_id is not None:
            query = select(events.c.uid, sessions.c.project_id, sessions.c.agent).join(sessions)
            query = query.where(sessions.c.id == name.session_id)
            if name.table is events:
                query = query.where(events.c.cwd == name.new.name)
            if row := connection.execute(query.limit(1)).first():
                changes.note(connection, row.project_id, "event", [row.uid], row.agent, personal=True)
