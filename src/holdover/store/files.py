"""Looks into and copies a database file without changing it."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from holdover.errors import HoldoverError


def _read_only(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=10))


def revision_of(path: Path) -> str | None:
    """None for a database that is missing or empty."""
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
    except sqlite3.OperationalError as error:
        raise HoldoverError(f"{path} cannot be opened: {error}. Check its permissions and the free space.") from error
    except sqlite3.Error as error:
        raise HoldoverError(
            f"{path} is damaged or is not a database ({error}). It was left as it is; `holdover restore FILE` puts a"
            " backup in its place."
        ) from error
    if not row:
        raise HoldoverError(f"{path} is not a Holdover database. It was left as it is.")
    return str(row[0])


def verify(path: Path) -> None:
    try:
        with _read_only(path) as connection:
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        raise HoldoverError(f"{path} is damaged: {verdict}")


def copy(source: Path, target: Path) -> None:
    """A consistent copy, also of a database in use. `target` appears whole or not at all."""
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
        raise HoldoverError(f"could not copy the database to {target}: {error}") from error


def move(source: Path, target: Path) -> None:
    """Moves a database that nobody has open, with its write-ahead log."""
    target.parent.mkdir(0o700, parents=True, exist_ok=True)
    for suffix in ("", "-wal", "-shm"):
        old, new = Path(f"{source}{suffix}"), Path(f"{target}{suffix}")
        if old.exists():
            old.replace(new)
        else:
            new.unlink(missing_ok=True)
