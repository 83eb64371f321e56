"""Counts the day's tokens and pauses after a failure. Both are in the database, so a restart changes neither."""

import json
from dataclasses import asdict, dataclass, replace
from datetime import date

from sqlalchemy import Connection

from holdover.events import HOUR, MINUTE, SECOND
from holdover.store.database import fact, set_fact

_FACT = "model_use"
_LONGEST_PAUSE = HOUR


@dataclass(frozen=True, slots=True)
class Use:
    """What the model has cost on one day, and whether it is paused."""

    day: str = ""
    tokens: int = 0
    calls: int = 0
    capped: bool = False
    """Whether the last turn did not fit into what is left of the day."""
    failures: int = 0
    paused_until: int = 0
    problem: str = ""
    settings: str = ""
    """A hash of those that the problem came with."""


def use(connection: Connection, settings: str, at: int) -> Use:
    """Return the use so far on the day of `at`. A pause ends when the settings change."""
    found, day = Use(**json.loads(fact(connection, _FACT) or "{}")), date.fromtimestamp(at / SECOND).isoformat()
    if found.settings != settings:
        found = Use(found.day, found.tokens, found.calls, settings=settings)
    # A clock that is set back does not start a new day.
    return found if day <= found.day else replace(found, day=day, tokens=0, calls=0, capped=False)


def reserve(connection: Connection, now: Use, tokens: int, cap: int, at: int) -> bool:
    """Count the most that a call can take before it is made, and return whether it may be made.

    Counting first means that a crash during the call cannot hide its cost.
    """
    if at < now.paused_until:
        return False
    fits = now.tokens + tokens <= cap
    if fits:
        now = replace(now, tokens=now.tokens + tokens, calls=now.calls + 1)
    _save(connection, replace(now, capped=not fits))
    return fits


def settle(connection: Connection, now: Use, refund: int, problem: str, retry_after: float, at: int) -> None:
    """Give back the tokens that a call did not take, and pause for longer after each failure in a row."""
    failures = now.failures + 1 if problem else 0
    pause = max(min(MINUTE * 2 ** min(failures - 1, 10), _LONGEST_PAUSE), min(retry_after * SECOND, 24 * HOUR))
    paused_until = at + int(pause) if problem else 0
    tokens = max(now.tokens - refund, 0)
    _save(connection, replace(now, tokens=tokens, failures=failures, problem=problem, paused_until=paused_until))


def _save(connection: Connection, now: Use) -> None:
    set_fact(connection, _FACT, json.dumps(asdict(now)))
