"""Corrects a memory in place, or pins it."""

from dataclasses import replace

from sqlalchemy import Connection

from holdover.access import audit
from holdover.access.callers import Caller
from holdover.collab import actors
from holdover.errors import ConflictError, HoldoverError
from holdover.memory import evidence, protection, saving
from holdover.memory.requests import Statement
from holdover.memory.service import MemoryService, memory_named
from holdover.store import changes, memories
from holdover.store.memories import Memory


def can_reword(memory: Memory) -> bool:
    """Return whether a memory's text can be edited.

    One that keeps its parts apart from its text, or is also an event, can only be superseded.
    """
    has_parts = memory.source_type in (*memories.DERIVED_SOURCES, memories.CHECKPOINT)
    return memory.kind == "memory" and (memory.source_type == memories.SIGNAL or not has_parts)


def pin(memory_service: MemoryService, caller: Caller, name: str, pinned: bool) -> Memory:
    with memory_service.database.write() as connection:
        old = current(memory_service, connection, caller, name)
        protection.check_may_change(caller, old, "pin" if pinned else "unpin")
        new = replace(old, pinned=pinned, pinned_by_person=pinned and caller.person)
        saving.change(connection, old, new)
        audit.record(connection, caller, "pin" if pinned else "unpin", memory_service.clock(), [old.uid])
    return new


def reword(memory_service: MemoryService, caller: Caller, name: str, said: Statement) -> Memory:
    """Replace a memory's text, keeping its readers the same.

    A memory that rules found becomes somebody's own words, which no rebuild writes over.
    """
    draft = memory_service.draft(said, caller)
    with memory_service.database.write() as connection:
        old = current(memory_service, connection, caller, name)
        if not can_reword(old):
            raise HoldoverError(f"{old.alias} was derived from a session, and cannot be reworded. Supersede it.")
        protection.check_may_change(caller, old, "edit")
        new = replace(old, content=draft.content, type=draft.type, importance=draft.importance, tags=draft.tags)
        new = replace(new, by_person=caller.person, pinned_by_person=old.pinned_by_person or draft.pinned_by_person)
        new = replace(
            new, pinned=old.pinned or draft.pinned, made_by="", private=not has_other_readers(connection, old)
        )
        same = memories.duplicate_of(connection, replace(new, idempotency_key=None))
        if same and same.id != old.id:
            raise ConflictError(f"content: {same.alias} says that already")
        saving.change(connection, old, new)
        audit.record(connection, caller, "edit", memory_service.clock(), [old.uid])
        for aggregate in memories.gathered_from(connection, old):
            saving.erase(connection, aggregate)
    return new


def has_other_readers(connection: Connection, memory: Memory) -> bool:
    """True if other agents or a team may read it, so that its correction has to reach them too."""
    share = changes.share_of(connection, memory.project_id)
    is_the_teams = share is not None and share.level in ("memories", "sessions") and not memory.private
    return memory.is_shared or (is_the_teams and memory.kind != "observation")


def current(memory_service: MemoryService, connection: Connection, caller: Caller, name: str) -> Memory:
    """Return the memory with this id, after checking that the caller may change it and that it is not superseded."""
    memory = memory_named(connection, "id", name, memory_service.reader(connection, caller))
    actors.of_agent(connection, caller.agent, 0, person=caller.person).needs("write", memory.project_id)
    evidence.check_is_no_evidence(memory, "change")
    if memory.superseded_by:
        raise ConflictError(f"{memory.alias} has been superseded")
    return memory
