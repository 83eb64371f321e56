"""Brings a store that was restored or has lost rows back in step with its team.

A restore never changes what is shared.
"""

from collections.abc import Collection
from dataclasses import asdict, replace

from sqlalchemy import Connection, insert, select

from holdover.sessions import projects
from holdover.store import changes
from holdover.store.changes import shares
from holdover.store.database import fact, new_uid, set_fact
from holdover.team import sharing, sync_status, withdrawals

TABLES = ("shares", "changes", "facts", "projects", "project_aliases")
"""Those that `carry` reads."""


def carry(current: Connection, restored: Connection, at: int) -> list[str]:
    """Give a backup the home's present choices and outbox. Returns the repositories that it no longer shares."""
    is_same = fact(current, "origin") == fact(restored, "origin")
    present = changes.shared(current, sharing.CHOSEN)
    ended = stop(restored, at, as_own=is_same, but=[each.repository for each in present if each.level != "leaving"])
    for old in present:
        if project := projects.described(current, old.project_id):
            share = replace(old, project_id=projects.adopt(restored, project))
            restored.execute(insert(shares).values(asdict(share)))
            waiting = current.execute(select(changes.changes).where(changes.changes.c.project_id == old.project_id))
            if rows := [row._asdict() | {"project_id": share.project_id} for row in waiting]:
                restored.execute(insert(changes.changes), rows)
            if not is_same and share.level != "leaving":
                sharing.note_all(restored, share.project_id, own=True)
    for name in (sync_status.LAST_URL, withdrawals.FACT):
        set_fact(restored, name, fact(current, name) or "")
    _withdraw_again(current, restored, at)
    return ended


def _withdraw_again(current: Connection, restored: Connection, at: int) -> None:
    """On a server, take out of a backup what members have withdrawn since it was made."""
    feed = changes.changes.c
    for served in changes.shared(current, ~sharing.CHOSEN):
        withdrawn = select(feed.uid).where(feed.project_id == served.project_id, feed.state == "withdrawn")
        for old in changes.shared(restored, ~sharing.CHOSEN, shares.c.repository == served.repository):
            withdrawals.remove(restored, old.project_id, current.scalars(withdrawn).all(), at)


def stop(restored: Connection, at: int, *, as_own: bool = False, but: Collection[str] = ()) -> list[str]:
    """End all sharing in a backup, and return the repositories that it shared, except those in `but`.

    `as_own` says that the backup is of this home.
    """
    if not as_own and not changes.shared(restored, ~sharing.CHOSEN):
        # The store that it was made of may live on, and a server takes two of one origin for one machine.
        set_fact(restored, "origin", new_uid())
    ended = []
    for old in changes.shared(restored, sharing.CHOSEN):
        sharing.end(restored, old)
        if old.repository not in but:
            ended.append(old.repository)
            if as_own:
                sharing.drop_copies(restored, old, at)
    return ended


def start_over(connection: Connection, *, has_lost_changes: bool = False) -> None:
    """Sync everything again.

    A machine reads the server's feed anew, with what it once sent. A server has its machines send everything again.
    """
    for share in changes.shared(connection):
        is_served = share.level == "served"
        if is_served:
            sharing.renew_feed(connection, share)
        else:
            sharing.reread(connection, share)
        if has_lost_changes:
            sharing.note_all(connection, share.project_id, own=None if is_served else True)
