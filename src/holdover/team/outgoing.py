"""Turns entries of the change log into the records to send, in their current state."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from holdover.archive.collab_records import MessageRecord, TaskRecord
from holdover.archive.memories import as_record
from holdover.collab.messages import Message
from holdover.collab.records import CollabRecord
from holdover.collab.tasks import Task
from holdover.learning import fixes
from holdover.memory import staleness
from holdover.sessions import records
from holdover.sessions.exchange import EventRecord, SessionRecord
from holdover.sessions.records import Session
from holdover.store import memories, schema
from holdover.store.changes import Change
from holdover.store.database import among, listed
from holdover.store.memories import FIX, Memory
from holdover.store.schema import events
from holdover.team.wire import Gone, Record

ERRORS = "errors"
"""In a fix's details: the hashes of the errors that it fixed."""
COLLAB_KINDS: dict[str, type[CollabRecord]] = {"task": Task, "message": Message}

_MAX_CHARS = 700_000
_EVENTS = select(events).where(among(events.c.uid, bindparam("uids")))
_MEMORIES = memories.MEMORIES.where(among(schema.memories.c.uid, bindparam("uids")))
_OF_SESSION = ("key", "agent", "harness", "origin", "folder", "workspace", "branch", "attended", "started_at")


def pack(connection: Connection, changed: Sequence[Change]) -> tuple[list[Record], Sequence[Change]]:
    """Return the records for these changes, and the changes that fitted within the size limit."""
    packer, packed, size = _Packer(connection, changed), list[Record](), 0
    for count, change in enumerate(changed):
        if size > _MAX_CHARS:
            return packed, changed[:count]
        packed += packer.records(change)
        size += packer.size(change)
    return packed, changed


class _Packer:
    """Loads the rows for a batch of changes at once, and converts each change to records."""

    def __init__(self, connection: Connection, changed: Sequence[Change]) -> None:
        def uids(kind: str) -> dict[str, str]:
            return {"uids": listed(each.uid for each in changed if (each.kind, each.state) == (kind, "changed"))}

        self._connection, self._sessions = connection, dict[int, Session]()
        self._events = {row.uid: row for row in connection.execute(_EVENTS, uids("event"))}
        self._memories = {row.uid: memories.from_row(row) for row in connection.execute(_MEMORIES, uids("memory"))}

    def size(self, change: Change) -> int:
        """Estimate how many characters a change takes when it is sent."""
        row, memory = self._events.get(change.uid), self._memories.get(change.uid)
        if row:
            return 300 + len(row.body)
        return 300 + (2 * len(memory.content) if memory else 2000)

    def records(self, change: Change) -> Iterator[Record]:
        """Yield a change's record. A session's first event is preceded by the session's own record."""
        if change.state != "changed":
            yield Gone(id=change.uid, kind=change.kind, how=change.state)
        elif row := self._events.get(change.uid):
            yield from self._event(row)
        elif memory := self._memories.get(change.uid):
            yield Gone(id=memory.uid, kind="memory", how="withdrawn") if memory.private else self._memory(memory)
        elif (kind := COLLAB_KINDS.get(change.kind)) and (found := kind.named(self._connection, change.uid)):
            yield _collab_record(found)

    def _event(self, row: Row[*tuple[Any, ...]]) -> Iterator[Record]:
        if (session := self._sessions.get(row.session_id)) is None:
            session = records.by_id(self._connection, row.session_id)
            assert session is not None
            self._sessions[session.id] = session
            known = {name: getattr(session, name) for name in (*_OF_SESSION, "previous_key", "parent_key")}
            yield SessionRecord(id=session.uid, **known)
        same = {name: getattr(row, name) for name in ("kind", "at", "position", "turn", "subagent", "ref", "delivery")}
        same |= {"session": session.uid, "agent": session.agent, "harness": session.harness}
        yield EventRecord(id=row.uid, row=row.source_row, cwd=row.cwd, body=json.loads(row.body), **same)

    def _memory(self, memory: Memory) -> Record:
        if memory.source_type == FIX and (keys := fixes.keys_of(self._connection, memory)):
            memory = memory.with_details({ERRORS: keys})
        return as_record(self._connection, staleness.placed(memory, ""), {})


def _collab_record(collab_record: CollabRecord) -> TaskRecord | MessageRecord:
    record = TaskRecord if isinstance(collab_record, Task) else MessageRecord
    return record.model_validate(asdict(collab_record) | {"id": collab_record.uid})
