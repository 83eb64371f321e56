"""Takes out of a store's rows the secrets that the rules have learned to find since the rows were written.

A fact holds the version of the rules that the whole store has been through, and another how far the work has got.
Rows are read outside the write lock. Those with a secret are rewritten in one short transaction, together with what
was derived from them, so the work can stop anywhere and is safe to repeat.
"""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, select, update

from holdover.events import Event, is_teammate
from holdover.forgetting.redactor import Redactor
from holdover.memory import saving
from holdover.privacy.secrets import VERSION
from holdover.search import indexing
from holdover.sessions import journal, matching, records
from holdover.sessions.matching import Stored
from holdover.sessions.records import Session
from holdover.store import jobs, memories, schema
from holdover.store.database import Database, fact, set_fact
from holdover.store.schema import checkpoints, copies, events, facts, sessions, sources
from holdover.store.shredding import writes_are_held

_DONE, _PLACE, _FOUND = "secret_rules", "secret_rules_place", "secret_rules_found"
_BATCH = 50


@dataclass(frozen=True, slots=True)
class _Texts:
    """The columns of a table that hold users' text, plain or in JSON."""

    table: Table
    plain: tuple[str, ...] = ()
    encoded: tuple[str, ...] = ()

    @property
    def key(self) -> ColumnElement[Any]:
        return next(iter(self.table.primary_key))

    def changes(self, row: Stored, redactor: Redactor) -> dict[str, Any]:
        """Return the new value of each column that holds a secret."""
        held = row._asdict()
        new = {name: redactor.text(held[name]) for name in self.plain if held[name]}
        new |= {name: redactor.encoded(held[name]) for name in self.encoded if held[name]}
        return {name: value for name, value in new.items() if value != held[name]}


_EVENTS = _Texts(events, encoded=("body",))
_MEMORIES = _Texts(schema.memories, ("content",), ("details", "tags", "entities"))
_CHECKPOINTS = _Texts(checkpoints, ("digest",), ("queries", "remembers", "state"))
_SESSIONS = _Texts(sessions, ("title",))
_TASKS = _Texts(schema.tasks, ("title", "description", "test", "evidence"))
_COPIES = _Texts(copies, encoded=("text", "packed"))
# What quotes other records comes after them. The search index and the entities follow their events and memories.
_TABLES = (
    _EVENTS,
    _MEMORIES,
    _TASKS,
    _Texts(schema.messages, ("content",)),
    _Texts(schema.documents, ("content",)),
    _Texts(schema.cursors, encoded=("state",)),
    _SESSIONS,
    _CHECKPOINTS,
    _COPIES,
)


def is_due(connection: Connection) -> bool:
    """True until every row has been through today's rules."""
    return int(fact(connection, _DONE) or 0) < VERSION


def has_found(connection: Connection) -> bool:
    """True if a row was rewritten whose old bytes are yet to be shredded."""
    return fact(connection, _FOUND) is not None


def note_shredded(connection: Connection) -> None:
    """Record that no old bytes are left."""
    connection.execute(delete(facts).where(facts.c.name == _FOUND))


def catch_up(database: Database, deadline: float = float("inf")) -> bool:
    """Go on from where the work stopped. Return whether it got to the end by `deadline`, a `time.monotonic()`."""
    with database.read() as connection:
        if not is_due(connection):
            return True
        version, index, after = json.loads(fact(connection, _PLACE) or "[0, 0, null]")
    if version != VERSION:
        index, after = 0, None
    while index < len(_TABLES):
        if writes_are_held(database):
            return False
        after = _scrub_batch(database, _TABLES[index], after)
        if after is None:
            index += 1
        if time.monotonic() > deadline:
            break
    with database.write(key=_PLACE) as connection:
        set_fact(connection, _PLACE, json.dumps([VERSION, index, after]))
        if index == len(_TABLES):
            set_fact(connection, _DONE, str(VERSION))
            connection.execute(delete(facts).where(facts.c.name == _PLACE))
    return bool(index == len(_TABLES))


def _scrub_batch(database: Database, texts: _Texts, after: int | str | None) -> int | str | None:
    """Scrub the next rows of a table. Return the last one's key, or None at the table's end."""
    query = select(texts.table).order_by(texts.key).limit(_BATCH)
    with database.read() as connection:
        rows = connection.execute(query if after is None else query.where(texts.key > after)).all()
    redactor = Redactor()
    if keys := [row[0] for row in rows if texts.changes(row, redactor)]:
        redactor.learn()
        with database.write() as connection:
            # They are read again, since a hook may have added to them meanwhile.
            changed = _rewrite(connection, texts, texts.key.in_(keys), redactor)
            _rewrite_quotations(connection, texts, changed, redactor)
            set_fact(connection, _FOUND, "")
        time.sleep(0.001)  # Lets a waiting hook have the lock.
    return rows[-1][0] if len(rows) == _BATCH else None


def _rewrite(connection: Connection, texts: _Texts, which: ColumnElement[bool], redactor: Redactor) -> list[Stored]:
    """Redact the rows that meet a condition, and return those that changed, as they were."""
    changed = []
    for row in connection.execute(select(texts.table).where(which)).all():
        if not (values := texts.changes(row, redactor)):
            continue
        changed.append(row)
        if texts is _EVENTS:
            _rewrite_event(connection, row, values["body"])
        elif texts is _MEMORIES:
            _rewrite_memory(connection, row, values)
        else:
            if texts is _CHECKPOINTS and "state" in values:
                values |= {"state": None, "fold": None}  # It is folded anew from the events.
            connection.execute(update(texts.table).where(texts.key == row[0]).values(values))
    return changed


def _rewrite_event(connection: Connection, row: Stored, encoded: str) -> None:
    """Store the new body, with the digest by which the same event is known when a transcript brings it again."""
    old, new = records.load_body(row), records.body_codec(row.kind).validate_json(encoded)
    journal.rewrite_event(connection, row, new)
    for known_by_input in (False, True):
        event = Event("", "", row.at, old, known_by_input=known_by_input)
        if matching.digest(event) == row.digest:
            digest = matching.digest(replace(event, body=new))
            connection.execute(update(events).where(events.c.id == row.id).values(digest=digest))


def _rewrite_memory(connection: Connection, row: Stored, values: dict[str, Any]) -> None:
    # Rewriting an earlier one may have erased it, as it does a summary that is to be made again.
    if old := memories.named(connection, row.uid):
        new = replace(
            old,
            content=values.get("content", row.content),
            details=json.loads(values.get("details", row.details)),
            tags=tuple(json.loads(values.get("tags", row.tags))),
            entities=tuple(json.loads(values.get("entities", row.entities))),
        )
        # Not `saving.change`, which takes it that no entity is derived from the details.
        saving.underive(connection, old)
        memories.store(connection, new)
        saving.derive(connection, new)


def _rewrite_quotations(connection: Connection, texts: _Texts, changed: Sequence[Stored], redactor: Redactor) -> None:
    """Redact what may quote the changed rows, while the redactor still knows their secrets."""
    touched: list[Session | None] = []
    if texts is _EVENTS:
        while indexing.index_events(connection, only_changed=True):
            pass
        cited = select(sources.c.memory_id).where(sources.c.event_id.in_([row.id for row in changed]))
        _rewrite(connection, _MEMORIES, schema.memories.c.id.in_(cited), redactor)
        _rewrite(connection, _TASKS, schema.tasks.c.evidence_event.in_([row.uid for row in changed]), redactor)
        touched = [records.by_id(connection, each) for each in {row.session_id for row in changed}]
    elif texts is _MEMORIES:
        named = {(row.session_key, row.agent) for row in changed if row.session_key}
        touched = [records.find(connection, key, agent) for key, agent in named]
    for session in _with_successors(connection, list(filter(None, touched))):
        _rewrite_session(connection, session, redactor)
    indexing.repair(connection)
    handed = connection.execute(select(copies.c.id, copies.c.text, copies.c.packed))
    quoting = [row.id for row in handed if redactor.may_quote([row.text, row.packed])]
    _rewrite(connection, _COPIES, copies.c.id.in_(quoting), redactor)


def _with_successors(connection: Connection, found: list[Session]) -> list[Session]:
    """Add the sessions that continued these, since they carry their state."""
    every, latest = {session.id: session for session in found}, found
    while latest:
        successors = records.SESSIONS.where(sessions.c.previous_key.in_([session.key for session in latest]))
        latest = [Session(*row) for row in connection.execute(successors) if row.id not in every]
        every |= {session.id: session for session in latest}
    return list(every.values())


def _rewrite_session(connection: Connection, session: Session, redactor: Redactor) -> None:
    """Redact a session's title, checkpoints and summaries, and mark its folds and its files as out of date."""
    its_checkpoints = checkpoints.c.session_id == session.id
    connection.execute(update(checkpoints).where(its_checkpoints).values(state=None, fold=None))
    _rewrite(connection, _CHECKPOINTS, its_checkpoints, redactor)
    _rewrite(connection, _SESSIONS, sessions.c.id == session.id, redactor)
    column = schema.memories.c
    its = connection.execute(select(column.id, column.content, column.details).where(column.session_key == session.key))
    quoting = [row.id for row in its if redactor.may_quote([row.content, row.details])]
    _rewrite(connection, _MEMORIES, column.id.in_(quoting), redactor)
    records.change(connection, session, amendments=session.amendments + 1, erasures=session.erasures + 1)
    if not is_teammate(session.agent):
        jobs.enqueue(connection, memories.PROJECT_JOB, session.agent, 0)
