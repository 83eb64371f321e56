"""Which entries a search may return."""

import json
from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, func, select

from holdover.events import DEFAULT_AGENT, LOCAL_OWNER
from holdover.store.memories import MEMORY_FILE, SHARED
from holdover.store.schema import entries, memories, sessions
from holdover.store.text_index import KINDS

_SHARED = select(memories.c.id).where(memories.c.id == entries.c.memory_id, SHARED).exists()
_MIRRORED = select(sessions.c.id).where(sessions.c.id == entries.c.session_id, sessions.c.owner != LOCAL_OWNER).exists()


@dataclass(frozen=True, slots=True)
class Scope:
    """The filters of one search, and the limits on what its caller may see."""

    agent: str = DEFAULT_AGENT
    reads_others: bool = False
    closed: tuple[int, ...] = ()
    """The projects in which it reads no other agent's memories."""
    kinds: tuple[str, ...] = KINDS
    projects: tuple[int, ...] | None = None
    """The projects to search, or None for all. Among them, 0 stands for what belongs to no project."""
    session_id: int | None = None
    without_session_id: int | None = None
    since: int | None = None
    until: int | None = None
    who: str | None = None
    types: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    pinned: bool | None = None
    importance_min: float | None = None
    teammates: bool = False
    """On a team server: only the sessions that other members share, `agent` being the member who asks."""
    harness: str = ""
    """The harness that asks. It has its own memory files already, so they are left out."""

    def condition(self) -> ColumnElement[bool]:
        """Return the whole scope as an SQL condition on `entries`."""
        found = [self._whose(), entries.c.kind.in_(self.kinds)]
        if self.projects is not None:
            # Memories without a project hold everywhere. A conversation without one belongs to none.
            own = entries.c.project_id.in_([project for project in self.projects if project])
            found.append(own | and_(entries.c.project_id.in_(self.projects), entries.c.kind == "memory"))
        if self.harness:
            found.append((entries.c.kind != MEMORY_FILE) | (entries.c.speaker != self.harness))
        narrow = self.narrowing()
        return and_(*found) if narrow is None else and_(*found, narrow)

    def _whose(self) -> ColumnElement[bool]:
        own = entries.c.agent == self.agent
        if self.teammates:
            return _MIRRORED & ~own & ~entries.c.agent.startswith(f"{self.agent}/", autoescape=True)
        shared = _SHARED & entries.c.project_id.not_in(self.closed) if self.closed else _SHARED
        return own | shared if self.reads_others else own

    def narrowing(self) -> ColumnElement[bool] | None:
        """Return the conditions that may rule out most matches, and so must apply before the latest are picked."""
        found = [self._whose()] if self.agent != DEFAULT_AGENT or self.teammates else []
        if self.session_id is not None:
            found.append(entries.c.session_id == self.session_id)
        if self.without_session_id is not None:
            found.append(entries.c.session_id.is_distinct_from(self.without_session_id))
        if self.since is not None:
            found.append(entries.c.at >= self.since)
        if self.until is not None:
            found.append(entries.c.at <= self.until)
        if self.who:
            found.append(func.lower(entries.c.speaker) == func.lower(self.who))
        of_memory = [
            memories.c.tags.contains(json.dumps(tag, ensure_ascii=False), autoescape=True) for tag in self.tags
        ]
        if self.types:
            of_memory.append(memories.c.type.in_(self.types))
        if self.pinned is not None:
            of_memory.append(memories.c.pinned == self.pinned)
        if self.importance_min is not None:
            of_memory.append(memories.c.importance >= self.importance_min)
        if of_memory:
            found.append(select(memories.c.id).where(memories.c.id == entries.c.memory_id, *of_memory).exists())
        return and_(*found) if found else None
