"""Decides which sessions and memories a caller can see."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Table

from holdover.events import DEFAULT_AGENT
from holdover.sessions.records import Session
from holdover.store import schema
from holdover.store.memories import SHARED, Memory


@dataclass(frozen=True, slots=True)
class Reader:
    """An agent as a reader of sessions and memories, with the limits on what it sees."""

    agent: str = DEFAULT_AGENT
    reads_others: bool = False
    project_id: int | None = None
    """The project that the reader is confined to, if any."""
    closed: tuple[int, ...] = ()
    """The projects whose vaults shut the reader out. There it sees only what is its own."""

    def sees_session(self, session: Session) -> bool:
        return self.sees(session.agent, session.project_id)

    def sees(self, agent: str, project_id: int | None) -> bool:
        """Return whether a record of this agent and project is the reader's own, and within its project."""
        return agent == self.agent and self.project_id in (None, project_id)

    def sees_memory(self, memory: Memory) -> bool:
        everywhere = memory.project_id is None and memory.kind == "memory"
        whose = memory.agent == self.agent or (
            self.reads_others and memory.is_shared and memory.project_id not in self.closed
        )
        return whose and (everywhere or self.project_id in (None, memory.project_id))

    def memories_seen(self) -> ColumnElement[bool]:
        """Return the test of `sees_memory` as an SQL condition."""
        column = schema.memories.c
        whose = column.agent == self.agent
        if self.reads_others:
            is_open = column.project_id.is_(None) | column.project_id.not_in(self.closed)
            whose |= SHARED & is_open
        if self.project_id is None:
            return whose
        project = column.project_id + 0  # Keeps the planner from the indexes by project, after which it would sort.
        return whose & ((project == self.project_id) | (project.is_(None) & (column.kind == "memory")))

    def own(self, table: Table) -> list[ColumnElement[bool]]:
        """Return the test of `sees` as SQL conditions on the table of sessions or of memories."""
        conditions = [table.c.agent == self.agent]
        if self.project_id is not None:
            conditions.append(table.c.project_id == self.project_id)
        return conditions
