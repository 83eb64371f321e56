"""Logs who forgot or changed what.

Forgetting never reaches this log, so it holds no recorded text and no project's name.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

from sqlalchemy import Connection, RowMapping, insert, select

from holdover.events import to_iso
from holdover.store.audit import audit
from holdover.store.database import new_uid, upsert
from holdover.store.schema import tokens

MAX_IDS = 100


class Author(Protocol):
    """Whoever makes a change: a caller, or an actor among tasks and documents."""

    @property
    def token(self) -> str: ...

    @property
    def agent(self) -> str: ...

    @property
    def person(self) -> bool: ...


@dataclass(frozen=True, slots=True)
class Entry:
    """One line of the audit log."""

    uid: str
    at: int
    token: str
    token_name: str
    agent: str
    by_person: bool
    action: str
    ids: list[str]
    details: dict[str, int | str]

    @property
    def who(self) -> str:
        if self.token:
            name = f" ({self.token_name})" if self.token_name else ""
            return f"token {self.token}{name} as {self.agent}"
        return "the user" if self.by_person else f"agent {self.agent}"

    def shown(self) -> dict[str, Any]:
        """Return the entry as JSON."""
        token = {"id": self.token, "name": self.token_name} if self.token else None
        who = {"token": token, "agent": self.agent, "person": self.by_person}
        what = {"action": self.action, "ids": self.ids, "details": self.details}
        return {"id": self.uid, "at": to_iso(self.at), **who, **what}


def record(
    connection: Connection, by: Author, action: str, at: int, ids: Iterable[str] = (), **details: int | str
) -> None:
    """Log an action, in the transaction that makes the change.

    `ids` are global ids. `details` may hold counts, agents and Holdover's own words, but no recorded text.
    """
    who = {"token": by.token, "agent": by.agent, "by_person": by.person}
    what = {"action": action, "ids": json.dumps(list(islice(ids, MAX_IDS))), "details": json.dumps(details)}
    connection.execute(insert(audit), {"uid": new_uid(), "at": at, **who, **what})


def latest(connection: Connection, limit: int | None, since: int = 0) -> list[Entry]:
    """Return the entries since a time, the newest first."""
    named = select(audit, tokens.c.name).outerjoin(tokens, tokens.c.id == audit.c.token).where(audit.c.at >= since)
    return [
        Entry(
            row.uid,
            row.at,
            row.token,
            row.name or "",
            row.agent,
            row.by_person,
            row.action,
            json.loads(row.ids),
            json.loads(row.details),
        )
        for row in connection.execute(named.order_by(audit.c.at.desc(), audit.c.uid.desc()).limit(limit))
    ]


def rows(connection: Connection) -> Sequence[RowMapping]:
    """Return the whole log as raw rows, for `adopt`."""
    return connection.execute(select(audit)).mappings().all()


def adopt(connection: Connection, others: Sequence[RowMapping]) -> None:
    """Copy in another database's `rows`, skipping those that are already here."""
    if others:
        connection.execute(upsert(audit).on_conflict_do_nothing(), list(map(dict, others)))
