"""Keeps the search index in step with memories, at once, and with events, from their queue."""

import logging
import time
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, select

from holdover.search import passages, text
from holdover.search.passages import Passage
from holdover.sessions.journal import INDEX
from holdover.sessions.records import body_codec, load_body
from holdover.store import jobs, memories, text_index
from holdover.store.database import Database, among, fact, listed, set_fact, upsert
from holdover.store.memories import Memory
from holdover.store.prepared import Found, Prepared
from holdover.store.schema import entries, entry_counts, events, sessions, unembedded, unindexed, vectors
from holdover.store.shredding import writes_are_held

log = logging.getLogger(__name__)

EMBED = "embed"
"""The job for the entries that wait in `unembedded`."""
BATCH = 50
NO_PROJECT = 0
"""The project id in `entries` for what belongs to no project. An index could not serve a NULL as well."""

_SHARED_BATCH, _FEW = 400, 100
_STALE = "index_is_stale"
_QUEUED = select(unindexed).order_by(unindexed.c.event_id).limit(bindparam("limit"))
_EVENTS = Prepared(
    select(events.c.id, events.c.kind, events.c.body, events.c.position, events.c.at, events.c.session_id)
    .add_columns(sessions.c.agent, sessions.c.project_id)
    .join(sessions)
    .where(among(events.c.id, bindparam("ids")))
    .order_by(events.c.id)
)
_NEXT = Prepared(_QUEUED)
_TAKE = Prepared(_QUEUED.with_for_update(skip_locked=True))
_TAKE_CHANGED = Prepared(_QUEUED.with_for_update(skip_locked=True).where(unindexed.c.old_kind.is_not(None)))
_DEQUEUE = Prepared(delete(unindexed).where(among(unindexed.c.event_id, bindparam("ids"))))
_INSERT = insert(entries).returning(entries.c.id, entries.c.event_id, entries.c.start)
_TO_EMBED = Prepared(insert(unembedded))
_NEW_COUNT = upsert(entry_counts)
_COUNT = Prepared(
    _NEW_COUNT.on_conflict_do_update(
        index_elements=entry_counts.primary_key,
        set_={name: entry_counts.c[name] + _NEW_COUNT.excluded[name] for name in ("entries", "length")},
    )
)

Entry = tuple[dict[str, Any], str]
"""A row of `entries`, and its text as it is indexed."""


def add_memory(connection: Connection, memory: Memory) -> None:
    values: dict[str, Any] = {
        "memory_id": memory.id,
        "agent": memory.agent,
        "project_id": memory.project_id,
        "at": memory.created_at,
    }
    said, labels = memory.content, _labels(memory)
    _add(connection, [_entry(passage, said, labels, position=0, **values) for passage in passages.of_memory(memory)])


def remove_memory(connection: Connection, memory: Memory) -> None:
    _remove(connection, entries.c.memory_id, {memory.id: (memory.content, _labels(memory))})


def catch_up(database: Database, deadline: float = float("inf")) -> bool:
    """Work off the queue in small commits. Return whether it got to the end by `deadline`, a `time.monotonic()`."""
    with database.read() as connection:
        is_stale = bool(fact(connection, _STALE))
        if not (is_stale or _NEXT.first(connection, {"limit": 1})):
            return True
    if is_stale and not writes_are_held(database):
        with database.write() as connection:
            repair(connection)
    while time.monotonic() < deadline and not writes_are_held(database):
        # Where other writers go on beside it, it need not be so brief.
        limit = _SHARED_BATCH if database.is_shared else BATCH
        ready = {} if database.is_shared else _work_out_entries(database, limit)
        with database.write(key=INDEX) as connection:
            if index_events(connection, limit, ready=ready) < limit:
                return True
        time.sleep(0.001)  # Lets a waiting hook have the lock.
    return False


def catch_up_briefly(database: Database, seconds: float) -> None:
    """Index waiting events before a search, for at most `seconds`.

    A long queue on a shared database is left alone: on a busy server it is never empty, and all searches would wait for
    the others' events.
    """
    if database.is_shared:
        with database.read() as connection:
            if connection.scalar(select(unindexed.c.event_id).offset(_FEW).limit(1)):
                return
    catch_up(database, time.monotonic() + seconds)


def _work_out_entries(database: Database, limit: int) -> dict[Found, list[Entry]]:
    """Return the entries of the queue's next events by their rows. That is most of the work, and needs no lock."""
    with database.read() as connection:
        ids = listed(row.event_id for row in _NEXT.run(connection, {"limit": limit}))
        return {row: _event_entries(row) for row in _EVENTS.run(connection, {"ids": ids})}


def index_events(
    connection: Connection,
    limit: int = BATCH,
    *,
    only_changed: bool = False,
    ready: Mapping[Found, list[Entry]] | None = None,
) -> int:
    """Take up to `limit` events off the queue, and return how many that was.

    `ready` has entries that were worked out before. Those of a row that has changed since are not used.
    """
    queued = (_TAKE_CHANGED if only_changed else _TAKE).run(connection, {"limit": limit})
    if not queued:
        return 0
    old = {
        row.event_id: text.described(body_codec(row.old_kind).validate_json(row.old_body))
        for row in queued
        if row.old_kind
    }
    # An earlier version may have indexed what has no text today. Its checksum then shows that.
    _remove(connection, entries.c.event_id, {event: (found[2] if found else "", "") for event, found in old.items()})
    taken, new = {"ids": listed(row.event_id for row in queued)}, list[Entry]()
    for row in _EVENTS.run(connection, taken):
        new += ready[row] if ready and row in ready else _event_entries(row)
    _add(connection, new)
    _DEQUEUE.run(connection, taken)
    if old:
        repair(connection)
    return len(queued)


def backlog(connection: Connection) -> int:
    """Count the events that wait to be indexed."""
    return connection.scalar(select(func.count()).select_from(unindexed)) or 0


def repair(connection: Connection) -> None:
    """Start anew after an upgrade, or if something could not be removed.

    Call it once the memories and events are as they should be.
    """
    if fact(connection, _STALE):
        log.info("text is no longer split as it was when it was indexed; indexing everything anew")
        start_anew(connection)


def start_anew(connection: Connection) -> None:
    """Clear the index, add the current memories, and queue all events again."""
    text_index.clear(connection)
    for table in (entries, entry_counts, unindexed, unembedded, vectors):
        connection.execute(delete(table))
    connection.execute(insert(unindexed).from_select(["event_id"], select(events.c.id)))
    for row in connection.execute(memories.MEMORIES.where(memories.CURRENT)).all():
        add_memory(connection, memories.from_row(row))
    set_fact(connection, _STALE, "")
    jobs.enqueue(connection, INDEX, "", 0)


def _labels(memory: Memory) -> str:
    """Return the words by which a memory is found besides its content."""
    if memory.kind == memories.COMMIT:
        return "\n".join(memory.details["paths"])
    return "\n".join((*memory.tags, *memory.entities, "" if memory.type == "fact" else memory.type))


def _indexed(said: str, labels: str, start: int, stop: int | None) -> str:
    """Return a passage as it is indexed. A record's labels go with its first passage."""
    return text.indexed(f"{said[:stop]}\n{labels}" if labels and start == 0 else said[start:stop])


def _event_entries(row: Found) -> list[Entry]:
    said, found = passages.of_event(load_body(row))
    values = {name: getattr(row, name) for name in ("agent", "project_id", "session_id", "position", "at")}
    return [_entry(passage, said, "", event_id=row.id, **values) for passage in found]


def _entry(passage: Passage, said: str, labels: str, project_id: int | None, **values: Any) -> Entry:
    indexed = _indexed(said, labels, passage.start, passage.stop)
    measures = {
        "length": len(indexed.split()),
        "asks": said[passage.start : passage.stop].rstrip().endswith("?"),
        "checksum": zlib.crc32(indexed.encode()),
    }
    return {**passage._asdict(), "project_id": project_id or NO_PROJECT, **measures, **values}, indexed


def _add(connection: Connection, new: Sequence[Entry]) -> None:
    """Add entries to the index: either one memory's, or any number of events'."""
    if not new:
        return
    ids = {(row.event_id, row.start): row.id for row in connection.execute(_INSERT, [values for values, _ in new])}
    added = [({**values, "id": ids[values.get("event_id"), values["start"]]}, indexed) for values, indexed in new]
    _write(connection, added, 1)
    if waiting := [{"entry_id": values["id"]} for values, _ in added if values["kind"] != "tool"]:
        _TO_EMBED.run_many(connection, waiting)
        jobs.enqueue(connection, EMBED, "", 0)


def _remove(connection: Connection, key: ColumnElement[int], texts: dict[int, tuple[str, str]]) -> None:
    """Remove records from the index, given the text and the labels that each was indexed with."""
    if not texts:
        return
    rows = connection.execute(delete(entries).where(key.in_(texts)).returning(entries)).all()
    removed = [(row._asdict(), _indexed(*texts[row.memory_id or row.event_id], row.start, row.stop)) for row in rows]
    # Removing other words than were added would corrupt the index, and leave the real ones in it.
    exact = removed
    if text_index.removes_by_text(connection):
        exact = [(values, indexed) for values, indexed in removed if zlib.crc32(indexed.encode()) == values["checksum"]]
    if len(exact) < len(removed):
        set_fact(connection, _STALE, "yes")
    _write(connection, exact, -1)
    for table in (unembedded, vectors):
        connection.execute(delete(table).where(table.c.entry_id.in_([row.id for row in rows])))


def _write(connection: Connection, changed: Sequence[Entry], sign: int) -> None:
    """Add entries to the text index and the counts if `sign` is 1, or take them out if it is -1."""
    groups: dict[tuple[str, int], list[Entry]] = defaultdict(list)
    for entry in sorted(changed, key=lambda entry: entry[0]["id"]):
        groups[entry[0]["kind"], entry[0]["project_id"]].append(entry)
    for (kind, project), group in groups.items():
        rows = [(values["id"], indexed, project) for values, indexed in group]
        (text_index.add if sign > 0 else text_index.remove)(connection, kind, rows)
        sums = {"entries": sign * len(group), "length": sign * sum(values["length"] for values, _ in group)}
        _COUNT.run(connection, {"kind": kind, "project_id": project, **sums})
