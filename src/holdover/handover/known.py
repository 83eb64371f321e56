"""Says what a session has in its context already, so that none of it is handed over again."""

from functools import cached_property

from sqlalchemy import bindparam, func, select, text

from holdover.analysis.restating import is_said_in
from holdover.handover.request import Request
from holdover.search.lookup import Record
from holdover.search.ranking import Candidate
from holdover.sessions import delivered
from holdover.store.prepared import Prepared
from holdover.store.schema import copies, events
from holdover.text.packed import PackedItem

_STATEMENT_CHARS = 300
# The condition is spelled as in the index that serves it.
_LAST_COMPACTION = Prepared(
    select(func.max(events.c.position)).where(events.c.session_id == bindparam("session"), text("kind = 'compaction'"))
)


class Known:
    """What the session that is to be told has said, been handed and been given by its harness, in this epoch."""

    def __init__(self, request: Request) -> None:
        self._request, self._connection, self._session = request, request.connection, request.session

    def is_own(self, passage: Candidate) -> bool:
        """Return whether the passage is from the session's own conversation since its last compaction."""
        return passage.session_id == self._session.id and passage.position >= self._epoch_start

    def was_handed(self, alias: str) -> bool:
        """Return whether a hand-over or a search has shown this record."""
        return alias in self._handed

    def has(self, record: Record, quotation: str) -> bool:
        """Return whether the session has these words of a record, from it or from anywhere else."""
        memory = record.memory
        if self.was_handed(record.alias):
            return True
        if memory and memory.session_key == self._session.key and not self._session.epoch:
            return True  # It made that commit.
        if len(quotation) > _STATEMENT_CHARS:
            return any(quotation in item.text for item in self._items)
        texts = [*self._request.instruction_files, self._request.prompt, *(item.text for item in self._items)]
        return is_said_in(texts, quotation)

    @cached_property
    def _epoch_start(self) -> int:
        if not self._session.epoch:
            return 0
        return _LAST_COMPACTION.scalar(self._connection, {"session": self._session.id}) or 0

    @cached_property
    def _items(self) -> list[PackedItem]:
        ours = copies.c.session_id == self._session.id, copies.c.position >= self._epoch_start
        found = delivered.copies_where(self._connection, *ours, copies.c.occasion != delivered.SUBAGENT)
        return [item for copy in found for item in copy.content.items()]

    @cached_property
    def _handed(self) -> set[str]:
        quoted = {alias for item in self._items for alias in item.sources}
        return quoted | delivered.already(self._connection, self._session).keys()
