"""Keeps each session's watchlist: the words without which no command of that session can be forbidden.

The hook before a call reads it, and asks the daemon only if the call has one of the words or there is no list. So
deleting a list is always safe, and is how it is marked as out of date.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from holdover.hook.client import WATCHLISTS


def read(home: Path, key: str) -> set[str] | None:
    """Return a session's words, or None if it has no list."""
    try:
        return set(_path(home, key).read_text(encoding="utf-8").split())
    except (OSError, ValueError):
        return None


def write(home: Path, key: str, words: Iterable[str]) -> None:
    """Replace a session's list in one step, since a hook would take an empty one for leave to go on."""
    path = _path(home, key)
    path.parent.mkdir(0o700, exist_ok=True)
    partial = path.with_name(f"{os.urandom(8).hex()}.partial")
    partial.write_text(" ".join(sorted(words)), encoding="utf-8")
    partial.replace(path)


def drop(home: Path, key: str) -> None:
    """Delete a session's list, if it has one."""
    _path(home, key).unlink(missing_ok=True)


def drop_all(home: Path) -> None:
    """Delete every session's list."""
    for path in home.glob(f"{WATCHLISTS}/*"):
        path.unlink(missing_ok=True)


def _path(home: Path, key: str) -> Path:
    return home / WATCHLISTS / key.encode()[:100].hex()
