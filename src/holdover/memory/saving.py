"""Saves a memory together with all that is derived from it."""

from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import Connection, delete

from holdover.events import is_teammate
from holdover.memory import entities
from holdover.search import indexing
from holdover.sessions import records
from holdover.store import changes, jobs, memories, schema
from holdover.store.database import upsert
from holdover.store.memories import Memory
from holdover.store.prepared import Prepared
from holdover.store.schema import findings, links, sources

_CITE = Prepared(upsert(sources).on_conflict_do_nothing())


def save(connection: Connection, memory: Memory, evidence: Iterable[int | None] = ()) -> tuple[Memory, bool]:
    """Save a scrubbed memory, and return it with whether it is new.

    `evidence` is the ids of the events that it comes from.

    Saving the same again keeps the first, which gains any new tags, entities, pin or importance. What a person
    wrote or pinned gains nothing from an agent.
    """
    same = None if memory.superseded_by else memories.duplicate_of(connection, memory)
    if same is None:
        return add(connection, memory, evidence), True
    if same.is_protected and not memory.is_protected:
        return same, False
    merged = replace(
        same,
        type=memory.type if same.type == "fact" else same.type,
        importance=max(same.importance, memory.importance),
        pinned=same.pinned or memory.pinned,
        private=same.private or memory.private,
        tags=tuple(dict.fromkeys(same.tags + memory.tags)),
        entities=tuple(dict.fromkeys(same.entities + memory.entities)),
        details=same.details | memory.details,
        made_by=memory.made_by and same.made_by,
        by_person=same.by_person or memory.by_person,
        pinned_by_person=same.pinned_by_person or memory.pinned_by_person,
    )
    change(connection, same, merged)
    return merged, False


def add(connection: Connection, memory: Memory, evidence: Iterable[int | None]) -> Memory:
    """Save a memory without looking for a duplicate."""
    memory = memories.add(connection, memory)
    cite(connection, memory, evidence)
    derive(connection, memory)
    return memory


def cite(connection: Connection, memory: Memory, evidence: Iterable[int | None]) -> None:
    """Record events as a memory's sources."""
    _CITE.run_many(connection, [{"memory_id": memory.id, "event_id": event} for event in evidence])


def change(connection: Connection, old: Memory, new: Memory) -> None:
    """Store a memory's new values, and renew what is derived from it."""
    if replace(new, details=old.details) == old:
        memories.store(connection, new)  # Nothing is derived from the details.
    else:
        underive(connection, old)
        memories.store(connection, new)
        derive(connection, new)
    if new.superseded_by != old.superseded_by:
        _renew_session_summary(connection, new)


def supersede(connection: Connection, old: Memory, by: Memory) -> None:
    """Mark `old` as replaced by another memory, and erase the aggregates that quote it."""
    if old.uid != by.uid and not by.superseded_by:
        change(connection, old, replace(old, superseded_by=by.uid))
        for aggregate in memories.gathered_from(connection, old):
            erase(connection, aggregate)


def is_corrected(connection: Connection, memory: Memory) -> bool:
    """True if somebody superseded it on purpose. A rule that a later prompt ended is not: deriving decides that."""
    if not memory.superseded_by:
        return False
    successor = memories.named(connection, memory.superseded_by)
    if successor is None:
        return memory.source_type != memories.SIGNAL  # It may be yet to arrive, from an export or a team.
    return successor.made_by != memories.RULES


def is_restated(connection: Connection, old: Memory, new: Memory) -> bool:
    """True if `new` is the superseded rule `old`, which the user has stated again since it was superseded."""
    successor = memories.named(connection, old.superseded_by or "")
    return new.source_type == memories.SIGNAL and successor is not None and new.created_at > successor.created_at


def _renew_session_summary(connection: Connection, part: Memory) -> None:
    """Have a session summed up again, after one of its turns' summaries was superseded or brought back."""
    if part.source_type != memories.OF_TURN or not part.session_key:
        return
    session = records.find(connection, part.session_key, part.agent)
    if session is None or session.is_mirrored:
        return
    column = schema.memories.c
    its = column.session_key == session.key, column.agent == session.agent, column.source_type == memories.OF_SESSION
    for summary in memories.where(connection, *its):
        if not summary.pinned and not summary.superseded_by:
            erase(connection, summary)
    records.change(connection, session, undistilled_from=records.undistilled(session, session.position))


def erase(connection: Connection, memory: Memory, how: changes.State = "dropped") -> None:
    """Delete a memory with its sources, links and all that is derived from it."""
    underive(connection, memory)
    connection.execute(delete(sources).where(sources.c.memory_id == memory.id))
    connection.execute(delete(findings).where(findings.c.memory_id == memory.id))
    connection.execute(delete(links).where((links.c.source == memory.uid) | (links.c.target == memory.uid)))
    connection.execute(delete(schema.memories).where(schema.memories.c.id == memory.id))
    memories.note_change(connection, memory, how)


def reinstate(connection: Connection, erased: Memory) -> None:
    """Let the memories that an erased one had superseded take its place."""
    for old in memories.where(connection, schema.memories.c.superseded_by == erased.uid):
        change(connection, old, replace(old, superseded_by=erased.superseded_by))


def derive(connection: Connection, memory: Memory) -> None:
    """Add a memory to the search index and the entities. A superseded one is only history, and goes in neither."""
    if not (is_teammate(memory.agent) or memory.is_evidence):
        jobs.enqueue(connection, memories.PROJECT_JOB, memory.agent, 0)
    if not memory.superseded_by:
        indexing.add_memory(connection, memory)
        entities.learn(connection, memory)


def underive(connection: Connection, memory: Memory) -> None:
    """Remove a memory from the search index and the entities."""
    indexing.remove_memory(connection, memory)
    entities.unlearn(connection, memory)
