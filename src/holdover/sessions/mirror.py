"""Keeps a copy of a session that another machine records. Its events are known by their ids, and are not distilled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection, bindparam, insert, select

from holdover.events import Compaction, Event
from holdover.sessions import journal, matching, records
from holdover.sessions.journal import Scrubbed
from holdover.sessions.markers import SessionMarkers
from holdover.sessions.records import END, Session
from holdover.store import changes
from holdover.store.database import among, listed
from holdover.store.schema import events, unindexed

_BY_UIDS = select(events).where(among(events.c.uid, bindparam("uids")))
_TAKEN = {
    name: select(events.c[name]).where(
        events.c.session_id == bindparam("session"), events.c[name].is_not(None), among(events.c[name], bindparam("of"))
    )
    for name in ("ref", "source_row")
}
_INSERT = insert(events).returning(events.c.id)


@dataclass(frozen=True, slots=True)
class LeftOut:
    """The ids of the events that `mirror` did not store."""

    foreign: list[str]
    """The ids that are another session's."""
    forgotten: list[str]
    """Those forgotten by id or by text, but not by a stretch, whose end is a time on this machine's clock."""


def mirror(connection: Connection, session: Session, arrived: Sequence[Scrubbed]) -> LeftOut:
    """Add or update a session's events as another machine sent them, and return those that were left out."""
    hidden = SessionMarkers(connection, session.key, session.agent)
    latest = {each.event.id or "": _admitted(hidden, each.event) for each in arrived}
    wanted = {uid: event for uid, event in latest.items() if event}
    known = {row.uid: row for row in connection.execute(_BY_UIDS, {"uids": listed(wanted)})}
    before, earliest, changed = replace(session), END, []
    for uid, row in known.items():
        if row.session_id == session.id and _update(connection, row, wanted[uid]):
            earliest = min(earliest, row.position, wanted[uid].position)
            session.position = max(session.position, wanted[uid].position)
            changed.append(uid)
    if new := _without_twins(connection, session, [event for uid, event in wanted.items() if uid not in known]):
        rows = [journal.row_of(session, event, matching.digest(event)) for event in new]
        connection.execute(insert(unindexed), [{"event_id": each} for each in connection.scalars(_INSERT, rows).all()])
        for event in new:
            journal.tally(session, event)
            earliest = min(earliest, event.position)
            changed.append(event.id or "")
    journal.save_session(connection, session, before, earliest)
    changes.note(connection, session.project_id, "event", changed, session.agent, personal=True)
    unwanted = (each.event for each in arrived if each.event.id not in wanted)
    forgotten = [event.id or "" for event in unwanted if not hidden.hides(event.position)]
    return LeftOut([uid for uid, row in known.items() if row.session_id != session.id], forgotten)


def _admitted(hidden: SessionMarkers, event: Event) -> Event | None:
    """Return the event as it may be stored here, or None if it was forgotten."""
    if hidden.is_forgotten(event, by_digest=False):
        return None
    event = hidden.with_masks(event)
    if isinstance(event.body, Compaction) and hidden.has_gaps:
        return replace(event, body=replace(event.body, text=""))  # It may retell what has gone.
    return event


def _update(connection: Connection, row: matching.Stored, event: Event) -> bool:
    """Make a stored row match the event, and return whether it changed."""
    is_rewritten = event.body.kind == row.kind and records.load_body(row) != event.body
    if is_rewritten:
        journal.rewrite_event(connection, row, event.body)
    if is_moved := (row.position, row.source_row, row.subagent) != (event.position, event.row, event.subagent):
        journal.move_event(connection, row, event)
    return is_rewritten or is_moved


def _without_twins(connection: Connection, session: Session, new: list[Event]) -> list[Event]:
    """Drop the events that are stored under another id, as when two machines have read the same transcript."""
    names = {event.id: ("ref", event.ref) if event.ref else ("source_row", event.row) for event in new}
    taken: set[tuple[str, str | None]] = set()
    for column, query in _TAKEN.items():
        if values := [value for name, value in names.values() if name == column and value]:
            taken |= {
                (column, each) for each in connection.scalars(query, {"session": session.id, "of": listed(values)})
            }
    kept = []
    for event in new:
        if (name := names[event.id]) not in taken:
            kept.append(event)
            if event.ref:
                taken.add(name)
    return kept
