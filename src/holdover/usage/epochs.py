"""Cuts a session into its epochs, and finds how each began."""

from bisect import bisect_left
from dataclasses import dataclass

from sqlalchemy import Connection, select

from holdover.events import Compaction, Prompt, Reply, SessionStarted, ToolCall
from holdover.handover.items import name_of
from holdover.sessions import delivered, records
from holdover.sessions.delivered import Copy
from holdover.sessions.records import END, Session
from holdover.store import schema
from holdover.store.schema import events
from holdover.text.packed import PackedItem
from holdover.text.quoting import RECOVERY

WATCHED = 1000
"""How many of an epoch's events are looked at. It bounds the work after each turn of a session that never compacts."""

_WORK = (Prompt.kind, ToolCall.kind, Reply.kind)


@dataclass(frozen=True, slots=True)
class Epoch:
    """The part of a session between two compactions."""

    number: int
    positions: range
    events: int
    through: int
    """The position of the last event that is looked at."""
    copies: tuple[Copy, ...]
    is_owed_a_brief: bool

    @property
    def brief(self) -> list[PackedItem] | None:
        """The items of its brief, which are none if it had none.

        None if it may have had one whose copy has lost items, is only prose, or has expired.
        """
        for copy in self.copies:
            if not copy.is_whole and (copy.told_of or copy.occasion == "compact"):
                return None
            if items := copy.content.items(name_of(RECOVERY)):
                return items
        return None if self.is_owed_a_brief else []


def of(connection: Connection, session: Session) -> list[Epoch]:
    """List the session's epochs.

    Harnesses report a compaction's signs in any order, so an epoch begins right after the last work before them.
    """
    own = events.c.session_id == session.id, events.c.subagent.is_(None)
    rows = connection.execute(select(events.c.position, events.c.kind).where(*own).order_by(events.c.position)).all()
    positions, work = [row.position for row in rows], [row.position for row in rows if row.kind in _WORK]
    owed = {-END: session.briefed}
    signs = select(events).where(*own, events.c.kind.in_((Compaction.kind, SessionStarted.kind)))
    for row in connection.execute(signs):
        match body := records.load_body(row):
            case Compaction(phase="after") | SessionStarted(source="compact"):
                if before := bisect_left(work, row.position):
                    start = work[before - 1] + 1
                    owed[start] = owed.get(start, False) or isinstance(body, SessionStarted)
    column = schema.copies.c
    handed = delivered.copies_where(connection, column.session_id == session.id, column.occasion != delivered.SUBAGENT)
    handed.reverse()
    starts, found = sorted(owed), []
    for number, (start, stop) in enumerate(zip(starts, [*starts[1:], END], strict=True)):
        first = bisect_left(positions, start)
        if count := min(bisect_left(positions, stop) - first, WATCHED):
            its = tuple(copy for copy in handed if start <= copy.position < stop)
            found.append(Epoch(number, range(start, stop), count, positions[first + count - 1], its, owed[start]))
    return found
