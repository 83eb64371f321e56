"""Takes out of this store what has gone from another, or is no longer shared."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, select

from holdover.access.callers import Caller
from holdover.collab.records import CollabRecord
from holdover.events import SECOND
from holdover.forgetting import erasure
from holdover.forgetting.quotations import Quotations
from holdover.forgetting.selection import Choice, Selection
from holdover.memory import saving
from holdover.search import indexing
from holdover.sessions import journal, records
from holdover.sessions.matching import Stored
from holdover.store import changes, jobs, memories, schema
from holdover.store.database import among, listed
from holdover.store.memories import Memory
from holdover.store.schema import checkpoints, events, sessions, sources
from holdover.team.outgoing import COLLAB_KINDS

# One rewriting of the database then serves the many parcels of a large forgetting.
_SHRED_DELAY = 3 * SECOND
_EVENTS = select(events, sessions.c.agent, sessions.c.owner).join(sessions)


@dataclass(slots=True)
class Found:
    """The stored records that a list of ids names."""

    events: Sequence[Stored] = ()
    """Each with its session's `agent` and `owner`."""
    memories: Sequence[Memory] = ()
    collab_records: Sequence[CollabRecord] = ()

    def __bool__(self) -> bool:
        return bool(self.events or self.memories or self.collab_records)

    @property
    def every(self) -> list[Stored | Memory | CollabRecord]:
        return [*self.events, *self.memories, *self.collab_records]

    def without(self, uids: Collection[str]) -> "Found":
        return Found(
            [each for each in self.events if each.uid not in uids],
            [each for each in self.memories if each.uid not in uids],
            [each for each in self.collab_records if each.uid not in uids],
        )


def named(connection: Connection, project_id: int, uids: Collection[str]) -> Found:
    """Load a project's events, memories, tasks and messages that have these ids."""

    def wanted(table: Table) -> ColumnElement[bool]:
        return among(table.c.uid, bindparam("uids", listed(uids)))

    return Found(
        connection.execute(_EVENTS.where(wanted(events), sessions.c.project_id == project_id)).all(),
        [each for each in memories.where(connection, wanted(schema.memories)) if each.project_id == project_id],
        [
            each
            for kind in COLLAB_KINDS.values()
            for each in kind.where(connection, wanted(kind.table), kind.table.c.project_id == project_id)
        ],
    )


def forget(connection: Connection, found: Found, by: Caller, at: int) -> None:
    """Erase the records as if they had been forgotten here: with what was derived from them, and for good."""
    ids = [each.id for each in found.memories], [each.id for each in found.events]
    erasure.forget(
        connection, Selection(Choice(), *ids, collab_records=list(found.collab_records)), at, at + _SHRED_DELAY, by
    )


def remove(connection: Connection, project_id: int, found: Found, how: changes.State, at: int) -> None:
    """Delete the records, but not what was derived from them. No marker is left, since they may be shared again."""
    for memory in found.memories:
        saving.erase(connection, memory, how)
    for collab_record in found.collab_records:
        collab_record.erase(connection, how)
    for row in found.events:
        connection.execute(delete(sources).where(sources.c.event_id == row.id))
        journal.erase_event(connection, row)
    for session in filter(None, (records.by_id(connection, each) for each in {row.session_id for row in found.events})):
        gone = [row.uid for row in found.events if row.session_id == session.id]
        changes.note(connection, project_id, "event", gone, session.agent, how, personal=True)
        connection.execute(delete(checkpoints).where(checkpoints.c.session_id == session.id))
        records.change(connection, session, amendments=session.amendments + 1, erasures=session.erasures + 1)
        if connection.scalar(select(events.c.id).where(events.c.session_id == session.id).limit(1)):
            journal.recount(connection, session)
        else:
            journal.erase_session(connection, session)
    if found.events:
        while indexing.index_events(connection, 500, only_changed=True):
            pass
    if how == "withdrawn":
        quotations = Quotations({each.alias for each in found.memories} | {each.alias for each in found.collab_records})
        for row in found.events:
            quotations.add_event(row)
        quotations.erase(connection)
        jobs.enqueue(connection, erasure.SHRED, "", at + _SHRED_DELAY)
