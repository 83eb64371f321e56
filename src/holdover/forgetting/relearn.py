"""Has a rule, a command or a fix learned again from the sessions that remain, when the one that it cited is forgotten.

The new record has another id. The old one stays forgotten, so no export, backup or server brings the old words back.
"""

import re
import uuid
from collections import defaultdict
from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, func, or_, select

from holdover.events import LOCAL_OWNER, ToolCall
from holdover.sessions import journal, markers, records
from holdover.sessions.markers import EVERYWHERE, FORGOTTEN, Marker
from holdover.store import jobs, schema
from holdover.store.memories import FIX, KNOW_HOW, PITFALL, SIGNAL, Memory
from holdover.store.prepared import Prepared
from holdover.store.schema import events, findings, sessions

_LAPSED = "lapsed"
"""The scope of a marker for a record that went with its evidence, and that nobody asked to forget."""
_PINNED = "pinned"
"""The scope of a marker for a record that is to be pinned when it is learned, as its predecessor was."""
_NAMESPACE = uuid.UUID("0d6f1c52-8a3e-4b77-9c1d-5e2b7a90f3c4")
_WORDS_AT_ONCE = 100
_RECENT_RUNS = 30
_MARKER = Prepared(select(schema.markers).where(*(key == bindparam(key.name) for key in schema.markers.primary_key)))


def current_uid(connection: Connection, uid: str) -> str:
    """Return the id under which the record that first had the id `uid` is learned now."""
    while _marker(connection, _LAPSED, uid):
        uid = _successor(uid)
    return uid


def inherits_pin(connection: Connection, uid: str) -> bool:
    """True if the record with this id is to be pinned, because the one that it replaces was."""
    return _marker(connection, _PINNED, uid) is not None


def _marker(connection: Connection, scope: str, uid: str) -> Marker | None:
    row = _MARKER.first(connection, {"session_key": EVERYWHERE, "agent": EVERYWHERE, "scope": scope, "value": uid})
    return Marker(*row) if row else None


def _successor(uid: str) -> str:
    return str(uuid.uuid5(_NAMESPACE, uid))


@dataclass(slots=True)
class Relearning:
    """Collects what loses its evidence during one erasure, and then asks for the other sessions to be distilled."""

    connection: Connection
    is_replay: bool
    """Whether the markers are there already, as when they are applied to a backup."""
    _events: set[int] = field(default_factory=set)
    _know_how: list[Memory] = field(default_factory=list)
    _errors: dict[tuple[int | None, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    """By project and agent, a word of each error whose fix has gone."""

    def note(self, memory: Memory) -> None:
        """Note a memory that is about to be erased. One that was superseded or made private is not learned again."""
        if memory.owner != LOCAL_OWNER or memory.superseded_by or memory.private:
            return
        if memory.source_type in (SIGNAL, PITFALL):
            self._lapse(memory)
            self._events.update(
                self.connection.scalars(select(findings.c.event_id).where(findings.c.memory_id == memory.id))
            )
        elif memory.source_type == KNOW_HOW:
            self._lapse(memory)
            self._know_how.append(memory)
        elif memory.source_type == FIX:
            # Its id follows from its own failure. A session that repeated it left no finding.
            words = re.findall(r"[A-Za-z]+", str(memory.details.get("error", "")))
            self._errors[memory.project_id, memory.agent].add(max(words, key=len, default=""))

    def request(self) -> None:
        """Queue for distilling the sessions that may teach the noted memories again. Call it after the erasure."""
        first = select(events.c.session_id, func.min(events.c.position)).group_by(events.c.session_id)
        runs = (run for know_how in self._know_how for run in self._latest_runs(know_how))
        queries = [first.where(events.c.id == each) for each in self._events.union(runs)]
        for (project_id, agent), known in self._errors.items():
            calls = first.join(sessions).where(sessions.c.project_id == project_id, sessions.c.agent == agent)
            words = sorted(known)
            for start in range(0, len(words), _WORDS_AT_ONCE):
                shows_error = or_(*map(events.c.body.contains, words[start : start + _WORDS_AT_ONCE]))
                queries.append(calls.where(events.c.kind == ToolCall.kind, shows_error))
        for query in queries:
            for session_id, position in self.connection.execute(query).all():
                if session := records.by_id(self.connection, session_id):
                    records.change(self.connection, session, undistilled_from=records.undistilled(session, position))
                    jobs.enqueue(self.connection, journal.INDEX, "", 0)  # Distilling follows it.

    def _latest_runs(self, know_how: Memory) -> list[int]:
        """Return the events in which commands for the same purpose last passed."""
        purpose = know_how.content.partition(" ")[0].lower()
        runs = select(findings.c.event_id).where(
            findings.c.project_id == know_how.project_id, findings.c.agent == know_how.agent, findings.c.kind == purpose
        )
        return list(self.connection.scalars(runs.order_by(findings.c.at.desc()).limit(_RECENT_RUNS)))

    def _lapse(self, memory: Memory) -> None:
        """Retire a memory's id, so that the same lesson is learned under the next one."""
        earlier = _marker(self.connection, "memory", memory.uid)
        if earlier and self.is_replay:
            return
        successor = _successor(memory.uid)
        markers.adopt(self.connection, Marker(EVERYWHERE, EVERYWHERE, _LAPSED, memory.uid, FORGOTTEN))
        if earlier:
            # It was once forgotten on purpose, so what was said before that still does not count.
            markers.forget_memory(self.connection, successor, earlier.until)
        if memory.pinned_by_person and memory.source_type == SIGNAL:
            markers.adopt(self.connection, Marker(EVERYWHERE, EVERYWHERE, _PINNED, successor, FORGOTTEN))
