"""Finds the files in a home that may hold what was forgotten, whatever they are called."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from holdover.sessions.masks import Holds
from holdover.store import files
from holdover.store.address import Address

_SQLITE_HEADER = b"SQLite format 3\0"
_OUR_TABLES = {"markers", "events", "cursors", "alembic_version"}
_NOT_SEARCHED = ("models",)
_BLOCK_BYTES = 1 << 22
_OVERLAP_BYTES = 1 << 14


def every(home: Path, database: Address) -> Iterator[Path]:
    """Yield the regular files, but for the model and the database in use. No link is followed out of the home.

    Merely opening and closing one of that database's files would drop this process's locks on it.
    """
    in_use = (
        [Path(f"{database.resolve()}{part}") for part in ("", "-wal", "-shm")] if isinstance(database, Path) else []
    )
    in_use = [path for path in in_use if path.exists()]
    for folder, folders, names in os.walk(home):
        folders[:] = sorted(name for name in folders if Path(folder) != home or name not in _NOT_SEARCHED)
        for path in (Path(folder, name) for name in sorted(names)):
            if path.is_file() and not path.is_symlink() and not any(_is_same(path, each) for each in in_use):
                yield path


def is_store(path: Path) -> bool:
    """True for an SQLite database with Holdover's tables, and for one that is too damaged to tell."""
    try:
        with path.open("rb") as file:
            if file.read(len(_SQLITE_HEADER)) != _SQLITE_HEADER:
                return False
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            return {name for (name,) in connection.execute("SELECT name FROM sqlite_master")} >= _OUR_TABLES
    except (FileNotFoundError, PermissionError):
        return False  # It has just gone, or is not ours.
    except sqlite3.Error as error:
        return files.is_damage(error)


def drop_lines(path: Path, holds: Holds) -> None:
    """Take the lines that hold the text out of a log. It is rewritten in place, since the daemon has it open."""
    if not has_text(path, holds):
        return
    with suppress(FileNotFoundError), path.open("r+b") as file:  # It may have been rotated away.
        kept = [line for line in file if not holds(line.decode(errors="replace"))]
        file.seek(0)
        file.writelines(kept)
        file.truncate()


def has_text(path: Path, holds: Holds) -> bool:
    """True if the file's bytes, read as UTF-8, hold the text."""
    try:
        with path.open("rb") as file:
            tail = b""
            while block := file.read(_BLOCK_BYTES):
                if holds((tail + block).decode(errors="replace")):
                    return True
                tail = block[-_OVERLAP_BYTES:]
    except (FileNotFoundError, PermissionError):
        return False  # It has just gone, or is not ours.
    return False


def _is_same(path: Path, other: Path) -> bool:
    try:
        return path.samefile(other)
    except FileNotFoundError:
        return False
