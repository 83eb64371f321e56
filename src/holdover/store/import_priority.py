"""Lets hooks go first while an import runs in its own process beside the daemon.

They meet at one empty file. A lock on it says that an import is running, and its time when the last hook came.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from holdover.store.database import Database
from holdover.store.shredding import is_locked

_AGENT_SECONDS = 5
# The import then has the write lock for a sixth of the time at most.
_REST = 5


def _flag(database: Database) -> str:
    return f"{database.address}.importing"


@contextmanager
def giving_way(database: Database) -> Iterator[None]:
    """Rest after each write in the block while an agent is at work, since SQLite has no queue for its lock."""
    if database.is_shared:
        yield
        return
    with open(_flag(database), "a") as flag:
        fcntl.flock(flag, fcntl.LOCK_SH)
        os.utime(flag.fileno(), (0, 0))

        def rest(held: float) -> None:
            if abs(time.time() - os.fstat(flag.fileno()).st_mtime) < _AGENT_SECONDS:
                time.sleep(min(held * _REST, _AGENT_SECONDS))

        before, database.after_write = database.after_write, rest
        try:
            yield
        finally:
            database.after_write = before
            with suppress(FileNotFoundError):  # Another import has ended meanwhile.
                os.unlink(flag.name)


def note_hook(database: Database) -> None:
    """Tell a running import that a hook has just come."""
    if not database.is_shared:
        with suppress(OSError):  # Mostly there is no import, and so no file.
            os.utime(_flag(database))


def is_going_on(database: Database) -> bool:
    """True while an import is running."""
    return not database.is_shared and is_locked(_flag(database), fcntl.LOCK_EX)
