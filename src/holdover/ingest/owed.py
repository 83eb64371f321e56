"""Tracks the hand-overs that a session missed, because its harness could not inject or the daemon was late."""

from dataclasses import replace

from sqlalchemy import Connection, select, update

from holdover.events import Compaction, Event, Prompt, Reply, SessionStarted, ToolCall
from holdover.sessions import records
from holdover.sessions.records import Session
from holdover.store.schema import events, sessions

_WORK = (Prompt.kind, ToolCall.kind, Reply.kind)


def owe(connection: Connection, session: Session, start: SessionStarted) -> None:
    """Note that the session's next hook has to bring what this start did not get."""
    records.change(connection, session, owed_start=start.source)


def settle(connection: Connection, session: Session) -> bool:
    """Note that nothing is owed any more. Return False if the hook of a parallel tool call was first."""
    owing = update(sessions).where(sessions.c.id == session.id, sessions.c.owed_start != "")
    session.owed_start = ""
    return bool(connection.execute(owing.values(owed_start="")).rowcount)


def unanswered_start(connection: Connection, session: Session, event: Event) -> Event | None:
    """Return the start whose first prompt is `event`, or a new one, not yet stored, for a compaction that has none."""
    if session.epoch_opened_by == Compaction.kind:
        body, ref = SessionStarted("compact"), f"compacted:{session.epoch}"
        return replace(event, body=body, ref=ref, position=0, had_private=False)
    if not isinstance(event.body, Prompt):
        return None
    kinds = events.c.kind.in_((*_WORK, SessionStarted.kind))
    query = select(events.c.position).where(events.c.session_id == session.id, kinds, events.c.at < event.at)
    if (position := connection.scalar(query.order_by(events.c.position.desc()).limit(1))) is None:
        return None
    found = records.read_events(connection, session, position - 1, position)
    return next(
        (each for each in found if isinstance(each.body, SessionStarted) and each.body.source != "compact"), None
    )


def active_before(connection: Connection, session: Session, start: Event) -> int | None:
    """Return when work was last done in the session before `start`."""
    earlier = events.c.session_id == session.id, events.c.kind.in_(_WORK), events.c.position < start.position
    at: int | None = connection.scalar(select(events.c.at).where(*earlier).order_by(events.c.position.desc()).limit(1))
    return at
