"""Copies all that can still be read of a damaged database into a new one. The damaged file is only read."""

import logging
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from holdover.store import compression, files, migrate
from holdover.store.database import new_uid
from holdover.store.schema import REVISION

log = logging.getLogger(__name__)

Row = tuple[Any, ...]

# A rebuild makes these anew. Without cursors, an import reads again what was lost.
_DERIVED = ("alembic_version", "cursors", "entries", "entry_counts", "unembedded", "unindexed", "vectors")
# Much hangs on one of these rows, so a lost one is put together again from its indexes.
_PARENTS = ("projects", "sessions")
_BATCH = 500
_FAR = 1 << 40


def salvage(source: Path, target: Path, only: Sequence[str] = ()) -> list[str]:
    """Copy the readable rows of every table, or of `only` those, and return the tables of which a part was lost.

    `target` must be new, and ends at the current schema.
    """
    work = target.with_name(f"{target.name}.source")
    try:
        _copy_with_header(source, work)
        with closing(sqlite3.connect(work, isolation_level=None)) as old:
            old.execute("PRAGMA writable_schema=ON")  # Without it, a file that is cut short cannot be read at all.
            migrate.refuse_newer(source, revision := _revision(old))
            migrate.migrate(target, None, revision)
            with closing(sqlite3.connect(target)) as new, new:
                lost = [name for name in _tables(new) if (not only or name in only) and not _copy_table(old, new, name)]
                _keep_ids_unused(old, new)
                lost += _drop_orphans(new)
    finally:
        files.remove(work)
    migrate.migrate(target, None)
    return sorted(set(lost))


def keep_ids_unused(source: Path, target: Path) -> None:
    """Make `target` go on counting ids from where `source` is, so that none of those is given to another record."""
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new, new:
        _keep_ids_unused(old, new)


def _copy_with_header(source: Path, work: Path) -> None:
    """Copy the file with a fresh header in place of its own, which is the same for every store."""
    with closing(sqlite3.connect(work, isolation_level=None)) as blank:
        blank.execute("PRAGMA journal_mode=WAL")
        blank.execute("CREATE TABLE blank (x)")
    header = bytearray(work.read_bytes()[: files.HEADER_BYTES])
    header[28:32] = bytes(4)  # The number of pages, which is then taken from the file's size.
    shutil.copyfile(source, work)
    with work.open("r+b") as file:
        file.write(header)
    if Path(f"{source}-wal").exists():
        shutil.copyfile(f"{source}-wal", f"{work}-wal")


def _revision(old: sqlite3.Connection) -> str:
    found = _select(old, "SELECT version_num FROM alembic_version")
    revision = str(found[0][0]) if found else ""
    return revision if revision.isdecimal() and len(revision) == len(REVISION) else REVISION


def _tables(new: sqlite3.Connection) -> list[str]:
    names = (name for (name,) in new.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name"))
    return [name for name in names if name not in _DERIVED and not name.startswith(("text_", "sqlite_"))]


def _select(old: sqlite3.Connection, query: str, *parameters: object) -> list[Row] | None:
    """Return a query's rows, or None if damage keeps them from being read."""
    try:
        return old.execute(query, parameters).fetchall()
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        # Trouble with the disk is not damage, and must not pass for it.
        if files.code_of(error) in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN):
            raise
        log.debug("could not be read: %s", type(error).__name__)
        return None


def _copy_table(old: sqlite3.Connection, new: sqlite3.Connection, table: str) -> bool:
    """Copy a table's readable rows, and return whether that was all of them."""
    had = {row[1] for row in _select(old, f'PRAGMA table_info("{table}")') or ()}
    kinds = {row[1]: row[2] for row in new.execute(f'PRAGMA table_info("{table}")') if row[1] in had}
    if not kinds:
        return False
    columns, is_whole = ", ".join(f'"{name}"' for name in kinds), True
    insert = f'INSERT OR IGNORE INTO "{table}" ({columns}) VALUES ({", ".join("?" * len(kinds))})'
    if table == "facts":
        insert = insert.replace("IGNORE", "REPLACE")  # The store keeps its origin.
    for row in _rows(old, table, columns):
        is_whole &= bool(row and all(map(_fits, row, kinds.values())) and new.execute(insert, row).rowcount)
    if table in _PARENTS and not is_whole:
        _copy_from_indexes(old, new, table)
    return is_whole


def _fits(value: object, kind: str) -> bool:
    """True if a value is of a type that its column can hold."""
    if kind == "TEXT" and isinstance(value, bytes):
        return compression.is_sound(value)
    expected = {"TEXT": str, "BLOB": str | bytes}.get(kind, int | float)
    return value is None or isinstance(value, expected)


def _rows(old: sqlite3.Connection, table: str, columns: str) -> Iterator[Row | None]:
    """Yield a table's rows, and None for a stretch that cannot be read, which is crossed in slowly growing steps."""
    query = f'SELECT rowid, {columns} FROM "{table}" NOT INDEXED WHERE rowid >= ? ORDER BY rowid LIMIT ?'
    start = gap = 0
    limit = _BATCH
    while gap < _FAR and (rows := _select(old, query, start + gap, limit)) != []:
        # A page that is out of place may hold earlier rows.
        if ahead := [row for row in rows or () if start + gap <= row[0] < start + _FAR]:
            yield from (row[1:] for row in ahead)
            start, gap, limit = max(row[0] for row in ahead) + 1, 0, min(limit * 2, _BATCH)
        elif limit > 1:
            limit = 1
        else:
            yield None
            gap += 1 + gap // 100


def _copy_from_indexes(old: sqlite3.Connection, new: sqlite3.Connection, table: str) -> None:
    """Put a table's lost rows together from what its indexes hold, with placeholders for the rest."""
    known: dict[int, dict[str, Any]] = {}
    for _, index, *_ in _select(old, f'PRAGMA index_list("{table}")') or ():
        names = [row[2] for row in _select(old, f'PRAGMA index_info("{index}")') or ()]
        columns = ", ".join(f'"{name}"' for name in names)
        query = f'SELECT rowid, {columns} FROM "{table}" INDEXED BY "{index}" ORDER BY {columns}'
        for row_id, *indexed in _select(old, query) or ():
            known.setdefault(row_id, {}).update(zip(names, indexed, strict=True))
    described = new.execute(f'PRAGMA table_info("{table}")').fetchall()
    blank = {name: "" if kind == "TEXT" else 0 for _, name, kind, required, *_ in described if required}
    (origin,) = new.execute("SELECT value FROM facts WHERE name = 'origin'").fetchone()
    for row_id, values in known.items():
        name = f"recovered-{row_id}"
        guessed = {"uid": new_uid(), "name": name, "key": name, "agent": "default", "owner": "local", "origin": origin}
        row = {column: guessed.get(column, value) for column, value in blank.items()} | values | {"id": row_id}
        listed = ", ".join(f'"{column}"' for column in row)
        new.execute(f'INSERT OR IGNORE INTO "{table}" ({listed}) VALUES ({", ".join("?" * len(row))})', [*row.values()])


def _keep_ids_unused(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    """Carry over the id counters, so that what still names a lost row does not come to name a new one."""
    for name, last in _select(old, "SELECT name, seq FROM sqlite_sequence") or ():
        if not new.execute("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", (last, name)).rowcount:
            new.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, last))


def _drop_orphans(new: sqlite3.Connection) -> set[str]:
    """Delete the rows whose parent was lost, and return their tables."""
    tables = set()
    while orphans := new.execute("PRAGMA foreign_key_check").fetchall():
        for table, row_id, *_ in orphans:
            new.execute(f'DELETE FROM "{table}" WHERE rowid = ?', (row_id,))
            tables.add(table)
    return tables
