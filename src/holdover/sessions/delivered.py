"""Records what a session has been handed since its last compaction, so that nothing is handed over twice."""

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
    """Return how the session came by each item in its current epoch, keyed by alias, such as `m12`."""
    rows = _OF_EPOCH.run(connection, {"session": session.id, "epoch": session.epoch}) if session else ()
    return {row.item: row.how for row in rows}


def received(connection: Connection, session: Session | None) -> dict[str, How]:
    """Return the items of `already` without those that the session saved itself, which were never handed to it."""
    return {alias: how for alias, how in already(connection, session).items() if how != "stored"}


def between(connection: Connection, session: Session, positions: range) -> list[tuple[str, How, int]]:
    """List the alias, manner and position of each item that was last handed over at one of these positions."""
    within = handed.c.position.between(positions.start, positions.stop - 1)
    query = select(handed).where(handed.c.session_id == session.id, handed.c.how != "stored", within)
    return [(row.item, row.how, row.position) for row in connection.execute(query)]


def note(connection: Connection, session: Session, items: Iterable[str], how: How) -> None:
    """Record that the session has these items. Do nothing if it has been forgotten since it was read."""
    when = {"session_id": session.id, "epoch": session.epoch, "position": session.position}
    rows = [{**when, "item": item, "how": how} for item in items]
    if rows and _EXISTS.scalar(connection, {"session": session.id}):
        _NOTE.run_many(connection, rows)
