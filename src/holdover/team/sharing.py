"""Sets what of a project is shared. The server holds what is shared now, so sharing less withdraws the rest."""

from dataclasses import asdict, replace
from itertools import groupby

from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, select, true, update

from holdover.errors import ConflictError
from holdover.events import LOCAL_OWNER
from holdover.store import changes, schema
from holdover.store.changes import Kind, Level, Share, State, shares
from holdover.store.database import fact, new_uid, set_fact
from holdover.store.schema import events, memories, sessions
from holdover.team import removal, withdrawals

CHOSEN = shares.c.level != "served"
"""The projects that this home shares with a server, and not as one."""

_CHUNK = 2000
_REREAD = "team reread:"
_COLLAB_TABLES: dict[Kind, Table] = {"task": schema.tasks, "message": schema.messages}


def share(connection: Connection, project_id: int, repository: str, level: Level) -> None:
    """Share a project at this level, and queue what must be sent or withdrawn as a result."""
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
    """Stop sharing a project: withdraw what this machine has sent, and remove its copies of others' records."""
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
    """Remove the project's records that came from other machines."""
    queries = [
        select(events.c.uid).join(sessions).where(*_within(sessions, old.project_id, own=False)),
        *(
            select(each.c.uid).where(*_within(each, old.project_id, own=False))
            for each in (memories, *_COLLAB_TABLES.values())
        ),
    ]
    with changes.coming_from(connection, "the server"):
        for query in queries:
            while uids := connection.scalars(query.limit(_CHUNK)).all():
                found = removal.named(connection, old.project_id, uids)
                removal.remove(connection, old.project_id, found, "withdrawn", at)


def end(connection: Connection, old: Share) -> None:
    """Delete a share and its change log, without telling the server."""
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
    """Save a share's level, cursor and feed."""
    values = {"level": new.level, "pulled": new.pulled, "server": new.server}
    connection.execute(update(shares).where(shares.c.project_id == new.project_id).values(values))


def reread(connection: Connection, share: Share) -> None:
    """Have the server's feed read from its start, including this store's own changes, which may be gone here."""
    store(connection, replace(share, pulled=0))
    set_fact(connection, f"{_REREAD}{share.project_id}", "")


def rereads_through(connection: Connection, share: Share) -> int | None:
    """Return the number up to which the feed is read again, or None until the server has answered."""
    found = fact(connection, f"{_REREAD}{share.project_id}")
    return int(found) if found else None


def end_rereading_at(connection: Connection, share: Share, number: int) -> None:
    set_fact(connection, f"{_REREAD}{share.project_id}", str(number))


def renew_feed(connection: Connection, served: Share) -> Share:
    """Rename a server's feed, so that no machine trusts its cursor or its record of what it has sent."""
    renewed = replace(served, server=f"/{new_uid()}")
    store(connection, renewed)
    return renewed


def note_all(connection: Connection, project_id: int, *, own: bool | None = None) -> None:
    """Log every record of a project as changed, so that it is sent.

    Events come first, so that what cites them finds them.
    """
    _note_personal(connection, project_id, "changed", own=own)
    _note_common(connection, project_id, "changed", own=own)


def _note_personal(connection: Connection, project_id: int, state: State, *, own: bool | None) -> None:
    """Log the events and observations, which are shared only at the level `sessions`."""
    for session in connection.execute(select(sessions).where(*_within(sessions, project_id, own=own))).all():
        uids = select(events.c.uid).where(events.c.session_id == session.id).order_by(events.c.position)
        found = connection.scalars(uids).all()
        changes.note(connection, project_id, "event", found, session.agent, state, personal=True)
    observed = memories.c.kind == "observation"
    _note(connection, project_id, "memory", state, memories, observed, own=own, personal=True)


def _note_common(connection: Connection, project_id: int, state: State, *, own: bool | None) -> None:
    """Log the other memories, the tasks and the messages, which are shared at every level."""
    _note(connection, project_id, "memory", state, memories, memories.c.kind.in_(("memory", "summary")), own=own)
    for kind, table in _COLLAB_TABLES.items():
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
    if table is memories:
        condition &= ~table.c.private
    query = select(table.c.agent, table.c.uid).where(condition, *_within(table, project_id, own=own))
    for agent, rows in groupby(connection.execute(query.order_by(table.c.agent, table.c.id)).all(), lambda row: row[0]):
        changes.note(connection, project_id, kind, [row.uid for row in rows], agent, state, personal=personal)


def _within(table: Table, project_id: int, *, own: bool | None) -> list[ColumnElement[bool]]:
    """Return the conditions for a project's rows. `own` is whether they were made on this machine, or None for all."""
    is_own = table.c.owner == LOCAL_OWNER
    conditions = [table.c.project_id == project_id]
    if own is not None:
        conditions.append(is_own if own else ~is_own)
    return conditions


def _waiting(old: Share) -> tuple[ColumnElement[bool], ...]:
    return changes.changes.c.project_id == old.project_id, changes.changes.c.state == "changed"
