"""Spares each test the work that an earlier one has done, without changing what it observes."""

import os
import shutil
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

from sqlalchemy import Dialect, Engine, event

from holdover.store import migrate
from holdover.store.database import new_uid

_MEMORY_DISK = "/dev/shm"
_ROOM_NEEDED = 4 << 30


def keep_files_in_memory():
    """Put the tests' folders on a disk in memory, where fsync is free, if there is one with room for them."""
    if "TMPDIR" in os.environ or not os.access(_MEMORY_DISK, os.W_OK):
        return
    can_run_programs = not os.statvfs(_MEMORY_DISK).f_flag & getattr(os, "ST_NOEXEC", 0)
    if can_run_programs and shutil.disk_usage(_MEMORY_DISK).free > _ROOM_NEEDED:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", _MEMORY_DISK)


def share_compiled_statements():
    """Have SQLAlchemy compile each statement once for this process, and not once for each test's database."""
    statements = _StatementCache()

    @event.listens_for(Engine, "engine_connect")
    def use_shared_cache(connection):
        connection.execution_options(compiled_cache=statements)


class _StatementCache(dict):
    """Holds compiled statements by the class of their dialect, since each engine has its own instance of it."""

    def get(self, key, default=None):
        return super().get(self._shared(key), default)

    def __setitem__(self, key, compiled):
        super().__setitem__(self._shared(key), compiled)

    @staticmethod
    def _shared(key):
        return tuple(type(part) if isinstance(part, Dialect) else part for part in key)


def write_empty_store(path):
    """Write a copy of a new SQLite store, with an origin of its own."""
    contents, origin = _empty_store()
    path.touch(0o600)
    path.write_bytes(contents.replace(origin.encode(), new_uid().encode()))


@cache
def _empty_store():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "empty.db")
        with closing(migrate.open_database(path, None)) as database:
            origin = database.origin
        return path.read_bytes(), origin
