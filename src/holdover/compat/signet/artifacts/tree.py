"""Builds the tree of summaries: month → day → session → its compactions, checkpoints and turns.

Only the leaves are stored. The nodes above are condensed as they are read, so they are never behind, and hold nothing
that has been forgotten.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from sqlalchemy import ColumnElement, Connection, select

from holdover.access.readers import Reader
from holdover.events import to_iso
from holdover.learning import summaries, turn_records
from holdover.learning.writer import uid_for
from holdover.sessions import records
from holdover.sessions.records import Session
from holdover.store import memories, schema
from holdover.store.memories import COMPACTION, EXTRACT, OF_SESSION, OF_TURN, Memory
from holdover.store.schema import projects, sessions
from holdover.text.quoting import clip
from holdover.text.words import counted

SCORES = {"compaction": 0.95, "checkpoint": 0.85, "summary": 0.85, "condensation": 0.85, "chunk": 0.55}
_LEAVES = {COMPACTION: "compaction", EXTRACT: "checkpoint", OF_TURN: "chunk"}
_PERIODS = {"arc": (1, len("2026-03-01")), "epoch": (2, len("2026-03"))}
_LISTED = 8
# A session's summary has its first turn and its latest ones, before its end as after it.
_TURNS = 30


@dataclass(frozen=True, slots=True)
class Node:
    """One summary in the tree: of a month, a day, a session or a part of one."""

    id: str
    kind: str
    """`session` for a session and what is in it, `arc` for a day, `epoch` for a month. Both are in UTC."""
    depth: int
    source_type: str
    source_ref: str
    sessions: Sequence[Session]
    """The latest first."""
    memory: Memory | None = None

    @property
    def score(self) -> float:
        return SCORES[self.source_type]

    @property
    def span(self) -> tuple[int, int]:
        if self.memory:
            return self.memory.created_at, self.memory.created_at
        return min(s.started_at for s in self.sessions), max(s.active_at or s.started_at for s in self.sessions)


class SummaryTree:
    """The summaries that one reader may see."""

    def __init__(
        self, connection: Connection, reader: Reader, since: int = -records.END, most: int | None = None
    ) -> None:
        self._connection, self._reader = connection, reader
        worked = sessions.c.active_at.is_not(None) | (sessions.c.epoch > 0)
        query = records.SESSIONS.where(*reader.own(sessions), worked, sessions.c.position >= since)
        self.sessions = [
            Session(*row) for row in connection.execute(query.order_by(sessions.c.position.desc()).limit(most))
        ]

    @cached_property
    def project_names(self) -> dict[int | None, str]:
        return {row.id: row.name for row in self._connection.execute(select(projects.c.id, projects.c.name))}

    def of_session(self, session: Session) -> Node:
        return Node(session.uid, "session", 0, "summary", session.key, [session])

    def periods(self, kind: str, within: Sequence[Session] | None = None) -> list[Node]:
        """Return the days or the months, with a node for each project that was worked on in each."""
        depth, chars = _PERIODS[kind]
        groups: dict[tuple[int | None, str], list[Session]] = defaultdict(list)
        for session in self.sessions if within is None else within:
            groups[session.project_id, to_iso(session.started_at)[:chars]].append(session)
        return [
            Node(uid_for(kind, self._reader.agent, project, period), kind, depth, "condensation", period, members)
            for (project, period), members in groups.items()
        ]

    def leaves(self, session: Session) -> list[Node]:
        return [
            Node(memory.uid, "session", 0, _LEAVES[memory.source_type], session.key, [session], memory)
            for memory in self.records_of(session, schema.memories.c.source_type.in_(_LEAVES))
            if memory.made_by
        ]

    def records_of(self, session: Session, *conditions: ColumnElement[bool]) -> list[Memory]:
        table = schema.memories.c
        found = memories.where(
            self._connection, table.session_key == session.key, table.agent.concat("") == session.agent, *conditions
        )
        current = (memory for memory in found if not memory.superseded_by and self._reader.sees_memory(memory))
        return sorted(current, key=lambda memory: memory.created_at)

    def find(self, node_id: str) -> Node | None:
        memory = memories.named(self._connection, node_id)
        leaves = [leaf for s in self.sessions if memory and s.key == memory.session_key for leaf in self.leaves(s)]
        every = chain(leaves, map(self.of_session, self.sessions), chain.from_iterable(map(self.periods, _PERIODS)))
        return next((node for node in every if node.id == node_id), None)

    def children(self, node: Node) -> list[Node]:
        if node.depth:
            return self.periods("arc", node.sessions) if node.depth == 2 else list(map(self.of_session, node.sessions))
        return [] if node.memory else self.leaves(node.sessions[0])

    def parents(self, node: Node) -> list[Node]:
        if node.memory:
            return [self.of_session(node.sessions[0])]
        of_project = [session for session in self.sessions if session.project_id == node.sessions[0].project_id]
        above = [] if node.depth == 2 else self.periods("epoch" if node.depth else "arc", of_project)
        return [parent for parent in above if any(session.id == node.sessions[0].id for session in parent.sessions)]

    def content(self, node: Node) -> str:
        if node.memory:
            return node.memory.content
        if not node.depth:
            return self.summary(node.sessions[0]).content()
        # Those in which most was changed say most about it.
        shown = sorted(sorted(node.sessions, key=lambda s: -s.edits)[:_LISTED], key=lambda s: s.started_at)
        lines = [
            f"- {to_iso(session.started_at)[:10]}: {clip(session.title, 120)}" for session in shown if session.title
        ]
        return "\n".join([self.heading(node), *lines])

    def heading(self, node: Node) -> str:
        name = clip(self.project_names.get(node.sessions[0].project_id, "no project"), 60)
        return f"{name}, {node.source_ref}: {counted(len(node.sessions), 'session')}"

    def summary(self, session: Session) -> summaries.Summary:
        """Return the session's summary, put together from its turns' if it has none of its own yet."""
        table = schema.memories.c
        ours = table.session_key == session.key, table.agent.concat("") == session.agent, table.kind == "summary"
        stored = self._connection.execute(
            select(table.id, table.source_type, table.superseded_by).where(*ours).order_by(table.created_at)
        ).all()
        if any(row.source_type == OF_SESSION and row.superseded_by for row in stored):
            return summaries.Summary(request=session.title)  # Its turns would add up to the same text.
        whole = [row.id for row in stored if row.source_type == OF_SESSION and session.ended_at is not None]
        turns = [row.id for row in stored if row.source_type == OF_TURN]
        used = whole or [*turns[:1], *turns[1:][-_TURNS:]]
        parts = [turn_records.as_summary(memory) for memory in self.records_of(session, table.id.in_(used))]
        if len(parts) > 1:
            return summaries.of_session(parts)
        return parts[0] if parts else summaries.Summary(request=session.title)
