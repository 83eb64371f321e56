"""Looks into and copies a database file without changing it."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from holdover.errors import HoldoverError

HEADER_BYTES = 100

_PARTS = ("", "-wal", "-shm")


class DamagedError(HoldoverError):
    """The file is no longer what SQLite wrote."""


class DamagedIndexError(HoldoverError):
    """Only the search index is damaged, so recording can go on."""


def code_of(error: BaseException) -> int:
    """Return an error's primary SQLite result code, or 0 if it has none."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def is_damage(error: BaseException) -> bool:
    """True if the error says that the file is damaged, beyond its search index."""
    in_index = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_CORRUPT_VTAB
    in_header = str(error) == "unsupported file format"
    return in_header or (code_of(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) and not in_index)


def _read_only(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=10))


def revision_of(path: Path) -> str | None:
    """Return the schema's revision, or None for a database that is missing or empty."""
    if not path.exists():
        return None
    try:
        with _read_only(path) as connection:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            if not tables:
                return None
            row = (
                "alembic_version" in tables and connection.execute("SELECT version_num FROM alembic_version").fetchone()
            )
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise _failure(path, error) from error
    if not row:
        raise HoldoverError(f"{path} is not a Holdover database. It was left as it is.")
    return str(row[0])


def _failure(path: Path, error: Exception) -> HoldoverError:
    if is_damage(error) or not code_of(error):  # Without a code, it is text that is not UTF-8.
        return DamagedError(f"{path} is damaged or is not a database ({error})")
    return HoldoverError(f"{path} cannot be opened: {error}. Check its permissions and the free space.")


def verify(path: Path) -> None:
    """Read every page and every word of the search index, and raise if either is damaged."""
    if path.stat().st_size < HEADER_BYTES:
        raise DamagedError(f"{path} is damaged: it has been emptied")
    problem = None
    try:
        with _read_only(path) as connection:
            problem = _index_problem(connection)
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if not problem or is_damage(error):
            raise _failure(path, error) from error
        verdict = "ok"
    # A later SQLite checks the index here too.
    if verdict != "ok" and "fts5" not in verdict.lower():
        raise DamagedError(f"{path} is damaged: {verdict.splitlines()[-1]}")
    if problem or verdict != "ok":
        raise DamagedIndexError(f"the search index in {path} is damaged: {problem or verdict}")


def _index_problem(connection: sqlite3.Connection) -> str | None:
    """Describe what is wrong with the search index, or return None if it is sound."""
    for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5(%'").fetchall():
        try:
            connection.execute(f'CREATE VIRTUAL TABLE temp."words_{name}" USING fts5vocab(main, "{name}", row)')
            # One statement, so that both are of one moment. A lost list of segments reads as an empty index.
            both = f'SELECT (SELECT sum(cnt) FROM temp."words_{name}"), EXISTS (SELECT 1 FROM entries WHERE kind = ?)'
            if connection.execute(both, (name.removeprefix("text_"),)).fetchone() == (None, 1):
                return "it has lost its words"
        except sqlite3.DatabaseError as error:
            if code_of(error) not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
                raise
            return str(error)
    return None


def copy(source: Path, target: Path) -> None:
    """Make a consistent copy, also of a database in use. `target` appears whole or not at all."""
    partial = target.with_name(target.name + ".partial")
    try:
        target.parent.mkdir(0o700, parents=True, exist_ok=True)
        partial.unlink(missing_ok=True)
        partial.touch(0o600)
        with _read_only(source) as connection:
            connection.execute("VACUUM INTO ?", (str(partial),))
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    except (sqlite3.Error, OSError) as error:
        if partial.exists():
            partial.unlink()
        if is_damage(error):
            raise DamagedError(f"{source} is damaged ({error}). Run `holdover doctor`.") from error
        raise HoldoverError(f"could not copy the database to {target}: {error}") from error


def move(source: Path, target: Path) -> None:
    """Move a database with its write-ahead log."""
    target.parent.mkdir(0o700, parents=True, exist_ok=True)
    for suffix in _PARTS:
        old, new = Path(f"{source}{suffix}"), Path(f"{target}{suffix}")
        if old.exists():
            shutil.move(old, new)
        else:
            new.unlink(missing_ok=True)


def remove(path: Path) -> None:
    """Delete a database with its write-ahead log and its lock."""
    for suffix in (*_PARTS, ".lock"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def unused(folder: Path, stem: str) -> Path:
    """Return a free path in the folder for a backup, named by `stem` and the time."""
    stamp = time.strftime("%Y%m%d-%H%M%S")
    names = (folder / f"{stem}-{stamp}{f'-{n}' if n else ''}.db" for n in range(1000))
    return next(name for name in names if not name.exists())
