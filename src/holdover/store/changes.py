"""Logs which records have changed in the projects that are shared with a team.

On a user's machine the changes are the outbox, and go once the server has them. On a server they stay, as the feed that
machines read. A change names its record and holds none of its text. Each project numbers its own under the lock of its
row in `shares`, so numbers commit in order on any database.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    bindparam,
    delete,
    func,
    select,
    text,
    update,
)

from holdover.events import is_teammate
from holdover.store.database import among, listed, upsert
from holdover.store.prepared import Prepared
from holdover.store.schema import memories, metadata

Level = Literal["memories", "sessions", "leaving", "served"]
"""What a machine shares of a project. `leaving` lasts until all is withdrawn, and a server's own are `served`."""
Kind = Literal["event", "memory", "task", "message"]
State = Literal["changed", "dropped", "withdrawn", "forgotten"]
"""All but the first are gone: taken back by rules, no longer shared, or never to come back."""

_Id = BigInteger().with_variant(Integer, "sqlite")
_ORIGIN = "changes come from"

shares = Table(
    "shares",
    metadata,
    Column("project_id", _Id, ForeignKey("projects.id"), primary_key=True, autoincrement=False),
    Column("repository", Text, nullable=False, unique=True),
    Column("level", Text, nullable=False),
    Column("last", BigInteger, nullable=False),
    Column("pulled", BigInteger, nullable=False),
    Column("server", Text, nullable=False),
)

changes = Table(
    "changes",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("project_id", _Id, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("number", BigInteger, nullable=False),
    Column("audience", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("refusal", Text, nullable=False),
    Column("member", Text, nullable=False),
    Index("changes_in_order", "project_id", "audience", "number"),
)

# Spelled as in the index that serves it.
MIRRORED = text("owner != 'local'")
Index(
    "memories_of_team",
    *(memories.c[name] for name in ("project_id", "kind", "type", "pinned", "importance", "created_at")),
    sqlite_where=MIRRORED,
)


@dataclass(frozen=True, slots=True)
class Share:
    """A project that is shared, and how far its syncing has got."""

    project_id: int
    repository: str
    """The name that it has on every machine."""
    level: Level
    last: int = 0
    """The number of its latest change here."""
    pulled: int = 0
    """How far the server's changes have been read."""
    server: str = ""
    """The name of the feed that `pulled` counts in: the server's origin, and then what a server has here."""


@dataclass(frozen=True, slots=True)
class Change:
    """The latest change to one record of a shared project."""

    uid: str
    project_id: int
    kind: Kind
    state: State
    number: int
    audience: str
    """On a server, the one member who gets it. Empty for all."""
    origin: str
    """On a server, the store that has it already."""
    refusal: str
    """On a machine, why the server did not take it."""
    member: str
    """On a server, whose record it is, which stays known when the record has gone."""


_SHARE = Prepared(select(shares).where(shares.c.project_id == bindparam("project")))
_COUNT = (
    update(shares)
    .where(shares.c.project_id == bindparam("project"))
    .values(last=shares.c.last + bindparam("count"))
    .returning(shares.c.last)
)
_NEW = upsert(changes)
_NOTE = _NEW.on_conflict_do_update(
    index_elements=changes.primary_key,
    set_={name: _NEW.excluded[name] for name in ("kind", "state", "number", "audience", "origin", "refusal")},
)
_AS_READ = [changes.c[name] == bindparam(f"its_{name}") for name in ("uid", "project_id", "number")]


def share_of(connection: Connection, project_id: int | None) -> Share | None:
    """Return a project's share, or None if it is not shared."""
    row = _SHARE.first(connection, {"project": project_id}) if project_id else None
    return Share(*row) if row else None


def shared(connection: Connection, *conditions: ColumnElement[bool]) -> list[Share]:
    """List the shares that meet the conditions, by repository."""
    return [Share(*row) for row in connection.execute(select(shares).where(*conditions).order_by(shares.c.repository))]


def note(
    connection: Connection,
    project_id: int | None,
    kind: Kind,
    uids: Sequence[str],
    agent: str,
    state: State = "changed",
    *,
    personal: bool = False,
) -> None:
    """Log that these records changed, if their project is shared. Call it in the transaction that changes them.

    What is `personal` goes only to its owner's other machines.
    """
    if not uids or (share := share_of(connection, project_id)) is None:
        return
    origin, member = connection.info.get(_ORIGIN, ""), agent.partition("/")[0]
    audience = member if personal else ""
    if share.level != "served":
        # Of a teammate's records, only how a task or a message stands can be changed from here.
        is_theirs = is_teammate(agent) and (kind in ("event", "memory") or state != "changed")
        is_kept = state == "changed" and (share.level == "leaving" or (personal and share.level != "sessions"))
        if origin or is_theirs or is_kept:
            return
        audience = ""
    uids = list(dict.fromkeys(uids))
    first = connection.execute(_COUNT, {"project": project_id, "count": len(uids)}).scalar_one() - len(uids) + 1
    same = {"project_id": project_id, "kind": kind, "state": state, "audience": audience, "origin": origin}
    same |= {"refusal": "", "member": member}
    connection.execute(_NOTE, [{"uid": uid, "number": n, **same} for n, uid in enumerate(uids, first)])


@contextmanager
def coming_from(connection: Connection, origin: str) -> Iterator[None]:
    """Attribute the changes made within the block to the store `origin`, so that they are not sent back to it."""
    before, connection.info[_ORIGIN] = connection.info.get(_ORIGIN, ""), origin
    try:
        yield
    finally:
        connection.info[_ORIGIN] = before


def after(
    connection: Connection, share: Share, number: int, limit: int, audience: str = "", *conditions: ColumnElement[bool]
) -> list[Change]:
    """List an audience's changes after `number` in order, up to the last that `share` knows of."""
    query = select(changes).where(changes.c.project_id == share.project_id, changes.c.audience == audience)
    query = query.where(changes.c.number > number, changes.c.number <= share.last, *conditions)
    return [Change(*row) for row in connection.execute(query.order_by(changes.c.number).limit(limit))]


def named(connection: Connection, project_id: int, uids: Iterable[str]) -> dict[str, Change]:
    """Return the logged changes of these records, by id."""
    query = select(changes).where(changes.c.project_id == project_id, among(changes.c.uid, bindparam("uids")))
    return {row.uid: Change(*row) for row in connection.execute(query, {"uids": listed(uids)})}


def settle(connection: Connection, sent: Iterable[Change]) -> None:
    """Take sent changes out of the outbox, except those whose record has changed again since."""
    if rows := [_as_read(change) for change in sent]:
        connection.execute(delete(changes).where(*_AS_READ), rows)


def set_aside(connection: Connection, change: Change, refusal: str) -> None:
    """Mark a change as refused by the server, so that it is not sent again until `retry_refused`."""
    connection.execute(update(changes).where(*_AS_READ).values(refusal=refusal), _as_read(change))


def retry_refused(connection: Connection) -> None:
    connection.execute(update(changes).where(changes.c.refusal != "").values(refusal=""))


def outbox(connection: Connection, share: Share) -> dict[str, int]:
    """Count the outbox's changes by the reason for their refusal. Those that wait are under the empty string."""
    query = select(changes.c.refusal, func.count()).where(changes.c.project_id == share.project_id)
    return dict(connection.execute(query.group_by(changes.c.refusal)).all())


def has_waiting(connection: Connection) -> bool:
    """True if any project has a change that waits to be sent."""
    ours = select(shares.c.project_id).where(shares.c.level != "served")
    query = select(changes.c.uid).where(changes.c.project_id.in_(ours), changes.c.refusal == "")
    return connection.scalar(query.limit(1)) is not None


def _as_read(change: Change) -> dict[str, str | int]:
    return {"its_uid": change.uid, "its_project_id": change.project_id, "its_number": change.number}
