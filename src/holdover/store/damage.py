"""Takes a damaged database out of use.

It is renamed, with its log, so that nothing writes to it again: SQLite does not even checkpoint a file that has moved.
No new store begins in its place by itself, since that would not know what had been forgotten. Hooks spool meanwhile.
"""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from holdover.store import files
from holdover.store.files import DamagedError

log = logging.getLogger(__name__)

BACKUP_PREFIX = "before-repair"

_LOG_STARTS = (b"", b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83", bytes(4))  # The last is what a power cut may leave.


class SetAsideError(DamagedError):
    """The database was found damaged and taken out of use."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"the database is damaged, and was set aside as {aside(path)}. New events wait in the spool."
            " `holdover repair` saves all that can still be read, and `holdover restore FILE` goes back to a backup"
        )


def aside(path: Path) -> Path:
    """Return the path to which a damaged database is renamed."""
    return Path(f"{path}.damaged")


def is_aside(path: Path) -> bool:
    """True if the database has been set aside, and no other has taken its place."""
    return not path.exists() and aside(path).exists()


@contextmanager
def locked(path: Path) -> Iterator[IO[bytes]]:
    """Hold the lock for making, migrating or moving the database.

    The lock's file is not empty once there has been a store.
    """
    with Path(f"{path}.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock


def has_bad_log(path: Path) -> bool:
    """True if the write-ahead log does not begin as one should."""
    try:
        with Path(f"{path}-wal").open("rb") as file:
            return file.read(4) not in _LOG_STARTS
    except FileNotFoundError:
        return False  # It was closed cleanly.


def revision_of(path: Path) -> str | None:
    """Return the schema's revision, or None for a new database.

    It raises `DamagedError` also for what SQLite would take for a new database or an empty log, and write over.
    """
    if is_aside(path):
        raise SetAsideError(path)
    lock = Path(f"{path}.lock")
    has_been_made = lock.exists() and lock.stat().st_size > 0
    if has_been_made and path.exists() and path.stat().st_size < files.HEADER_BYTES:
        raise DamagedError(f"{path} is damaged: it has been emptied")
    if path.exists() and has_bad_log(path):
        raise DamagedError(f"{path}-wal is damaged: it does not begin as a log does")
    return files.revision_of(path)


def set_aside(path: Path, why: str, inode: int | None = None) -> bool:
    """Rename a damaged database, and return whether it is aside now.

    `inode` tells the damaged file from one that has taken its place.
    """
    with locked(path):
        if path.exists() and not aside(path).exists() and inode in (None, os.stat(path).st_ino):
            log.error("setting the database aside: %s", why)
            files.move(path, aside(path))
    return is_aside(path)


@contextmanager
def setting_aside(path: Path) -> Iterator[None]:
    """Set the database aside if the block finds it damaged, and raise `SetAsideError` instead."""
    try:
        yield
    except SetAsideError:
        raise
    except DamagedError as error:
        if set_aside(path, str(error)):
            raise SetAsideError(path) from error
        raise


def put_away(path: Path, backups: Path) -> Path:
    """Move a database that was set aside to the backups, where forgetting reaches it, and return its new path."""
    files.move(aside(path), kept := files.unused(backups, BACKUP_PREFIX))
    return kept
