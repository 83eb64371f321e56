"""What tasks, messages and documents have in common, and how they are read and stored."""

import re
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

from sqlalchemy import ColumnElement, Connection, Table, delete, insert, select, update

from holdover.collab.actors import USER, name_of
from holdover.errors import HoldoverError
from holdover.events import DEFAULT_AGENT, LOCAL_OWNER, to_iso
from holdover.privacy.scrub import Scrubber
from holdover.store import changes


@dataclass(frozen=True, slots=True, kw_only=True)
class CollabRecord:
    """The base class of tasks, messages and documents."""

    table: ClassVar[Table]
    noun: ClassVar[str]
    prefix: ClassVar[str]
    """The letters that its short id starts with."""
    written: ClassVar[tuple[str, ...]]
    """The fields that hold its author's own words."""
    shared_as: ClassVar[changes.Kind | None] = None

    id: int = 0
    uid: str
    origin: str
    owner: str
    agent: str
    harness: str
    by_person: bool
    project_id: int | None
    """The project, or None for a record that applies to every project."""
    session_key: str | None
    created_at: int

    @property
    def alias(self) -> str:
        """The short id, such as `t12`."""
        return f"{self.prefix}{self.id}"

    @property
    def author(self) -> str:
        return USER if self.by_person and not self.is_teammates else name_of(self.agent, self.harness)

    @property
    def is_teammates(self) -> bool:
        """Whether a teammate wrote it."""
        return self.owner != LOCAL_OWNER and self.agent != DEFAULT_AGENT

    @property
    def signature(self) -> str:
        """Its author, in words that no agent's name can imitate."""
        if self.by_person and self.is_teammates:
            return f"the teammate {self.author}"
        return "a person" if self.by_person else f"the agent {self.author}"

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (getattr(self, name) for name in self.written)))

    @property
    def writings(self) -> list[tuple[str | None, int]]:
        """The session key and the time of each occasion on which its words were written."""
        return [(self.session_key, self.created_at)]

    def shown(self) -> dict[str, Any]:
        """Return the record as JSON, for a tool, a route or a command."""
        by = {"from": self.author, "fromKind": "person" if self.by_person else "agent"}
        return {"id": self.uid, "shortId": self.alias, **by, "createdAt": to_iso(self.created_at)}

    @classmethod
    def where(
        cls,
        connection: Connection,
        *conditions: ColumnElement[bool],
        order: tuple[ColumnElement[Any], ...] = (),
        limit: int | None = None,
    ) -> list[Self]:
        """Return the records that meet the conditions."""
        query = select(cls.table).where(*conditions).order_by(*order, cls.table.c.id).limit(limit)
        return [cls(**row._asdict()) for row in connection.execute(query)]

    @classmethod
    def named(cls, connection: Connection, name: str, *conditions: ColumnElement[bool]) -> Self | None:
        """Return the record with this global or short id, or None."""
        short = re.fullmatch(rf"\[?{cls.prefix}([0-9]{{1,15}})\]?", name.strip().lower())
        which = cls.table.c.id == int(short[1]) if short else cls.table.c.uid == name
        return next(iter(cls.where(connection, which, *conditions)), None)

    def added(self, connection: Connection) -> Self:
        """Insert the record, and return it with its id."""
        values = {name: value for name, value in asdict(self).items() if name != "id"}
        self.note_change(connection)
        return replace(self, id=connection.execute(insert(self.table).returning(self.table.c.id), values).scalar_one())

    def changed(self, connection: Connection, **values: Any) -> Self:
        """Store new values in the record, and return it as it now is."""
        connection.execute(update(self.table).where(self.table.c.id == self.id).values(values))
        self.note_change(connection)
        return replace(self, **values)

    def erase(self, connection: Connection, how: changes.State = "forgotten") -> None:
        connection.execute(delete(self.table).where(self.table.c.id == self.id))
        self.note_change(connection, how)

    def note_change(self, connection: Connection, state: changes.State = "changed") -> None:
        """Queue the record to be sent to the team, if its project is shared."""
        if self.shared_as:
            changes.note(connection, self.project_id, self.shared_as, [self.uid], self.agent, state)


def storable_text(field: str, text: str, max_bytes: int, *, required: bool = True) -> str:
    """Scrub a text for storing. One that is too long is refused, since cutting it would change what it says."""
    clean = Scrubber().text(text).strip()
    if max(len(text.encode(errors="replace")), len(clean.encode())) > max_bytes:
        raise HoldoverError(f"{field}: it is over {max_bytes:,} bytes")
    if required and not clean:
        raise HoldoverError(f"{field}: it is {'wholly private' if text.strip() else 'empty'}")
    return clean
