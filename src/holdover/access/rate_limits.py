"""Limits how many requests a caller may make in a minute."""

import math

from holdover.events import MINUTE, SECOND


class RateLimiter:
    """A rate limiter that lets a caller use a minute's requests at once, and earn them back evenly.

    It is not thread-safe.
    """

    def __init__(self) -> None:
        self._paid_until: dict[str, float] = {}

    def wait(self, who: str, per_minute: int, at: int) -> int:
        """Count a request and return 0 if it may go ahead, or else return the seconds until one may."""
        if not per_minute:
            return 0
        due = min(max(self._paid_until.get(who, 0), at), at + MINUTE) + MINUTE / per_minute
        if due > at + MINUTE + 1:
            return math.ceil((due - at - MINUTE) / SECOND)
        self._paid_until[who] = due
        return 0
