"""Who forgot or changed what. Forgetting never reaches it, so it holds no recorded text and no project's name."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sqlalchemy import Connection, RowMapping, insert, select

from holdover.access.callers import Caller
from holdover.collab.actors import Actor
from holdover.events import to_iso
from holdover.store.audit import audit
from holdover.store.database import new_uid, upsert
from holdover.store.schema import tokens

MAX_IDS = 100


@dataclass(frozen=True, slots=True)
class Entry:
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
            return f"token {self.token}{f' ({self.token_name})' * bool(self.token_name)} as {self.agent}"
        return "the user" if self.by_person else f"agent {self.agent}"

    def shown(self) -> dict[str, Any]:
        token = {"id": self.token, "name": self.token_name} if self.token else None
        who = {"token": token, "agent": self.agent, "person": self.by_person}
        what = {"action": self.action, "ids": self.ids, "details": self.details}
        return {"id": self.uid, "at": to_iso(self.at), **who, **what}


def record(
    connection: Connection, by: Caller | Actor, action: str, at: int, ids: Iterable[str] = (), **details: int | str
) -> None:
    """In the transaction that makes the change. `ids` are global; `details` are counts, agents and words of ours."""
    who = {"token": by.token, "agent": by.agent, "by_person": by.person}
    what = {"action": action, "ids": json.dumps(list(islice(ids, MAX_IDS))), "details": json.dumps(details)}
    connection.execute(insert(audit), {"uid": new_uid(), "at": at, **who, **what})


def latest(connection: Connection, limit: int | None, since: int = 0) -> list[Entry]:
    """The newest first."""
    named = select(audit, tokens.c.name).outerjoin(tokens, tokens.c.id == audit.c.token).where(audit.c.at >= since)
    return [
        Entry(
            *(row.uid, row.at, row.token, row.name or "", row.agent, row.by_person, row.action),
            *(json.loads(row.ids), json.loads(row.details)),
        )
        for row in connection.execute(named.order_by(audit.c.at.desc(), audit.c.uid.desc()).limit(limit))
    ]


def rows(connection: Connection) -> Sequence[RowMapping]:
    return connection.execute(select(audit)).mappings().all()


def adopt(connection: Connection, others: Sequence[RowMapping]) -> None:
    """Another database's `rows`, each once."""
    if others:
        connection.execute(upsert(audit).on_conflict_do_nothing(), list(map(dict, others)))
