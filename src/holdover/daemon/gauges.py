"""Takes the daily measures: how long hooks wait, the size of the store, and the model's tokens."""

import threading
from collections import Counter

from holdover.app.wiring import Services
from holdover.events import HOUR, MINUTE, now
from holdover.learning.model import budget
from holdover.store import measures

_STAMP = 4


class Gauges:
    """Counts hooks' times in memory, for the job runner to write with the other measures."""

    def __init__(self) -> None:
        self._lock, self._waits, self._saved_at = threading.Lock(), Counter[int](), 0

    def note_wait(self, head: list[bytes]) -> None:
        """Count the time from the hook's stamp until now, when its answer is ready."""
        if len(head) > _STAMP and head[_STAMP].isdigit() and 0 < (waited := now() - int(head[_STAMP][:20])) < MINUTE:
            with self._lock:
                self._waits[measures.bucket_of(waited)] += 1

    def unsaved(self) -> Counter[int]:
        """Return the counts that are not in the store yet."""
        with self._lock:
            return self._waits.copy()

    def save_if_due(self, services: Services) -> None:
        """Write the measures every minute while hooks come, and otherwise every hour."""
        at, waits = services.clock(), self.unsaved()
        if abs(at - self._saved_at) < (MINUTE if waits else HOUR):
            return
        with services.database.write() as connection:
            measures.add(connection, measures.HOOK_TIME, day := measures.day_of(at), waits)
            measures.put(connection, measures.STORE_BYTES, day, services.database.size())
            # At no time at all, it is the last day on which a model was called.
            if (use := budget.use(connection, "", 0)).calls:
                measures.put(connection, measures.MODEL_TOKENS, use.day, use.tokens)
            measures.prune(connection, at)
        with self._lock:
            self._waits -= waits
        self._saved_at = at
