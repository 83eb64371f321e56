"""Gives the rows of a transcript their times and their order."""

import logging
from pathlib import Path

from holdover.events import from_iso, plausible

log = logging.getLogger(__name__)


def placed(stamp: str, position: int, path: Path) -> tuple[int, int]:
    """Return the time and the position of a row that follows `position`. Clocks step back; positions never do."""
    try:
        at = plausible(from_iso(stamp)) if stamp else position
    except ValueError:
        log.warning("a row of %s has a time that cannot be read; it takes its neighbour's", path)
        at = position
    at = at or path.stat().st_mtime_ns // 1000
    return at, max(at, position + 1)
