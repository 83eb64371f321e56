"""Tracks the hand-overs that a session missed, because its harness could not inject or the daemon was late."""

from dataclasses import replace

from sqlalchemy import Connection, select, update

from holdover.analysis.prompts import continuation
from holdover.events import Compaction, Event, Prompt, Reply, SessionStarted, ToolCall
from holdover.sessions import records
from holdover.sessions.records import Session
from holdover.store.schema import events, sessions

_WORK = (Prompt.kind, ToolCall.kind, Reply.kind)


def owe(connection: Connection, session: Session, event: Event) -> None:
    """Note that the session's next hook has to bring what this event did not get, if it is a start or asks to go on."""
    if isinstance(event.body, SessionStarted):
        records.change(connection, session, owed_start=event.body.source)
    elif is_worth_owing(event):
        records.change(connection, session, owed_prompt=event.at)


def is_worth_owing(event: Event) -> bool:
    """Return whether the event's hand-over is still of use at a later hook."""
    if isinstance(event.body, Prompt):
        return event.body.via == "typed" and continuation.wish_to_go_on(event.body.text) is not None
    return isinstance(event.body, SessionStarted)


def debts(connection: Connection, session: Session, event: Event) -> list[Event]:
    """Return the events whose hand-overs the session is owed, in order. `event` is the one that can bring them."""
    found = []
    if session.owed_start:
        found.append(replace(event, body=SessionStarted(session.owed_start), position=session.position))
    if session.owed_prompt:
        prompts = records.prompts_before(connection, session, records.END)
        found += [prompt for prompt in prompts if prompt.at == session.owed_prompt][:1]
    return found


def settle(connection: Connection, session: Session, event: Event) -> bool:
    """Note that this start or prompt is owed no more. Return False if the hook of a parallel tool call was first."""
    if isinstance(event.body, SessionStarted):
        column, session.owed_start = sessions.c.owed_start, ""
    else:
        column, session.owed_prompt = sessions.c.owed_prompt, 0
    nothing = getattr(session, column.name)
    owing = update(sessions).where(sessions.c.id == session.id, column != nothing)
    return bool(connection.execute(owing.values({column: nothing})).rowcount)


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
