"""Reads a harness's transcript into the journal, from where the last reading stopped."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import Connection, bindparam, delete, select

from holdover.events import Event
from holdover.sessions import fingerprints
from holdover.sessions.journal import Journal, Recorded, Scrubbed
from holdover.sessions.lines import Lines
from holdover.store.database import Database, upsert
from holdover.store.prepared import Prepared
from holdover.store.schema import cursors

# Small commits, so that a hook never waits long for the write lock.
_BATCH_EVENTS = 50
_BATCH_BYTES = 1 << 20
_CURSOR = Prepared(select(cursors).where(cursors.c.path == bindparam("path")))
_NEW = upsert(cursors)
_SAVE = Prepared(
    _NEW.on_conflict_do_update(
        index_elements=["path"],
        set_={name: _NEW.excluded[name] for name in ("offset", "fingerprint", "stamp", "state")},
    )
)


class Reader(Protocol):
    """Turns one transcript's rows into events. Reading a row again gives the same events."""

    def read(self, row: dict[str, Any]) -> list[Event]:
        """Return a row's events. Raise `ValueError`, with a message that quotes nothing, if the row is broken."""

    def unfinished(self) -> list[Event]:
        """Return events for the tool calls that have no result yet."""

    def state(self) -> str | None:
        """Return what a later reader needs to go on from here, without content. Return None if it could not go on."""


@dataclass(frozen=True, slots=True)
class FinishedOnly:
    """A reader that leaves the calls without a result to a later reading."""

    reader: Reader

    def read(self, row: dict[str, Any]) -> list[Event]:
        return self.reader.read(row)

    def unfinished(self) -> list[Event]:
        return []

    def state(self) -> str | None:
        return self.reader.state()


@dataclass(slots=True)
class Reading:
    """The totals of reading one or more sources."""

    added: int = 0
    broken: int = 0
    switched_off: int = 0
    complete: bool = True
    sessions: set[int] = field(default_factory=set)
    memories: int = 0
    collab_records: Counter[str] = field(default_factory=Counter)
    """New tasks, messages and documents, by their noun."""

    def count(self, recorded: Recorded) -> None:
        self.add(Reading(recorded.added, 0, recorded.switched_off, sessions=set(recorded.sessions)))

    def add(self, other: "Reading") -> None:
        self.added += other.added
        self.memories += other.memories
        self.collab_records += other.collab_records
        self.broken += other.broken
        self.switched_off += other.switched_off
        self.sessions |= other.sessions


def read_transcript(
    database: Database,
    journal: Journal,
    lines: Lines,
    make_reader: Callable[[str], Reader],
    deadline: float = float("inf"),
    progress: Callable[[int], None] = lambda done: None,
    after_batch: Callable[[Connection, list[Scrubbed]], None] = lambda connection, batch: None,
) -> Reading:
    """Record a transcript's new rows in small commits, and save a cursor for the next reading.

    `make_reader` is given a reader's saved state, or "". It stops early at `deadline`, a `time.monotonic()`.
    `after_batch` is called within each commit.
    """
    name, status = _cursor_name(lines.path), lines.path.stat()
    stamp = f"{status.st_size}:{status.st_mtime_ns}"
    with database.read() as connection:
        cursor = _CURSOR.first(connection, {"path": name})
    reading = Reading()
    if cursor and cursor.stamp == stamp:
        return reading
    resumes = cursor is not None and not lines.compressed and cursor.fingerprint == _fingerprint(lines, cursor.offset)
    offset, state = (cursor.offset, cursor.state) if cursor and resumes else (0, "")
    reader, batch, batch_start = make_reader(state), list[Scrubbed](), offset
    forgotten: set[str] = set()

    def commit(stamp: str) -> None:
        """Record the batch and save the cursor. `stamp` is empty until the whole file has been read."""
        nonlocal offset, state, batch_start
        if (saved := reader.state()) is not None:
            offset, state = lines.offset, saved
        with database.write() as connection:
            recorded = journal.record(connection, batch)
            after_batch(connection, batch)
            reading.count(recorded)
            forgotten.update(recorded.forgotten_names)
            # A cursor names the file and the folder. Without one, the file is only read again.
            if not reading.switched_off and not fingerprints.is_in(f"{name}\n{state}", forgotten):
                _save_cursor(connection, name, offset, _fingerprint(lines, offset), stamp, state)
        batch.clear()
        batch_start = lines.offset
        progress(lines.bytes_done)

    for row in lines.objects(offset):
        try:
            batch += journal.scrub(reader.read(row))
        except ValueError as error:
            lines.skip(str(error) if type(error) is ValueError else "it cannot be understood")
        late = time.monotonic() > deadline
        if late or len(batch) >= _BATCH_EVENTS or lines.offset - batch_start > _BATCH_BYTES:
            commit("")
        if late:
            reading.complete = False
            break
    else:
        batch += journal.scrub(reader.unfinished())
        commit(stamp)
    reading.broken = lines.broken
    return reading


def read_events(database: Database, journal: Journal, events: Iterator[Event]) -> Reading:
    """Record the events of a source that has no cursor.

    Each event needs a `row` or a `ref`, so that reading it again adds nothing.
    """
    reading = Reading()
    while batch := list(islice(events, _BATCH_EVENTS)):
        scrubbed = journal.scrub(batch)
        with database.write() as connection:
            reading.count(journal.record(connection, scrubbed))
    return reading


def has_cursor(connection: Connection, path: Path) -> bool:
    """True if any of the transcript has been read."""
    return _CURSOR.first(connection, {"path": _cursor_name(path)}) is not None


def drop_cursors(connection: Connection, session_key: str) -> None:
    """Have a session's transcripts read from their beginning the next time."""
    connection.execute(delete(cursors).where(cursors.c.state.contains(json.dumps(session_key), autoescape=True)))


def _cursor_name(path: Path) -> str:
    return str(path.resolve()).encode(errors="replace").decode()


def _fingerprint(lines: Lines, offset: int) -> str:
    """Hash the file's start and what precedes the cursor. If either has changed, the file is read anew."""
    with lines.path.open("rb") as file:
        start = file.read(min(offset, 4096))
        file.seek(max(offset - 4096, 0))
        return hashlib.sha256(start + file.read(min(offset, 4096))).hexdigest()


def _save_cursor(connection: Connection, path: str, offset: int, fingerprint: str, stamp: str, state: str) -> None:
    _SAVE.run(connection, {"path": path, "offset": offset, "fingerprint": fingerprint, "stamp": stamp, "state": state})
