"""Choosing what of a project is shared. The server holds what is shared now, so sharing less withdraws the rest."""

from dataclasses import asdict, replace
from itertools import groupby

from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, select, true, update

from holdover.errors import ConflictError
from holdover.events import LOCAL_OWNER
from holdover.store import changes, schema
from holdover.store.changes import Kind, Level, Share, State, shares
from holdover.store.database import fact, new_uid, set_fact
from holdover.store.schema import events, memories, sessions
from holdover.team import removing, withdrawals

CHOSEN = shares.c.level != "served"
"""The projects that this home shares with a server, and not as one."""

_CHUNK = 2000
_REREAD = "team reread:"
_POSTINGS: dict[Kind, Table] = {"task": schema.tasks, "message": schema.messages}


def share(connection: Connection, project_id: int, repository: str, level: Level) -> None:
    old = changes.share_of(connection, project_id)
    if old and old.repository != repository:
        raise ConflictError(f"it is shared as {old.repository}. Stop that first, with `holdover share --off`.")
    if not old and changes.shared(connection, shares.c.repository == repository):
        raise ConflictError(f"another project here is shared as {repository}. Give this one a name with --as.")
    withdrawals.revoke(connection, repository)
    if old is None:
        connection.execute(insert(shares).values(asdict(Share(project_id, repository, level))))
    elif old.level == level:
        return
    else:
        store(connection, replace(old, level=level))
    if old is None or old.level == "leaving":
        reread(connection, replace(old, level=level) if old else Share(project_id, repository, level))
    if old and old.level == "sessions":
        _note_personal(connection, project_id, "withdrawn", own=True)
    else:
        note_all(connection, project_id, own=True)


def leave(connection: Connection, old: Share, at: int) -> None:
    """Withdraws what this machine has sent, and removes its copies of what others have."""
    if not old.server:
        end(connection, old)  # The server has not heard of it, and need not.
        return
    store(connection, replace(old, level="leaving"))
    withdrawals.remember(connection, old)
    connection.execute(delete(changes.changes).where(*_waiting(old)))
    _note_common(connection, old.project_id, "withdrawn", own=True)
    if old.level == "sessions":
        _note_personal(connection, old.project_id, "withdrawn", own=True)
    drop_copies(connection, old, at)


def drop_copies(connection: Connection, old: Share, at: int) -> None:
    queries = [
        select(events.c.uid).join(sessions).where(*_within(sessions, old.project_id, own=False)),
        *(
            select(each.c.uid).where(*_within(each, old.project_id, own=False))
            for each in (memories, *_POSTINGS.values())
        ),
    ]
    with changes.coming_from(connection, "the server"):
        for query in queries:
            while uids := connection.scalars(query.limit(_CHUNK)).all():
                found = removing.named(connection, old.project_id, uids)
                removing.remove(connection, old.project_id, found, "withdrawn", at)


def end(connection: Connection, old: Share) -> None:
    connection.execute(delete(changes.changes).where(changes.changes.c.project_id == old.project_id))
    connection.execute(delete(shares).where(shares.c.project_id == old.project_id))


def removals_waiting(connection: Connection, share: Share) -> int:
    """Count the forgettings and withdrawals that the server has yet to take, including those that it refused."""
    if not share.server:
        return 0  # Nothing has been sent.
    outbox = changes.changes.c
    is_removal = outbox.state.in_(("forgotten", "withdrawn"))
    return connection.scalar(select(func.count()).where(outbox.project_id == share.project_id, is_removal)) or 0


def store(connection: Connection, new: Share) -> None:
    values = {"level": new.level, "pulled": new.pulled, "server": new.server}
    connection.execute(update(shares).where(shares.c.project_id == new.project_id).values(values))


def reread(connection: Connection, share: Share) -> None:
    """Reads the server's feed from its start, also what this store has changed last, since it may be gone here."""
    store(connection, replace(share, pulled=0))
    set_fact(connection, f"{_REREAD}{share.project_id}", "")


def rereads_through(connection: Connection, share: Share) -> int | None:
    """The number up to which the feed is read again. None until the server has been heard."""
    found = fact(connection, f"{_REREAD}{share.project_id}")
    return int(found) if found else None


def end_rereading_at(connection: Connection, share: Share, number: int) -> None:
    set_fact(connection, f"{_REREAD}{share.project_id}", str(number))


def renew_feed(connection: Connection, served: Share) -> Share:
    """On a server: the feed gets another name, so that no machine trusts its cursor, or what it has sent."""
    store(connection, renewed := replace(served, server=f"/{new_uid()}"))
    return renewed


def note_all(connection: Connection, project_id: int, *, own: bool | None = None) -> None:
    """Events come first, so that what cites them finds them."""
    _note_personal(connection, project_id, "changed", own=own)
    _note_common(connection, project_id, "changed", own=own)


def _note_personal(connection: Connection, project_id: int, state: State, *, own: bool | None) -> None:
    for session in connection.execute(select(sessions).where(*_within(sessions, project_id, own=own))).all():
        uids = select(events.c.uid).where(events.c.session_id == session.id).order_by(events.c.position)
        found = connection.scalars(uids).all()
        changes.note(connection, project_id, "event", found, session.agent, state, personal=True)
    observed = memories.c.kind == "observation"
    _note(connection, project_id, "memory", state, memories, observed, own=own, personal=True)


def _note_common(connection: Connection, project_id: int, state: State, *, own: bool | None) -> None:
    _note(connection, project_id, "memory", state, memories, memories.c.kind != "observation", own=own)
    for kind, table in _POSTINGS.items():
        _note(connection, project_id, kind, state, table, true(), own=own)


def _note(
    connection: Connection,
    project_id: int,
    kind: Kind,
    state: State,
    table: Table,
    condition: ColumnElement[bool],
    *,
    own: bool | None,
    personal: bool = False,
) -> None:
    condition &= ~table.c.private if table is memories else true()
    query = select(table.c.agent, table.c.uid).where(condition, *_within(table, project_id, own=own))
    for agent, rows in groupby(connection.execute(query.order_by(table.c.agent, table.c.id)).all(), lambda row: row[0]):
        changes.note(connection, project_id, kind, [row.uid for row in rows], agent, state, personal=personal)


def _within(table: Table, project_id: int, *, own: bool | None) -> list[ColumnElement[bool]]:
    """`own` is whether it was made on this machine, or None for both."""
    is_own = table.c.owner == LOCAL_OWNER
    return [table.c.project_id == project_id, *([] if own is None else [is_own if own else ~is_own])]


def _waiting(old: Share) -> tuple[ColumnElement[bool], ...]:
    return changes.changes.c.project_id == old.project_id, changes.changes.c.state == "changed"
