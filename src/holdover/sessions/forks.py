"""Knows an event again in a fork, which copies its parent's rows under a new session id.

A copy keeps the ids that the harness gave to its row, its tool call and its turn. Only those that are long and random
count here, since two unrelated sessions may both have a `call_1`.
"""

import hashlib
import re
from collections.abc import Collection, Iterator

from sqlalchemy import ColumnElement, Connection, func, select

from holdover.events import MINUTE, Event
from holdover.sessions import matching
from holdover.sessions.records import Session
from holdover.store.schema import events, sessions

_UNIQUE = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[A-Za-z0-9]{20}")
# OpenClaw's rows have ids that are random but short, and so count only together with the row's words.
_SHORT = re.compile(r"[0-9a-f]{8}(?::|$)")


def event_names(kind: str, row: str | None, ref: str | None, turn: str | None, digest: str | None) -> list[str]:
    """Return the digests by which an event and its copies are known, in whichever session."""
    names = [each for each in dict.fromkeys((ref, row)) if each and _UNIQUE.search(each)]
    if digest and row and _SHORT.match(row):
        names.append(f"{row} {digest}")
    if digest and turn and _UNIQUE.search(turn) and kind in ("prompt", "reply"):
        names.append(f"{turn} {digest}")
    return [_hashed(f"{kind} {name}") for name in names]


def turn_names(turn: str | None) -> list[str]:
    """Return the digest by which all the events of a turn are known, if it has one."""
    return [_hashed(f"turn {turn}")] if turn and _UNIQUE.search(turn) else []


def stored_names(row: matching.Stored) -> list[str]:
    """Return the `event_names` of a row of `events`."""
    return event_names(row.kind, row.source_row, row.ref, row.turn, row.digest)


def has_unique_row(event: Event) -> bool:
    """True if no unrelated session can have a row with the id of this event's."""
    return bool(event.row and _UNIQUE.search(event.row))


def is_held_elsewhere(connection: Connection, session: Session, event: Event) -> bool:
    """True if a session of the project that was running at the event's time has its row, so that this is a copy."""
    if not has_unique_row(event):
        return False
    running = select(sessions.c.id).where(
        sessions.c.project_id == session.project_id,
        sessions.c.agent == session.agent,
        sessions.c.active_at >= event.at - MINUTE,
        sessions.c.started_at <= event.at + MINUTE,
        sessions.c.id != session.id,
    )
    original = select(events.c.id).where(events.c.session_id.in_(running), events.c.source_row == event.row)
    return connection.scalar(original.limit(1)) is not None


def was_running(connection: Connection, session_id: int, at: int) -> bool:
    """True if the session's hooks had begun by `at`. If so, an event of that time is its own and no copy."""
    hooked = events.c.session_id == session_id, events.c.delivery.is_not(None)
    first = connection.scalar(select(func.min(events.c.at)).where(*hooked))
    return first is not None and first <= at


def copies_of(connection: Connection, originals: Collection[ColumnElement[bool]]) -> Iterator[int]:
    """Yield the ids of the events that other sessions have copied from those which meet one of these conditions."""
    ids = select(
        *(events.c[name] for name in ("id", "session_id", "kind", "at", "source_row", "ref", "turn", "digest"))
    )
    holders: dict[str, set[int]] = {}
    for condition in originals:
        for row in connection.execute(ids.where(condition)):
            for name in stored_names(row):
                holders.setdefault(name, set()).add(row.session_id)
    chosen = {session_id for held_by in holders.values() for session_id in held_by}
    harnesses = {
        row.harness for row in connection.execute(select(sessions.c.id, sessions.c.harness)) if row.id in chosen
    }
    candidates = ids.join(sessions).where(sessions.c.harness.in_(harnesses), events.c.source_row.is_not(None))
    copies = [
        row
        for row in connection.execute(candidates)
        if any(name in holders and row.session_id not in holders[name] for name in stored_names(row))
    ]
    return (row.id for row in copies if not was_running(connection, row.session_id, row.at))


def _hashed(name: str) -> str:
    return hashlib.blake2b(name.encode(errors="replace"), digest_size=10).hexdigest()
