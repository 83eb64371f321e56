"""Memories, events and sessions as things that can be shown, by their short ids: `m12`, `e345` and `s6`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, Connection, bindparam, select

from holdover.access.readers import Reader
from holdover.errors import NotFoundError
from holdover.events import IMPORTED_ID
from holdover.search.text import described
from holdover.sessions import records
from holdover.sessions.records import Session
from holdover.store import memories, schema
from holdover.store.database import among, listed
from holdover.store.memories import Memory
from holdover.store.schema import entries, events, projects, sessions

_EVENTS = (
    select(events, sessions.c.key, sessions.c.agent, sessions.c.project_id, sessions.c.workspace)
    .join(sessions)
    .where(among(events.c.id, bindparam("ids")))
)
_MEMORIES = memories.MEMORIES.where(among(schema.memories.c.id, bindparam("ids")))
_PROJECTS = select(projects.c.id, projects.c.name).where(among(projects.c.id, bindparam("ids")))


@dataclass(frozen=True, slots=True)
class Item:
    alias: str
    kind: str
    uid: str
    text: str
    at: int
    speaker: str
    agent: str
    session: str | None
    project_id: int | None
    project: str | None
    source_id: str | None
    memory: Memory | None = None
    folder: str = ""
    stale: str = ""
    """Why it may no longer hold, once it has been `judged`."""

    @property
    def id(self) -> int:
        return int(self.alias[1:])


def load(connection: Connection, aliases: Sequence[str]) -> list[Item]:
    """In the order given, without those that are gone."""

    def ids(letter: str) -> dict[str, str]:
        return {"ids": listed(int(alias[1:]) for alias in aliases if alias[0] == letter)}

    kept = [memories.from_row(row) for row in connection.execute(_MEMORIES, ids("m"))]
    rows = connection.execute(_EVENTS, ids("e")).all()
    used = {memory.project_id or 0 for memory in kept} | {row.project_id or 0 for row in rows}
    names = {row.id: row.name for row in connection.execute(_PROJECTS, {"ids": listed(used)})}
    found = {}
    for each in kept:
        place = each.session_key, each.project_id, names.get(each.project_id)
        said = each.content, each.created_at, each.who, each.agent
        found[each.alias] = Item(each.alias, each.kind, each.uid, *said, *place, each.source_id, each)
    for row in rows:
        kind, speaker, text = described(records.load_body(row)) or (row.kind, "", "")
        source = row.ref.removeprefix(IMPORTED_ID) if row.ref and row.ref.startswith(IMPORTED_ID) else None
        place = row.key, row.project_id, names.get(row.project_id)
        found[f"e{row.id}"] = Item(
            f"e{row.id}", kind, row.uid, text, row.at, speaker, row.agent, *place, source, None, row.workspace
        )
    return [found[alias] for alias in aliases if alias in found]


def visible(found: Iterable[Item], reader: Reader) -> list[Item]:
    """Another agent's memory comes without the session that it is from."""
    return [
        item if item.agent == reader.agent else replace(item, session=None)
        for item in found
        if (reader.sees_memory(item.memory) if item.memory else reader.sees(item.agent, item.project_id))
    ]


def alias_of(memory_id: int | None, event_id: int | None) -> str:
    return f"m{memory_id}" if memory_id else f"e{event_id}"


def named(connection: Connection, name: str, reader: Reader, field: str = "id") -> Item | Session:
    """By its short id, its global id, or a session's key."""
    name = name.strip().strip("[]")
    aliases = [name.lower()] if re.fullmatch(r"[meME][0-9]{1,15}", name) else []
    for letter, table in (("m", schema.memories), ("e", events)):
        aliases += [f"{letter}{found}" for found in connection.scalars(select(table.c.id).where(table.c.uid == name))]
    if seen := visible(load(connection, aliases), reader):
        return seen[0]
    if (session := records.named(connection, name, reader.agent)) and reader.sees_session(session):
        return session
    raise NotFoundError(f"{field}: nothing has the id {name[:80]!r}")


def around(connection: Connection, item: Item, before: int, after: int) -> list[Item]:
    """An event among those of its session; a memory among what was said and kept in its project. Oldest first."""
    beside: ColumnElement[bool]
    if item.memory:
        order, point = entries.c.at, item.at
        beside = (entries.c.project_id == (item.project_id or 0)) & (entries.c.kind != "tool")
        beside &= (entries.c.agent == item.agent) & entries.c.memory_id.is_distinct_from(item.id)
    else:
        row = connection.execute(select(events).where(events.c.id == item.id)).one()
        order, point = entries.c.position, row.position
        beside = (entries.c.session_id == row.session_id) & (entries.c.event_id != item.id)
    query = select(entries.c.memory_id, entries.c.event_id).where(beside)
    earlier = connection.execute(query.where(order <= point).order_by(order.desc()).limit(before)).all()
    later = connection.execute(query.where(order > point).order_by(order).limit(after)).all()
    aliases = [*(alias_of(*row) for row in reversed(earlier)), item.alias, *(alias_of(*row) for row in later)]
    return load(connection, aliases)
