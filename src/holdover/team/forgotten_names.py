"""Carries the masking of a session's folders and branch from one store to another.

The forgotten text does not travel. A store that has the old name works out from the mask which part of it has gone.
"""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select

from holdover.events import Event
from holdover.forgetting import erasure, names
from holdover.sessions import masks
from holdover.sessions.exchange import SessionRecord
from holdover.sessions.records import Session
from holdover.store.database import among, listed
from holdover.store.schema import events, sessions


def follow(connection: Connection, session: Session, header: SessionRecord, arrived: Sequence[Event], at: int) -> bool:
    """Mask here what is masked in the arriving records. Return whether anything was."""
    pairs = [(getattr(header, name), getattr(session, name)) for name in ("folder", "workspace", "branch")]
    if folders := {event.id or "": event.cwd for event in arrived if masks.is_masked(event.cwd)}:
        stored = select(events.c.uid, events.c.cwd).where(among(events.c.uid, bindparam("uids")))
        stored = stored.where(events.c.session_id == session.id)
        pairs += [(folders[uid], cwd) for uid, cwd in connection.execute(stored, {"uids": listed(folders)})]
    hidden = {run for new, old in set(pairs) if new != old for run in masks.hidden_by(new, old)}
    if not hidden:
        return False
    found = names.of_sessions(connection, lambda text: any(run in text for run in hidden), sessions.c.id == session.id)
    erasure.forget_names(connection, found, at)
    return bool(found)
