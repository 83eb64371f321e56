"""A vault's documents. Writing one adds a version, and the earlier ones stay."""

import re
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from sqlalchemy import ColumnElement, Connection, Table, func, select

from holdover.access import audit
from holdover.collab.actors import Actor
from holdover.collab.records import CollabRecord, storable_text
from holdover.errors import ConflictError, ForbiddenError, HoldoverError, NotFoundError
from holdover.store.schema import documents

PROTECTED = ("soul", "instructions")
"""The documents that say what an agent is and how it is to work. An agent needs permission to change them."""
MAX_BYTES = 100_000
NAME = r"[a-z0-9][a-z0-9._-]{0,63}"

# A project's document stands in for the one of that name which holds in every project.
IN_FORCE_FIRST = documents.c.project_id.is_(None), documents.c.version.desc()


@dataclass(frozen=True, slots=True, kw_only=True)
class Document(CollabRecord):
    """One version of a document."""

    table: ClassVar[Table] = documents
    noun: ClassVar[str] = "document version"
    prefix: ClassVar[str] = "d"
    written: ClassVar[tuple[str, ...]] = ("name", "content")

    name: str
    version: int
    content: str

    def heading(self) -> dict[str, Any]:
        """Return the document as JSON, without its content."""
        return {"documentType": self.name, "version": self.version, **CollabRecord.shown(self)}

    def shown(self) -> dict[str, Any]:
        return self.heading() | {"content": self.content}


def write(connection: Connection, actor: Actor, name: str, content: str, expected: int | None = None) -> Document:
    """Add a version of a document, unless its text is unchanged.

    `expected` is the version that the writer last read, or 0 for none.
    """
    if not re.fullmatch(NAME, name) or storable_text("documentType", name, 64) != name:
        raise HoldoverError(
            f"documentType: it is {', '.join(PROTECTED)} or another name of up to 64 lower-case letters, digits,"
            " dots, hyphens and underscores"
        )
    stamp, content = actor.stamp(), actor.private_words.redact(storable_text("content", content, MAX_BYTES))
    if name in PROTECTED and not actor.may("manage", actor.project_id):
        raise ForbiddenError(
            f"documentType: only a person can change the {name}, or an agent that a person has permitted with"
            f" `holdover vault access {actor.agent} manage`"
        )
    old = next(iter(versions(connection, actor, name, limit=1)), None)
    if old and old.content == content and old.project_id == actor.project_id:
        return old
    current = old.version if old else 0
    if expected is not None and expected != current:
        raise ConflictError(f"expectedVersion: the document is at version {current}. Read it again.")
    version = _last_version(connection, _same(actor.project_id, name)) + 1
    if old:
        audit.record(connection, actor, "change-document", actor.at, [old.uid], successor=stamp["uid"])
    return Document(**stamp, name=name, version=version, content=content).added(connection)


def adopt(connection: Connection, arrived: Document) -> None:
    """Add a version that comes from another store.

    Both stores may have written a version of that number, so those that were written later are renumbered to stay after
    it.
    """
    same, is_later = _same(arrived.project_id, arrived.name), documents.c.created_at > arrived.created_at
    before = _last_version(connection, same & ~is_later)
    version = max(arrived.version, before + 1)
    later = Document.where(connection, same, documents.c.version > before, order=(documents.c.version.desc(),))
    if later and (shift := version + 1 - later[-1].version) > 0:
        for each in later:
            each.changed(connection, version=each.version + shift)
    replace(arrived, version=version).added(connection)


def _same(project_id: int | None, name: str) -> ColumnElement[bool]:
    return documents.c.project_id.is_not_distinct_from(project_id) & (documents.c.name == name)


def _last_version(connection: Connection, among: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.max(documents.c.version)).where(among)) or 0


def read(connection: Connection, actor: Actor, name: str, version: int | None = None) -> Document:
    """Return a version of a document, by default the one in force, or raise NotFoundError."""
    known = versions(connection, actor, name, limit=1 if version is None else None)
    if found := next((each for each in known if version in (None, each.version)), None):
        return found
    if known:
        raise NotFoundError(f"version: it is one of {', '.join(str(each.version) for each in reversed(known))}")
    there = ", ".join(names(connection, actor)) or "none yet"
    raise NotFoundError(f"documentType: there is no document {name[:64]!r}. This vault has: {there}")


def versions(connection: Connection, actor: Actor, name: str, limit: int | None = None) -> list[Document]:
    """Return the versions of a document, the one in force first."""
    same = documents.c.name == name, *_readable(actor)
    found = Document.where(connection, *same, order=IN_FORCE_FIRST, limit=limit)
    return [each for each in found if each.project_id == found[0].project_id]


def names(connection: Connection, actor: Actor, since: int = 0) -> list[str]:
    """Return the names of the documents that the actor can read and that were written after `since`."""
    query = select(documents.c.name).where(*_readable(actor), documents.c.created_at > since)
    return list(connection.scalars(query.distinct().order_by(documents.c.name)))


def listing(connection: Connection, actor: Actor, limit: int) -> list[Document]:
    """Return the latest version of each document where the actor is, by name. In no project, that is all projects'."""
    latest = select(func.max(documents.c.id)).where(actor.here(documents), *actor.sees(documents))
    in_force = documents.c.id.in_(latest.group_by(documents.c.project_id, documents.c.name))
    return Document.where(connection, in_force, order=(documents.c.name,), limit=limit)


def _readable(actor: Actor) -> list[ColumnElement[bool]]:
    project = documents.c.project_id
    return [project.is_(None) | (project == actor.project_id), *actor.sees(documents)]
