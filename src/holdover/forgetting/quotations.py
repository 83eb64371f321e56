"""Which copies of handed texts go with what is erased. A copy is prose, so where in doubt it goes."""

from dataclasses import dataclass, field

from sqlalchemy import Connection

from holdover.handover import log
from holdover.handover.log import Copy


@dataclass(slots=True)
class Quotations:
    aliases: set[str] = field(default_factory=set)
    """Of memories, tasks and messages, which a text always names when it quotes them."""
    projects: set[int | None] = field(default_factory=set)
    """Those that have lost events. A brief quotes events without naming them."""
    anywhere: bool = False
    """For a text or a document."""

    def erase(self, connection: Connection) -> None:
        if self.aliases or self.projects or self.anywhere:
            log.blank(connection, self._may_be_in)

    def _may_be_in(self, copy: Copy, projects: set[int | None]) -> bool:
        is_touched = not (self.projects.isdisjoint(projects) and self.aliases.isdisjoint(log.cited(copy.text)))
        return self.anywhere or is_touched or copy.occasion == log.PROTOCOL
