"""Tracks which sessions are live, and which of a harness's two runtime paths records each."""

from sqlalchemy import ColumnElement, Connection, func, or_, select

from holdover.errors import ConflictError
from holdover.events import HOUR
from holdover.sessions import records
from holdover.sessions.records import NOT_ENDED, Session
from holdover.store.schema import sessions

LIFE = 4 * HOUR
PATHS = ("plugin", "legacy")


def seen_at(session: Session) -> int:
    """Return when the session last gave any sign of life."""
    return max(session.seen_at, session.active_at or 0, session.started_at)


def is_live(session: Session, at: int) -> bool:
    """True if the session has not ended, and was seen within `LIFE` before `at`."""
    return not session.has_ended and at - seen_at(session) < LIFE


def claim(connection: Connection, session: Session, path: str, at: int, *, takes: bool = True) -> None:
    """Keep the session live and, if `takes` and it is free, reserve it for this runtime path.

    Raise `ConflictError` if the other path holds it. A call that names no path reserves nothing.
    """
    held = session.runtime_path if is_live(session, at) else ""
    if path in PATHS and held not in ("", path):
        raise ConflictError(f"the session is claimed by the {held} runtime path")
    taken: dict[str, str | int] = {}
    if not held:
        takes = takes and path in PATHS
        taken = {"runtime_path": path if takes else "", "claimed_at": at if takes else 0}
    records.change(connection, session, seen_at=at, **taken)


def is_outranked(session: Session | None, path: str, at: int) -> bool:
    """True if a legacy hook should leave the session to the plugin.

    Among Holdover's own hooks the plugin wins, whichever came first, since it sees more.
    """
    return session is not None and (path, session.runtime_path) == ("legacy", "plugin") and is_live(session, at)


def take_over(connection: Connection, session: Session, path: str, at: int) -> None:
    """Give the session to this runtime path, whichever held it."""
    if path in PATHS and path != session.runtime_path:
        records.change(connection, session, runtime_path=path, claimed_at=at)


def release(connection: Connection, session: Session) -> None:
    """Free the session for either runtime path."""
    records.change(connection, session, runtime_path="", claimed_at=0)


def live(connection: Connection, at: int, *conditions: ColumnElement[bool], limit: int = 500) -> list[Session]:
    """List the live sessions that meet the conditions, the latest first."""
    query = records.SESSIONS.where(*_live(at), *conditions).order_by(sessions.c.position.desc()).limit(limit)
    return [Session(*row) for row in connection.execute(query)]


def count_live(connection: Connection, at: int, *conditions: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.count()).where(*_live(at), *conditions)) or 0


def _live(at: int) -> tuple[ColumnElement[bool], ...]:
    times = sessions.c.seen_at, sessions.c.active_at, sessions.c.started_at
    return NOT_ENDED, or_(*(time > at - LIFE for time in times))
