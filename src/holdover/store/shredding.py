"""Gets deleted text out of the database's files, and keeps other writers from queueing behind that."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from holdover.errors import HoldoverError
from holdover.store import text_index
from holdover.store.database import Database

_READERS_SECONDS = 120


def _flag(database: Database) -> Path:
    return Path(f"{database.path}.busy")


@contextmanager
def holding_writes(database: Database) -> Iterator[None]:
    """Announces a long write. The announcement ends with this process, however that ends."""
    with _flag(database).open("a") as flag:
        fcntl.flock(flag, fcntl.LOCK_EX)
        yield


def writes_are_held(database: Database) -> bool:
    if not _flag(database).exists():
        return False
    with _flag(database).open() as flag:
        try:
            fcntl.flock(flag, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def shred(database: Database, progress: Callable[[str], None]) -> None:
    """Needs as much free disk as the database takes."""
    progress("Rewriting the search index")
    with database.write() as connection:
        text_index.merge(connection)
    progress("Rewriting the database")
    with database.apart() as connection:
        connection.exec_driver_sql("VACUUM")
        progress("Emptying the write-ahead log")
        deadline = time.monotonic() + _READERS_SECONDS
        while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            if time.monotonic() > deadline:
                raise HoldoverError(f"another program is still reading {database.path}")
            time.sleep(0.1)
