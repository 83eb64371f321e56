"""Rate limits."""

import math

from holdover.events import MINUTE, SECOND


class Rates:
    """A caller may use a minute's requests at once, and earns them back evenly. For one thread."""

    def __init__(self) -> None:
        self._paid_until: dict[str, float] = {}

    def wait(self, who: str, per_minute: int, at: int) -> int:
        """0 if the request may go ahead, or else the seconds until one may."""
        if not per_minute:
            return 0
        due = min(max(self._paid_until.get(who, 0), at), at + MINUTE) + MINUTE / per_minute
        if due > at + MINUTE + 1:
            return math.ceil((due - at - MINUTE) / SECOND)
        self._paid_until[who] = due
        return 0
