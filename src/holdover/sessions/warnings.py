"""Notes which warnings a session has had, so that none comes twice. A note holds a digest and no text."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import Connection, bindparam, select

from holdover.sessions import delivered
from holdover.sessions.records import Session
from holdover.store.prepared import Prepared
from holdover.store.schema import handed

_HEAD = "head"
_HEAD_SEEN = Prepared(
    select(handed.c.position).where(handed.c.session_id == bindparam("session"), handed.c.item == _HEAD)
)


def key_of(*parts: object) -> str:
    """Return the key of the warning about these things."""
    return f"warning:{hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()}"


def given(connection: Connection, session: Session) -> set[str]:
    """Return the keys of the warnings that the session has had in its current epoch."""
    return {key for key, how in delivered.already(connection, session).items() if how == "warned"}


def claim(connection: Connection, session: Session, keys: Iterable[str]) -> set[str]:
    """Note these warnings as given, and return those that were not yet. A parallel hook may have been first."""
    new = set(keys) - given(connection, session)
    delivered.note(connection, session, new, "warned")
    return new


def head_seen_at(connection: Connection, session: Session) -> int:
    """Return the time up to which the moves of the session's branch have been looked at, in any epoch."""
    return int(_HEAD_SEEN.scalar(connection, {"session": session.id}) or session.started_at)


def note_head_seen(connection: Connection, session: Session, at: int) -> None:
    """Note that the moves of the session's branch up to this time need no further warning."""
    delivered.note(connection, replace(session, position=at), [_HEAD], "warned")
