"""What one caller can see."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Table

from holdover.events import DEFAULT_AGENT
from holdover.memory.memories import SHARED, Memory
from holdover.sessions.records import Session
from holdover.store import schema


@dataclass(frozen=True, slots=True)
class Reader:
    agent: str = DEFAULT_AGENT
    reads_others: bool = False
    project_id: int | None = None
    """The one that it is confined to."""
    closed: tuple[int, ...] = ()
    """The projects whose vaults shut it out. It keeps only what is its own there."""

    def sees_session(self, session: Session) -> bool:
        return self.sees(session.agent, session.project_id)

    def sees(self, agent: str, project_id: int | None) -> bool:
        return agent == self.agent and self.project_id in (None, project_id)

    def sees_memory(self, memory: Memory) -> bool:
        everywhere = memory.project_id is None and memory.kind == "memory"
        whose = memory.agent == self.agent or (
            self.reads_others and memory.is_shared and memory.project_id not in self.closed
        )
        return whose and (everywhere or self.project_id in (None, memory.project_id))

    def memories_seen(self) -> ColumnElement[bool]:
        """`sees_memory`, as a condition."""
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
        """As conditions on sessions, or on memories."""
        return [table.c.agent == self.agent, *[table.c.project_id == self.project_id] * (self.project_id is not None)]
