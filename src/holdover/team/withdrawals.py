"""Keeps what a machine has withdrawn off the server, also after the server has gone back to a backup.

A machine tells the server now and then what it does not share, and the server removes whatever it still has of that.
So neither needs a list of the records, which may be gone from the machine by then.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, select

from holdover.events import LOCAL_OWNER
from holdover.store import schema
from holdover.store.changes import Share, changes
from holdover.store.database import fact, set_fact
from holdover.store.schema import events, memories, sessions
from holdover.team import removal
from holdover.team.wire import Withdrawal

FACT = "team withdrawals"
"""The fact that lists the repositories that this machine has stopped sharing."""

_CHUNK = 2000
_MOST_ORIGINS = 100
_MOST_REPOSITORIES = 1000


def digest(repository: str) -> str:
    """Return the name by which a withdrawal knows its repository. It tells another team's server nothing."""
    return hashlib.blake2b(repository.encode(errors="replace"), digest_size=16).hexdigest()


def remember(connection: Connection, share: Share) -> None:
    """Record that this machine has withdrawn everything of a repository."""
    _store(connection, _remembered(connection) | {digest(share.repository): _origins(connection, share.project_id)})


def revoke(connection: Connection, repository: str) -> None:
    """Drop the record of a withdrawal, because the repository is shared again."""
    known = _remembered(connection)
    if known.pop(digest(repository), None) is not None:
        _store(connection, known)


def to_repeat(connection: Connection, shared: Sequence[Share]) -> dict[str, Withdrawal]:
    """Return what the server should not have from this machine, by the digest of each repository."""
    latest = list(_remembered(connection).items())[-_MOST_REPOSITORIES:]
    found = {name: Withdrawal(what="everything", origins=origins) for name, origins in latest}
    for share in shared:
        if share.level == "memories":
            found[digest(share.repository)] = Withdrawal(
                what="sessions", origins=_origins(connection, share.project_id)
            )
    return found


def still_held(connection: Connection, share: Share, member: str, origin: str, withdrawal: Withdrawal) -> list[str]:
    """On a server, return the ids of the records that the member's store `origin` has withdrawn, and that are here."""
    theirs = select(changes.c.uid).where(
        changes.c.project_id == share.project_id, changes.c.member == member, changes.c.state == "changed"
    )
    was_sent_by_it = changes.c.origin == origin
    # A session may go on in another machine, so an event is its sender's. One that was imported here has no sender.
    of_sessions = theirs.join(events, events.c.uid == changes.c.uid).join(sessions)
    queries = [of_sessions.where(was_sent_by_it | ((changes.c.origin == "") & (sessions.c.origin == origin)))]
    for table in (memories, schema.tasks, schema.messages):
        is_its_own = (table.c.origin == origin) | (was_sent_by_it & table.c.origin.in_(withdrawal.origins))
        query = theirs.join(table, table.c.uid == changes.c.uid).where(is_its_own)
        if withdrawal.what == "everything":
            queries.append(query)
        elif table is memories:
            queries.append(query.where(memories.c.kind == "observation"))
    return [uid for query in queries for uid in connection.scalars(query)]


def remove(connection: Connection, project_id: int, uids: Sequence[str], at: int) -> None:
    """Remove these records as withdrawn, and tell the machines that have copies."""
    for chunk in _chunks(uids):
        if found := removal.named(connection, project_id, chunk):
            removal.remove(connection, project_id, found, "withdrawn", at)


def _chunks(uids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (uids[start : start + _CHUNK] for start in range(0, len(uids), _CHUNK))


def _origins(connection: Connection, project_id: int) -> list[str]:
    """Return the stores in which this machine's own records were made. An import keeps a record's origin."""
    found: set[str] = set()
    for table in (memories, schema.tasks, schema.messages):
        own = select(table.c.origin).where(table.c.project_id == project_id, table.c.owner == LOCAL_OWNER)
        found.update(connection.scalars(own.distinct()))
    return sorted(found)[:_MOST_ORIGINS]


def _remembered(connection: Connection) -> dict[str, list[str]]:
    known: dict[str, list[str]] = json.loads(fact(connection, FACT) or "{}")
    return known


def _store(connection: Connection, known: dict[str, list[str]]) -> None:
    set_fact(connection, FACT, json.dumps(known))
