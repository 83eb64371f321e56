"""Correcting a memory in place, and pinning one."""

from dataclasses import replace

from sqlalchemy import Connection

from holdover.agents import actors, audit
from holdover.agents.callers import Caller
from holdover.errors import ConflictError, HoldoverError
from holdover.memory import memories, protection, saving
from holdover.memory.asking import Statement
from holdover.memory.library import Library, memory_named
from holdover.memory.memories import Memory
from holdover.store import changes


def can_reword(memory: Memory) -> bool:
    """The others keep their parts apart from their text, or are also an event, and can only be superseded."""
    has_parts = memory.source_type in (*memories.DERIVED_SOURCES, memories.CHECKPOINT)
    return memory.kind == "memory" and (memory.source_type == memories.SIGNAL or not has_parts)


def pin(library: Library, caller: Caller, name: str, pinned: bool) -> Memory:
    with library.database.write() as connection:
        old = current(library, connection, caller, name)
        protection.check_may_change(caller, old, "pin" if pinned else "unpin")
        new = replace(old, pinned=pinned, pinned_by_person=pinned and caller.person)
        saving.change(connection, old, new)
        audit.record(connection, caller, "pin" if pinned else "unpin", library.clock(), [old.uid])
    return new


def reword(library: Library, caller: Caller, name: str, said: Statement) -> Memory:
    """What rules found becomes somebody's own words, which no rebuild writes over. Its readers stay the same."""
    draft = library.draft(said, caller)
    with library.database.write() as connection:
        if not can_reword(old := current(library, connection, caller, name)):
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
        audit.record(connection, caller, "edit", library.clock(), [old.uid])
        for aggregate in memories.gathered_from(connection, old):
            saving.erase(connection, aggregate)
    return new


def has_other_readers(connection: Connection, memory: Memory) -> bool:
    """True if other agents or a team may read it, so that its correction has to reach them too."""
    share = changes.share_of(connection, memory.project_id)
    is_the_teams = share is not None and share.level in ("memories", "sessions") and not memory.private
    return memory.is_shared or (is_the_teams and memory.kind != "observation")


def current(library: Library, connection: Connection, caller: Caller, name: str) -> Memory:
    """One that the caller may change."""
    memory = memory_named(connection, "id", name, library.reader(connection, caller))
    actors.of_agent(connection, caller.agent, 0, person=caller.person).needs("write", memory.project_id)
    if memory.superseded_by:
        raise ConflictError(f"{memory.alias} has been superseded")
    return memory
