"""What a session has been handed in its current epoch, so that nothing is handed over twice."""

from collections.abc import Iterable
from typing import Literal

from sqlalchemy import Connection, bindparam, select

from holdover.sessions.records import Session
from holdover.store.database import upsert
from holdover.store.prepared import Prepared
from holdover.store.schema import handed, sessions

How = Literal["injected", "recalled", "stored"]

_OF_EPOCH = Prepared(
    select(handed.c.item, handed.c.how).where(
        handed.c.session_id == bindparam("session"), handed.c.epoch == bindparam("epoch")
    )
)
_EXISTS = Prepared(select(sessions.c.id).where(sessions.c.id == bindparam("session")))
_INSERT = upsert(handed)
_NOTE = Prepared(
    _INSERT.on_conflict_do_update(
        index_elements=handed.primary_key, set_={name: _INSERT.excluded[name] for name in ("epoch", "how", "position")}
    )
)


def already(connection: Connection, session: Session | None) -> dict[str, How]:
    """By alias, such as `m12`."""
    rows = _OF_EPOCH.run(connection, {"session": session.id, "epoch": session.epoch}) if session else ()
    return {row.item: row.how for row in rows}


def received(connection: Connection, session: Session | None) -> dict[str, How]:
    """Without what it saved itself, which was never handed to it."""
    return {alias: how for alias, how in already(connection, session).items() if how != "stored"}


def between(connection: Connection, session: Session, positions: range) -> list[tuple[str, How, int]]:
    """What it was last handed while it was at one of these positions, how, and at which."""
    within = handed.c.position.between(positions.start, positions.stop - 1)
    query = select(handed).where(handed.c.session_id == session.id, handed.c.how != "stored", within)
    return [(row.item, row.how, row.position) for row in connection.execute(query)]


def note(connection: Connection, session: Session, items: Iterable[str], how: How) -> None:
    """The session may have been forgotten since it was read."""
    when = {"session_id": session.id, "epoch": session.epoch, "position": session.position}
    rows = [{**when, "item": item, "how": how} for item in items]
    if rows and _EXISTS.scalar(connection, {"session": session.id}):
        _NOTE.run_many(connection, rows)
