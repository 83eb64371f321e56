"""Takes out of the log of hand-overs the items that quote what is being erased."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from holdover.events import Prompt
from holdover.sessions import delivered
from holdover.sessions.matching import Stored
from holdover.store import schema
from holdover.text.packed import PackedSection, Part

# By the letters with which a short id begins.
_TABLES = {
    "e": schema.events,
    "m": schema.memories,
    "s": schema.sessions,
    "t": schema.tasks,
    "d": schema.documents,
    "msg": schema.messages,
}
_CHUNK = 500


@dataclass(slots=True)
class Quotations:
    """Gathers what goes, while an erasure is under way."""

    aliases: set[str] = field(default_factory=set)
    """The short ids of the records that go, or that lose some of their text."""
    holds_text: Callable[[str], bool] | None = None
    """It finds a text that is to be forgotten, which an item may quote from an earlier version of its source."""
    anywhere: bool = False
    """Whether every item goes, because what was forgotten is no longer known well enough to be found."""

    def add_event(self, row: Stored) -> None:
        """Note an event that goes. A session's title is made from a prompt, so a prompt takes it along."""
        self.aliases.add(f"e{row.id}")
        if row.kind == Prompt.kind:
            self.aliases.add(f"s{row.session_id}")

    def erase(self, connection: Connection) -> None:
        """Erase the items. Call it once the records themselves are gone."""
        if not (self.aliases or self.holds_text or self.anywhere):
            return
        copies = delivered.copies_where(connection)
        # A record that was replaced earlier may have been made from what goes now.
        cited = {alias for copy in copies for item in copy.content.items() for alias in item.sources}
        self.aliases |= cited - _existing(connection, cited)
        delivered.erase_items(connection, copies, self._goes)

    def _goes(self, part: Part) -> bool:
        if isinstance(part, PackedSection):
            return self._holds_text(part.heading)
        if self.anywhere or part.kind == "untraced" or not self.aliases.isdisjoint(part.sources):
            return True
        return self._holds_text(f"{part.text}\n{part.key}")

    def _holds_text(self, text: str) -> bool:
        return self.holds_text is not None and self.holds_text(text)


def _existing(connection: Connection, aliases: set[str]) -> set[str]:
    found = set()
    for prefix, table in _TABLES.items():
        ids = [int(number) for alias in aliases if (number := alias.removeprefix(prefix)).isdecimal()]
        for start in range(0, len(ids), _CHUNK):
            query = select(table.c.id).where(table.c.id.in_(ids[start : start + _CHUNK]))
            found |= {f"{prefix}{each}" for each in connection.scalars(query)}
    return found
