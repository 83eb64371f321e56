"""A copy of each text that an agent was handed, for its user and for scoring. No context is built from one."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, update

from holdover.sessions.records import Session
from holdover.store.database import fact, new_uid, set_fact
from holdover.store.prepared import Prepared
from holdover.store.schema import copies, sessions

KEPT = 2000
MAX_CHARS = 20_000
PROMPT, SUBAGENT = "prompt", "subagent"
PROTOCOL = "protocol"
"""The occasion of a reply in JSON, which quotes some records without naming them."""
ALIAS = re.compile(r"\[((?:[mestd]|msg)[0-9]{1,15})\]")

_ERASURE = "last_erasure"
_EXISTS = Prepared(select(sessions.c.id).where(sessions.c.id == bindparam("session")))
_ADD = Prepared(insert(copies).returning(copies.c.id))
_TRIM = Prepared(delete(copies).where(copies.c.id <= bindparam("through")))


@dataclass(frozen=True, slots=True)
class Occasion:
    name: str
    """The source of a start, or one of the names above."""
    budget: int
    erasure: str
    """`last_erasure`, as it was in the view that the text was built from."""
    told_of: int | None = None
    """The session whose work the text tells of, if that is another."""


@dataclass(frozen=True, slots=True)
class Copy:
    id: int
    session_id: int
    told_of: int | None
    position: int
    at: int
    occasion: str
    budget: int
    size: int
    """In the unit of the budget."""
    text: str
    """Empty once something that it may quote has been forgotten."""


def last_erasure(connection: Connection) -> str:
    return fact(connection, _ERASURE) or ""


def keep(connection: Connection, session: Session, occasion: Occasion, text: str, at: int) -> None:
    """The text was built outside the write lock. If anything has been forgotten since, only its size is kept."""
    if not _EXISTS.scalar(connection, {"session": session.id}):
        return
    size = len(text) if occasion.name == PROTOCOL else len(text.encode())
    where = {"session_id": session.id, "told_of": occasion.told_of, "position": session.position, "at": at}
    kept = text[:MAX_CHARS] if last_erasure(connection) == occasion.erasure else ""
    what = {"occasion": occasion.name, "budget": occasion.budget, "size": size, "text": kept}
    if (added := _ADD.scalar(connection, where | what)) > KEPT:
        _TRIM.run(connection, {"through": added - KEPT})


def where(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None, skip: int = 0
) -> list[Copy]:
    """The latest first. The conditions may be on their sessions."""
    query = select(copies).join(sessions).where(*conditions)
    return [Copy(*row) for row in connection.execute(query.order_by(copies.c.id.desc()).offset(skip).limit(limit))]


def blank(connection: Connection, may_quote: Callable[[Copy, set[int | None]], bool]) -> None:
    """After an erasure. `may_quote` is given each copy, and the projects of the sessions that it is to and about."""
    project_of = {row.id: row.project_id for row in connection.execute(select(sessions.c.id, sessions.c.project_id))}
    ids = [
        copy.id
        for copy in where(connection, copies.c.text != "")
        if (copy.told_of or copy.session_id) not in project_of
        or may_quote(copy, {project_of[copy.session_id], project_of[copy.told_of or copy.session_id]})
    ]
    connection.execute(update(copies).where(copies.c.id.in_(ids)).values(text=""))
    set_fact(connection, _ERASURE, new_uid())


def cited(text: str) -> set[str]:
    """The short ids of the records that it quotes."""
    return set(ALIAS.findall(text))


def expire(connection: Connection, before: int) -> None:
    connection.execute(delete(copies).where(copies.c.at < before))
