"""Reads the SQLite store in which OpenClaw keeps sessions from 2026.8 on. Nothing here can write to it."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from holdover.editor import readonly
from holdover.editor.compression import zstd
from holdover.editor.errors import DamagedError

log = logging.getLogger(__name__)

_ROW_BYTES = 64 << 20


@dataclass(frozen=True, slots=True)
class Node:
    """A session key, with the session id that it has now."""

    key: str
    session_id: str
    entry: str
    """JSON, as an entry of `sessions.json`."""


@dataclass(frozen=True, slots=True)
class Window:
    """One of the session ids that a key has had."""

    session_id: str
    key: str
    previous_id: str | None
    reason: str | None


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the database read-only. Any SQLite error within the block becomes a `DamagedError`."""
    try:
        with closing(readonly.connect(path)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise DamagedError(f"{path} cannot be read: {error}") from error


def holds_sessions(path: Path) -> bool:
    """True if OpenClaw keeps its sessions in this database.

    Releases that still keep sessions in files have this database too, for other data.
    """
    if not path.is_file():
        return False
    with opened(path) as connection:
        return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'transcript_events'").fetchone())


def nodes(path: Path) -> list[Node]:
    """List every session key in the database."""
    query = "SELECT session_key, current_session_id, entry_json FROM session_nodes"
    with opened(path) as connection:
        return [Node(*row) for row in connection.execute(query)]


def windows(path: Path) -> list[Window]:
    """List the session ids that every key has had, the oldest first."""
    query = "SELECT session_id, session_key, previous_session_id, reason FROM session_windows ORDER BY created_at"
    with opened(path) as connection:
        return [Window(*row) for row in connection.execute(query)]


def rows(path: Path, session_id: str, after: int = -1) -> Iterator[tuple[int, bytes]]:
    """Yield each record's sequence number and its JSON, as a transcript's line. A damaged record's line is empty."""
    query = "SELECT * FROM transcript_events WHERE session_id = ? AND seq > ? ORDER BY seq"
    with opened(path) as connection:
        connection.row_factory = sqlite3.Row
        for row in map(dict, connection.execute(query, (session_id, after))):
            # The first schemas have no column for compressed rows.
            plain, packed = row["event_json"], row.get("event_zstd") or b""
            yield row["seq"], plain.encode() if plain is not None else _unpacked(packed, f"{session_id}:{row['seq']}")


def last_row(path: Path, session_id: str) -> int | None:
    """Return the sequence number of the session's last record, if it has any."""
    with opened(path) as connection:
        (last,) = connection.execute(
            "SELECT max(seq) FROM transcript_events WHERE session_id = ?", (session_id,)
        ).fetchone()
    return None if last is None else int(last)


def _unpacked(packed: bytes, name: str) -> bytes:
    unpacker = zstd.ZstdDecompressor()
    try:
        line = unpacker.decompress(packed, _ROW_BYTES)
    except zstd.ZstdError as error:
        log.warning("OpenClaw's record %s cannot be decompressed: %s", name, error)
        return b""
    if not unpacker.eof:
        log.warning("OpenClaw's record %s is cut off, or over %d bytes", name, _ROW_BYTES)
        return b""
    return line
