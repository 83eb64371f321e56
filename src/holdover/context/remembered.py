"""Chooses from memory what a session is handed. It only reads."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import Connection

from holdover.context import frame, knowledge, sections
from holdover.context.knowledge import Line, Section
from holdover.continuity import recovery
from holdover.memory import entities, ledger, memories
from holdover.memory.memories import Memory
from holdover.sessions import records
from holdover.sessions.records import Session
from holdover.workspace import Workspaces

_DOCUMENTS = ("CLAUDE.md", "AGENTS.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
_LASTING = ("fact", "preference", "decision", "procedure")
_IMPORTANT = 0.6
_LISTED_SESSIONS = 3


@dataclass(frozen=True, slots=True)
class Options:
    memories: int = 10
    """At session start: this many constraints, and as many others."""
    min_score: float = 0.8
    user_documents: tuple[str, ...] = ()
    """Instruction files that the agent reads in every project."""


@dataclass(frozen=True, slots=True)
class Remembered:
    connection: Connection
    workspaces: Workspaces
    options: Options
    at: int

    def at_start(
        self, session: Session, max_bytes: int, *, since: int = 0, told: Collection[int] | None = None
    ) -> Section:
        """`since` asks for only what is newer. With `told`, the sessions shown already, others are listed too."""
        if not self.options.memories:
            return Section()
        had, count = ledger.already(self.connection, session), self.options.memories
        constraints, others = (
            memories.foremost(self.connection, session.agent, session.project_id, types, 2 * count)
            for types in (("constraint",), _LASTING)
        )
        others = [memory for memory in others if memory.pinned or memory.importance >= _IMPORTANT]
        documents = self._documents(session) if constraints or others else []

        def lines(found: list[Memory]) -> list[Line]:
            new = (memory for memory in found if memory.alias not in had and memory.created_at > since)
            unsaid = (memory for memory in new if not knowledge.is_said_in(documents, memory.content))
            return [knowledge.memory_line(memory) for memory in islice(unsaid, count)]

        groups = [("Constraints:", lines(constraints)), ("Memories:", lines(others))]
        if told is not None:
            groups.append(("Other sessions:", self._sessions(session, told)))
        return knowledge.section(groups, max_bytes)

    def at_prompt(self, session: Session, prompt: str) -> Section:
        found = entities.called_for(self.connection, session.agent, session.project_id, prompt)
        had = ledger.already(self.connection, session) if found else {}
        return knowledge.about_entities(found, had, self.options.min_score, frame.room(knowledge.PROMPT_CHARS))

    def _documents(self, session: Session) -> list[str]:
        paths = {os.path.join(root, name) for root in session.roots if root for name in _DOCUMENTS}
        return list(filter(None, map(self.workspaces.read, (*paths, *self.options.user_documents))))

    def _sessions(self, session: Session, told: Collection[int]) -> list[Line]:
        found = records.in_project(self.connection, session.project_id or -1, session.agent, 4 * _LISTED_SESSIONS)
        others = [
            other
            for other in found
            if other.id != session.id and other.id not in told and not recovery.is_one_shot(other)
        ]
        return [Line(sections.session_line(other, False, self.at)) for other in others[:_LISTED_SESSIONS]]
