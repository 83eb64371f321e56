"""Gets deleted text out of the database's files, and keeps other writers from queueing behind that."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from holdover.errors import HoldoverError
from holdover.store import text_index
from holdover.store.database import Database
from holdover.store.schema import metadata

_READERS_SECONDS = 120
_TABLES = (*(f'"{name}"' for name in metadata.tables), *(f"text_{kind}" for kind in text_index.KINDS))


def _flag(database: Database) -> str:
    return f"{database.address}.busy"


@contextmanager
def holding_writes(database: Database) -> Iterator[None]:
    """Announce a long write for the length of the block. The announcement also ends if this process dies."""
    if database.is_shared:
        yield  # Servers have no file in common. Their writers wait, and are told to try again.
        return
    with open(_flag(database), "a") as flag:
        fcntl.flock(flag, fcntl.LOCK_EX)
        yield


def writes_are_held(database: Database) -> bool:
    """True while some process is within `holding_writes`."""
    return not database.is_shared and is_locked(_flag(database), fcntl.LOCK_SH)


def is_locked(path: str, against: int) -> bool:
    """True if the file exists, and another lock on it blocks the `flock` mode `against`."""
    try:
        with open(path, "rb", buffering=0) as flag:
            fcntl.flock(flag, against | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError) as error:
        return isinstance(error, BlockingIOError)
    return False


def shred(database: Database, progress: Callable[[str], None]) -> None:
    """Rewrite the database so that no deleted text is left in it.

    SQLite needs as much free disk as the database takes.
    """
    if database.is_shared:
        # Rewriting the tables would lock out every server. ANALYZE replaces the values that statistics have sampled.
        progress("Vacuuming the database")
        with database.apart() as connection:
            connection.exec_driver_sql(f"VACUUM (ANALYZE, SKIP_LOCKED) {', '.join(_TABLES)}")
        return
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
                raise HoldoverError(f"another program is still reading {database.address}")
            time.sleep(0.1)
