"""Loads memories, events and sessions for showing, by their short ids: `m12`, `e345` and `s6`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, Connection, bindparam, select

from holdover.access.readers import Reader
from holdover.analysis.prompts import authorship
from holdover.errors import HoldoverError, NotFoundError
from holdover.events import IMPORTED_ID, Prompt
from holdover.search.text import described
from holdover.sessions import records
from holdover.sessions.records import Session
from holdover.store import commits, memories, schema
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
class Record:
    """A memory or an event, in the one shape in which searches and timelines show both."""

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
    parts: tuple[authorship.Part, ...] = ()
    """The parts of a prompt that has several authors."""

    @property
    def id(self) -> int:
        return int(self.alias[1:])

    def stretches(self, spans: Iterable[tuple[int, int | None]]) -> str:
        """Return these stretches of the text in order, with "…" wherever some is left out. Without any, return all."""
        pieces, position = [], 0
        for start, stop in sorted(spans) or [(0, None)]:
            between = self.text[position:start]
            pieces += [" … " if between.strip() else between, self.text[start:stop]]
            position = len(self.text) if stop is None else stop
        return "".join([*pieces, " …" if self.text[position:].strip() else ""]).strip()


def load(connection: Connection, aliases: Sequence[str]) -> list[Record]:
    """Load the records with these short ids, in the order given, leaving out those that are gone."""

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
        found[each.alias] = Record(each.alias, each.kind, each.uid, *said, *place, each.source_id, each)
    for row in rows:
        body = records.load_body(row)
        kind, speaker, text = described(body) or (row.kind, "", "")
        source = row.ref.removeprefix(IMPORTED_ID) if row.ref and row.ref.startswith(IMPORTED_ID) else None
        place = row.key, row.project_id, names.get(row.project_id)
        found[f"e{row.id}"] = Record(
            f"e{row.id}", kind, row.uid, text, row.at, speaker, row.agent, *place, source, None, row.workspace
        )
        if isinstance(body, Prompt) and not body.speaker and len(parts := authorship.parts_of(body)) > 1:
            found[f"e{row.id}"] = replace(found[f"e{row.id}"], parts=parts)
    return [found[alias] for alias in aliases if alias in found]


def visible(found: Iterable[Record], reader: Reader) -> list[Record]:
    """Return the records that the reader may see. Another agent's memory comes without the session that it is from."""
    return [
        record if record.agent == reader.agent else replace(record, session=None)
        for record in found
        if (reader.sees_memory(record.memory) if record.memory else reader.sees(record.agent, record.project_id))
    ]


def alias_of(memory_id: int | None, event_id: int | None) -> str:
    return f"m{memory_id}" if memory_id else f"e{event_id}"


def named(connection: Connection, name: str, reader: Reader, field: str = "id") -> Record | Session:
    """Return the record or session with this short id, global id, session key or hash, or raise NotFoundError."""
    name = name.strip().strip("[]")
    aliases = [name.lower()] if re.fullmatch(r"[meME][0-9]{1,15}", name) else []
    for letter, table in (("m", schema.memories), ("e", events)):
        aliases += [f"{letter}{found}" for found in connection.scalars(select(table.c.id).where(table.c.uid == name))]
    if seen := visible(load(connection, aliases), reader):
        return seen[0]
    if (session := records.named(connection, name, reader.agent)) and reader.sees_session(session):
        return session
    if seen := visible(load(connection, [commit.alias for commit in commits.by_hash(connection, name)]), reader):
        if len({record.source_id for record in seen}) > 1:
            raise HoldoverError(f"{field}: several commits start with {name!r}. Give more of the hash.")
        return seen[0]
    raise NotFoundError(f"{field}: nothing has the id {name[:80]!r}")


def around(connection: Connection, record: Record, before: int, after: int) -> list[Record]:
    """Return a record among its neighbours, the oldest first.

    An event's neighbours are in its session; a memory's are what was said and kept in its project.
    """
    beside: ColumnElement[bool]
    if record.memory:
        order, point = entries.c.at, record.at
        beside = (entries.c.project_id == (record.project_id or 0)) & (entries.c.kind != "tool")
        beside &= (entries.c.agent == record.agent) & entries.c.memory_id.is_distinct_from(record.id)
    else:
        row = connection.execute(select(events).where(events.c.id == record.id)).one()
        order, point = entries.c.position, row.position
        beside = (entries.c.session_id == row.session_id) & (entries.c.event_id != record.id)
    query = select(entries.c.memory_id, entries.c.event_id, order).distinct().where(beside)
    earlier = connection.execute(query.where(order <= point).order_by(order.desc()).limit(before)).all()
    later = connection.execute(query.where(order > point).order_by(order).limit(after)).all()
    aliases = [alias_of(row.memory_id, row.event_id) for row in (*reversed(earlier), *later)]
    aliases.insert(len(earlier), record.alias)
    return load(connection, aliases)
