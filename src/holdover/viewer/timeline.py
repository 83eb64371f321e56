"""One page of a session: its events, and among them what was made of them and what the agent was handed."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from sqlalchemy import Connection, tuple_

from holdover.errors import NotFoundError
from holdover.sessions import delivered, records
from holdover.sessions.delivered import Copy
from holdover.sessions.records import END, Session
from holdover.state import checkpoints
from holdover.state.checkpoints import Checkpoint
from holdover.store import memories, schema
from holdover.store.memories import Memory
from holdover.store.schema import events
from holdover.viewer import entries
from holdover.viewer.entries import Entry

PAGE = 100
# The last page leaves room, so that it can grow under a reader.
_LAST_PAGE = 60
_LEAD = 12
_PLACE = tuple_(events.c.position, events.c.id)


@dataclass(frozen=True, slots=True)
class TimelineRow:
    """One row of a timeline."""

    kind: str
    """`event`, `memory`, `checkpoint` or `copy`."""
    at: int
    record: Entry | Memory | Checkpoint | Copy
    is_rewound: bool = False


@dataclass(frozen=True, slots=True)
class Stretch:
    """One page of a timeline."""

    rows: list[TimelineRow]
    first: str = ""
    """The short id of its first event."""
    has_earlier: bool = False
    later: str = ""
    """The short id of the event after its last."""


def stretch(connection: Connection, session: Session, how: str, event_id: int = 0) -> Stretch:
    """Return one page of a session's timeline.

    `how` is `first` or `last`; or `start`, `before` or `around`, with an event.
    """
    anchor = entries.read(connection, session, events.c.id == event_id, limit=1) if event_id else []
    if event_id and not anchor:
        raise NotFoundError(f"the session has no event e{event_id}; it may have been forgotten")
    back = {"last": _LAST_PAGE, "before": PAGE, "around": _LEAD}.get(how, 0)
    forward = 0 if how in ("last", "before") else PAGE - back
    point = (anchor[0].position, anchor[0].id) if anchor else (END if how == "last" else -END, 0)
    earlier = entries.read(connection, session, point > _PLACE, limit=back + 1, backwards=True)
    later = entries.read(connection, session, point <= _PLACE, limit=forward + 1)
    shown, following = [*reversed(earlier[:back]), *later[:forward]], later[forward:]
    if not shown:
        return Stretch([], later=following[0].alias if following else "")
    has_earlier = len(earlier) > back
    beside = _beside(
        connection, session, shown[0].at if has_earlier else -END, following[0].at - 1 if following else END
    )
    rewound, times = records.rewound_stretches(connection, session), list(accumulate((e.at for e in shown), max))
    placed = [
        *(
            (n, 0, TimelineRow("event", e.at, e, any(e.position in each for each in rewound)))
            for n, e in enumerate(shown, 1)
        ),
        *((bisect_right(times, row.at), 1, row) for row in beside),
    ]
    rows = [row for *_, row in sorted(placed, key=lambda each: (*each[:2], each[2].at))]
    return Stretch(rows, shown[0].alias, has_earlier, following[0].alias if following else "")


def _beside(connection: Connection, session: Session, since: int, until: int) -> list[TimelineRow]:
    """Return the memories, checkpoints and hand-overs to show among the events of a period."""
    column = schema.memories.c
    # Summaries are shown apart, and a compaction's is its event.
    made = memories.where(
        connection,
        *(column.session_key == session.key, column.agent.concat("") == session.agent, column.kind != "summary"),
        *(column.source_type != memories.COMPACTION, column.created_at.between(since, until)),
        column.project_id.is_(None) | (column.project_id + 0 == session.project_id),
    )
    saved = checkpoints.listing(connection, schema.checkpoints.c.created_at.between(since, until), session=session)
    handed = delivered.copies_where(
        connection, schema.copies.c.session_id == session.id, schema.copies.c.at.between(since, until)
    )
    return [
        *(TimelineRow("memory", memory.created_at, memory) for memory in made),
        *(TimelineRow("checkpoint", checkpoint.created_at, checkpoint) for checkpoint in saved),
        *(TimelineRow("copy", copy.at, copy) for copy in handed),
    ]
