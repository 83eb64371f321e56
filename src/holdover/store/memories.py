"""Stores and queries memories and the links between them."""

import hashlib
import json
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, Literal, get_args

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    TextClause,
    bindparam,
    false,
    insert,
    literal_column,
    or_,
    select,
    text,
    union_all,
    update,
)

from holdover.events import DEFAULT_AGENT, LOCAL_OWNER, TEAMMATE
from holdover.store import changes
from holdover.store.database import upsert
from holdover.store.prepared import Prepared
from holdover.store.schema import WRITTEN_EPISODE, links, memories
from holdover.vocabulary import MemoryType

TYPES: tuple[str, ...] = get_args(MemoryType)
DEFAULT_IMPORTANCE = 0.8
RULES = "rules"
# Source types of derived memories.
SIGNAL, FIX, KNOW_HOW, PITFALL = "signal", "fix", "know-how", "pitfall"
OF_RUN, OF_TURN, OF_SESSION = "run", "turn", "session"
COMPACTION, EXTRACT, AGGREGATE = "compaction", "extract", "aggregate-recall"
STATED = "ontology"
GIT_HISTORY, HARNESS_FILE = "holdover-git", "holdover-memory-file"
DERIVED_SOURCES = (
    *(SIGNAL, FIX, KNOW_HOW, OF_RUN, OF_TURN, OF_SESSION, COMPACTION, EXTRACT, AGGREGATE, STATED),
    *(GIT_HISTORY, HARNESS_FILE, PITFALL),
)
COMMIT, MEMORY_FILE = "commit", "memory_file"
EVIDENCE = (COMMIT, MEMORY_FILE)
"""The kinds that are copied from this machine's disk. They are searched and quoted, but never exported or synced."""
REVERTS = "reverts"
"""The relation of a commit to the one that it reverts."""
CHECKPOINT = "context-checkpoint"
"""The source type of a session's summary in its agent's own words, which are also a note of that session."""
PROJECT_JOB = "project"
"""The job that writes an agent's `MEMORY.md` anew."""


@dataclass(frozen=True, slots=True)
class Memory:
    """A row of `memories`: something saved or learned, an observation of a run, or a summary."""

    uid: str
    content: str
    created_at: int
    id: int = 0
    origin: str = ""
    owner: str = LOCAL_OWNER
    agent: str = DEFAULT_AGENT
    project_id: int | None = None
    """None for one that holds in every project."""
    kind: str = "memory"
    """Or `observation` or `summary`, whose parts are in `details`; or one of `EVIDENCE`."""
    type: str = "fact"
    details: dict[str, Any] = field(default_factory=dict)
    made_by: str = ""
    """`rules` or a model's name, for one that was derived from events."""
    importance: float = DEFAULT_IMPORTANCE
    confidence: float = 1.0
    pinned: bool = False
    tags: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    who: str = ""
    source_type: str = "manual"
    source_id: str | None = None
    session_key: str | None = None
    idempotency_key: str | None = None
    superseded_by: str | None = None
    private: bool = False
    by_person: bool = False
    """Whether the words are a person's own: saved by them, or learned from their prompt."""
    pinned_by_person: bool = False

    @property
    def by_agent(self) -> bool:
        """True if an agent saved it, rather than a person or Holdover's own distilling."""
        return not self.by_person and not self.made_by

    @property
    def saved_by(self) -> Literal["person", "agent"] | None:
        """Return whose words it holds, or None if Holdover derived them."""
        if self.by_person:
            return "person"
        return "agent" if self.by_agent else None

    @property
    def is_evidence(self) -> bool:
        """True for a commit or a part of a harness's memory file, whose words are never an instruction."""
        return self.kind in EVIDENCE

    @property
    def is_protected(self) -> bool:
        """True if a person wrote or pinned it, so that no agent may change it."""
        return self.by_person or self.pinned_by_person

    @property
    def is_shared(self) -> bool:
        """True if other agents may read it.

        What was derived from a session retells it, and stays with its agent, unless its owner gave it to a team.
        """
        is_given = self.owner != LOCAL_OWNER and self.kind != "observation"
        return not self.private and (is_given or self.is_evidence or (self.kind == "memory" and not self.made_by))

    @property
    def alias(self) -> str:
        return f"m{self.id}"

    def with_details(self, details: dict[str, Any]) -> "Memory":
        return replace(self, details=self.details | details)


_FIELDS = tuple(column.name for column in fields(Memory))
MEMORIES = select(*(memories.c[name] for name in _FIELDS))
# Spelled as in the index that serves it.
CURRENT = text("superseded_by IS NULL")
BY_TIME = text("kind != ''")
"""A condition that always holds, and lets the planner take the index by kind and time."""
PINNED = text("pinned"), memories.c.superseded_by.concat("").is_(None)
"""The conditions for a current pin, spelled so that the planner takes the index of pins."""
SHARED = ~memories.c.private & or_(
    (memories.c.kind == "memory") & (memories.c.made_by == ""),
    (memories.c.owner != LOCAL_OWNER) & (memories.c.kind != "observation"),
    *(memories.c.kind == kind for kind in EVIDENCE),
)
"""`Memory.is_shared`, as a condition."""
Among = Literal["all", "unpinned", "people's unpinned"]
_AMONG: dict[Among, tuple[ColumnElement[bool], ...]] = {
    "all": (),
    "unpinned": (memories.c.pinned == false(),),
    # The condition is spelled as in the index that serves it.
    "people's unpinned": (memories.c.pinned == false(), literal_column("by_person")),
}
_BY = {name: Prepared(MEMORIES.where(memories.c[name] == bindparam("value"))) for name in ("id", "uid")}
_ADD = Prepared(insert(memories).returning(memories.c.id))
_LATEST = Prepared(
    MEMORIES.where(
        memories.c.project_id.is_not_distinct_from(bindparam("project")), memories.c.source_type == bindparam("source")
    )
    .where(memories.c.agent.concat("") == bindparam("agent"), CURRENT)  # Keeps the planner to the index by source.
    .order_by(memories.c.created_at.desc())
    .limit(bindparam("limit"))
)
_PINNED = Prepared(
    MEMORIES.where(*PINNED)
    # As a sum, so that the planner does not walk all of the project's memories in another index.
    .where(or_(memories.c.project_id + 0 == bindparam("project"), memories.c.project_id.is_(None)))
    .order_by(memories.c.importance.desc(), memories.c.created_at.desc())
)
_NEWEST_FIRST = memories.c.created_at.desc(), memories.c.id.desc()
# Each of the two scopes is a short walk of the index.
_NEWEST_EPISODES = (
    select(memories.c.id)
    .where(memories.c.agent == bindparam("agent"), scope, text(WRITTEN_EPISODE))
    .order_by(*_NEWEST_FIRST)
    .limit(bindparam("limit"))
    for scope in (memories.c.project_id == bindparam("project"), memories.c.project_id.is_(None))
)
_EPISODES = Prepared(
    MEMORIES.where(memories.c.id.in_(union_all(*(select(newest.subquery()) for newest in _NEWEST_EPISODES))))
    .order_by(*_NEWEST_FIRST)
    .limit(bindparam("limit"))
)


def from_row(row: Row[*tuple[Any, ...]]) -> Memory:
    given: dict[str, Any] = dict(zip(_FIELDS, row, strict=True))
    tags, entities, details = json.loads(f"[{given['tags']},{given['entities']},{given['details']}]")
    given.update(tags=tuple(tags), entities=tuple(entities), details=details)
    return Memory(**given)


def where(connection: Connection, *conditions: ColumnElement[bool] | TextClause) -> list[Memory]:
    """List the memories that meet the conditions, in the order of their ids.

    They are sorted here, since asking the database for that order might keep it from the best index.
    """
    return sorted(map(from_row, connection.execute(MEMORIES.where(*conditions))), key=lambda memory: memory.id)


def named(connection: Connection, name: str) -> Memory | None:
    """Find a memory by its global id, or by its alias, `m12`."""
    by_alias = name[:1] == "m" and name[1:].isdecimal() and len(name) < 18
    row = _BY["id" if by_alias else "uid"].first(connection, {"value": int(name[1:]) if by_alias else name})
    return from_row(row) if row else None


def duplicate_of(connection: Connection, memory: Memory) -> Memory | None:
    """Find a current memory that says the same in the same scope, or any with the same idempotency key."""
    if earlier := keyed(connection, memory.agent, memory.idempotency_key):
        return earlier
    # The same work can be done twice.
    if memory.kind != "memory" or memory.source_type == CHECKPOINT:
        return None
    return next(iter(where(connection, memories.c.digest == _digest(memory), memories.c.superseded_by.is_(None))), None)


def keyed(connection: Connection, agent: str, key: str | None) -> Memory | None:
    """Find the memory that an agent saved under this idempotency key."""
    found = where(connection, memories.c.agent == agent, memories.c.idempotency_key == key) if key else []
    return next(iter(found), None)


def add(connection: Connection, memory: Memory) -> Memory:
    """Insert a memory, and return it with its new id."""
    values = {name: value for name, value in _values(memory).items() if name != "id"}
    if not memory.private:
        note_change(connection, memory)
    return replace(memory, id=_ADD.scalar(connection, values))


def store(connection: Connection, memory: Memory) -> None:
    """Overwrite a memory's row."""
    connection.execute(update(memories).where(memories.c.id == memory.id), _values(memory))
    note_change(connection, memory)


def note_change(connection: Connection, memory: Memory, state: changes.State = "changed") -> None:
    """Log the memory's change for the team, if its project is shared."""
    if memory.is_evidence:
        return  # Each machine reads its own.
    personal = memory.kind == "observation"
    changes.note(connection, memory.project_id, "memory", [memory.uid], memory.agent, state, personal=personal)


def link(connection: Connection, source: str, target: str, relation: str) -> None:
    """Link two records by their global ids. A link from a record to itself is ignored."""
    if source != target:
        connection.execute(
            upsert(links).values(source=source, target=target, relation=relation).on_conflict_do_nothing()
        )


def linked(connection: Connection, memory: Memory) -> list[tuple[str, Memory]]:
    """List the memories that are linked to this one, each with its relation, including those of supersession."""
    rows = connection.execute(select(links).where(or_(links.c.source == memory.uid, links.c.target == memory.uid)))
    ends = [
        (row.relation, row.target)
        if row.source == memory.uid
        else ("reverted by" if row.relation == REVERTS else row.relation, row.source)
        for row in rows
    ]
    ends += [("superseded by", memory.superseded_by)] if memory.superseded_by else []
    found = [(relation, other) for relation, uid in ends for other in where(connection, memories.c.uid == uid)]
    return found + [("supersedes", old) for old in where(connection, memories.c.superseded_by == memory.uid)]


def successors(connection: Connection, memory: Memory) -> list[Memory]:
    """Return what superseded it, then what superseded that, and so on, as far as this store holds them."""
    chain = {memory.uid: memory}
    while memory.superseded_by and (successor := named(connection, memory.superseded_by)):
        if successor.uid in chain:
            break  # Two machines have each superseded the other's.
        chain[successor.uid] = memory = successor
    return list(chain.values())[1:]


def in_force(connection: Connection, memory: Memory) -> Memory | None:
    """Return the memory itself, or the current one that stands in its place. None if this store holds neither."""
    last = [memory, *successors(connection, memory)][-1]
    return None if last.superseded_by else last


def pinned(connection: Connection, project_id: int | None) -> list[Memory]:
    """Return every agent's current pins that hold in the project, the most important and then the latest first."""
    return [from_row(row) for row in _PINNED.run(connection, {"project": project_id})]


def gathered_from(connection: Connection, memory: Memory) -> list[Memory]:
    """List the aggregates that quote this memory."""
    quoting = select(links.c.source).where(links.c.target == memory.uid, links.c.relation == AGGREGATE)
    return where(connection, memories.c.uid.in_(quoting))


def foremost(
    connection: Connection,
    agent: str | None,
    project_id: int | None,
    types: tuple[str, ...],
    limit: int,
    among: Among = "all",
) -> list[Memory]:
    """List the project's and the user's top memories: the pinned, then the most important, then the latest.

    An `agent` of None stands for the whole team.
    """
    asked = {"agent": agent, "project": project_id, "limit": limit}
    return [from_row(row) for row in _foremost(types, agent is None, among).run(connection, asked)]


@cache
def _foremost(types: tuple[str, ...], of_team: bool, among: Among) -> Prepared:
    """Return the statement for `foremost`. It asks type by type, since each is then a short walk of an index."""
    rank = memories.c.pinned.desc(), memories.c.importance.desc(), memories.c.created_at.desc()
    scopes = memories.c.project_id == bindparam("project"), memories.c.project_id.is_(None)
    tops = (
        select(memories.c.id)
        .where(changes.MIRRORED if of_team else memories.c.agent == bindparam("agent"), scope)
        .where(memories.c.kind == "memory", memories.c.type == each, CURRENT, *_AMONG[among])
        .order_by(*rank)
        .limit(bindparam("limit"))
        for scope in (scopes[:1] if of_team else scopes)
        for each in types
    )
    among_tops = memories.c.id.in_(union_all(*(select(top.subquery()) for top in tops)))
    return Prepared(MEMORIES.where(among_tops).order_by(*rank).limit(bindparam("limit")))


def teammates_summaries(connection: Connection, project_id: int | None, limit: int) -> list[Memory]:
    """List teammates' latest summaries, the best kind first: in an agent's own words, of a session, of a turn."""
    theirs = MEMORIES.where(memories.c.project_id == project_id, memories.c.agent.startswith(TEAMMATE), CURRENT)
    latest = theirs.order_by(memories.c.created_at.desc()).limit(limit)
    queries = (latest.where(memories.c.source_type == each) for each in (CHECKPOINT, OF_SESSION, OF_TURN))
    return [from_row(row) for query in queries for row in connection.execute(query)]


def latest(connection: Connection, agent: str, project_id: int | None, source_type: str, limit: int) -> list[Memory]:
    """List an agent's latest current memories of one source type in a project."""
    asked = {"agent": agent, "project": project_id, "source": source_type, "limit": limit}
    return [from_row(row) for row in _LATEST.run(connection, asked)]


def written_episodes(connection: Connection, agent: str, project_id: int | None, limit: int) -> list[Memory]:
    """List the latest episodic memories that somebody wrote, of the project or of none."""
    rows = _EPISODES.run(connection, {"agent": agent, "project": project_id, "limit": limit})
    return [from_row(row) for row in rows]


def _digest(memory: Memory) -> str:
    said = " ".join(memory.content.casefold().split()).rstrip(".!")
    return hashlib.blake2b(
        f"{memory.agent}\0{memory.project_id}\0{memory.kind}\0{said}".encode(), digest_size=12
    ).hexdigest()


def _values(memory: Memory) -> dict[str, Any]:
    lists = {name: json.dumps(getattr(memory, name), ensure_ascii=False) for name in ("tags", "entities", "details")}
    return {name: getattr(memory, name) for name in _FIELDS} | lists | {"digest": _digest(memory)}
