"""Manages the files beside the database in which a restore or a repair makes the new store.

A killed one leaves them behind.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, get_args

Purpose = Literal["restoring", "repairing"]

_STARTS = tuple(f"{purpose}.db" for purpose in get_args(Purpose))
_LOCK = "scratch.lock"


@contextmanager
def making(database: Path, purpose: Purpose) -> Iterator[Path]:
    """Yield a free path beside the database, from which the new store can be renamed into place."""
    with (database.parent / _LOCK).open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _clear(database.parent)
        try:
            yield database.with_name(f"{purpose}.db")
        finally:
            _clear(database.parent)


def is_scratch(path: Path) -> bool:
    """True for a file of a restore or a repair."""
    return path.name.startswith(_STARTS) and (path.parent / _LOCK).exists()


def clear_abandoned(folder: Path) -> None:
    """Delete what a killed restore or repair left in the folder. The files of one that is running stay."""
    if not _listing(folder):
        return
    with (folder / _LOCK).open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return  # It takes over the markers itself.
        _clear(folder)


def _listing(folder: Path) -> list[Path]:
    return [path for start in _STARTS for path in folder.glob(f"{start}*")]


def _clear(folder: Path) -> None:
    for path in _listing(folder):
        path.unlink(missing_ok=True)
