"""The job that scores sessions, from the journal, the ledger and the copies of what they were handed.

Those two keep only so much, so what an earlier run found to have been handed over is taken as given.
"""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from sqlalchemy import Connection, delete, insert, or_, select, update

from holdover.access import grants
from holdover.analysis.prompts import continuation
from holdover.collab import actors
from holdover.events import CLAUDE_MEM, LOCAL_OWNER, Event, Prompt, ToolCall
from holdover.search import candidates, lookup
from holdover.search.lookup import Record
from holdover.search.scope import Scope
from holdover.sessions import delivered, records
from holdover.sessions.records import Session
from holdover.store.database import Database
from holdover.store.schema import events, memories, sessions
from holdover.store.shredding import writes_are_held
from holdover.store.usage_tables import scored, session_scores, uses
from holdover.text.packed import PackedItem
from holdover.usage import epochs, evidence, scores
from holdover.usage.epochs import Epoch
from holdover.usage.scores import Counts, Score, Start, Use

JOB = "score"

_HANDED = ("injected", "recalled")
_MATCHED = "matched"
_MATCHES_PER_PROMPT = 3
_EARLIER_CALLS = 200
_SHOWN_CHARS = 600
_DUE = (
    records.SESSIONS.outerjoin(scored)
    .where(sessions.c.owner == LOCAL_OWNER, sessions.c.parent_key.is_(None), sessions.c.harness != "conversation")
    .where(or_(sessions.c.stopped_at >= sessions.c.active_at, sessions.c.ended_at >= sessions.c.active_at))
    .where(
        scored.c.position.is_distinct_from(sessions.c.position)
        | scored.c.amendments.is_distinct_from(sessions.c.amendments)
    )
    .order_by(sessions.c.active_at.desc())
    .limit(20)
)


def catch_up(database: Database, deadline: float = float("inf")) -> bool:
    """Scores the sessions that have moved on and are between turns. Returns whether it got to the end by `deadline`."""
    while True:
        with database.read() as connection:
            due = [Session(*row) for row in connection.execute(_DUE)]
        if not due:
            return True
        for session in due:
            if writes_are_held(database) or not _score(database, session, deadline):
                return False


def start_anew(connection: Connection) -> None:
    """Have the sessions scored again. No score is deleted, since one whose brief is gone cannot be redone."""
    connection.execute(delete(scored))
    connection.execute(update(session_scores).values(events=0))


def _score(database: Database, session: Session, deadline: float) -> bool:
    with database.read() as connection:
        found = epochs.of(connection, session)
        old = {score.epoch: score for score in scores.of_session(connection, session.id)}
    for epoch in found:
        was = old.get(epoch.number)
        if (brief := epoch.brief) is None:
            continue
        if was and (was.events == epoch.events or (was.start in ("recovered", "compacted") and not brief)):
            continue
        with database.read() as connection:
            score, noted = _Scorer(connection, session, epoch, brief, was).result()
        with database.write() as connection:
            if records.intact(connection, session) is None:
                return False
            _store(connection, session, epoch, score, noted)
        time.sleep(0.001)  # Lets a waiting hook have the lock.
        if time.monotonic() > deadline:
            return False
    with database.write() as connection:
        if records.intact(connection, session):
            its = session_scores.c.session_id == session.id
            connection.execute(delete(session_scores).where(its, session_scores.c.epoch >= len(found)))
            connection.execute(delete(scored).where(scored.c.session_id == session.id))
            done = {"session_id": session.id, "position": session.position, "amendments": session.amendments}
            connection.execute(insert(scored), done)
    return time.monotonic() < deadline


def _store(connection: Connection, session: Session, epoch: Epoch, score: Score, noted: list[Use]) -> None:
    column, within = session_scores.c, uses.c.position.between(epoch.positions.start, epoch.positions.stop - 1)
    connection.execute(delete(session_scores).where(column.session_id == session.id, column.epoch == epoch.number))
    connection.execute(insert(session_scores), {"session_id": session.id, **score.row()})
    connection.execute(delete(uses).where(uses.c.session_id == session.id, within))
    rows = []
    for letter, table, name in (("m", memories, "memory_id"), ("e", events, "event_id")):
        its = [(int(use.item[1:]), use) for use in noted if use.item[0] == letter]
        # One may have been forgotten since it was read.
        there = set(connection.scalars(select(table.c.id).where(table.c.id.in_([each for each, _ in its]))))
        rows += [
            {"session_id": session.id, "memory_id": None, "event_id": None, name: each}
            | {"position": use.position, "how": use.how, "used": use.used}
            for each, use in its
            if each in there
        ]
    if rows:
        connection.execute(insert(uses), rows)


@dataclass(frozen=True)
class _Scorer:
    connection: Connection
    session: Session
    epoch: Epoch
    brief: list[PackedItem]
    was: Score | None

    def result(self) -> tuple[Score, list[Use]]:
        epoch, listed = self.epoch, evidence.Listed.of(self.brief, self.session.roots)
        calls = evidence.opening(self._events())
        fetches = list(evidence.fetches(calls, listed, self._known_files() if calls else ()))
        ids = self._ids([event for _, event in fetches])
        fetched = [Use(f"e{ids[event.id]}", how, event.position, True) for how, event in fetches]
        handed, matched = self._judged(self._handed()), self._matched()
        until = calls[-1].event.position if len(calls) == evidence.OPENING else epoch.positions.stop
        # Holdover's own tools are not in the journal. What one search returned has one position.
        recalls = {use.position for use in handed if use.how == "recalled" and use.position < until}
        every, used = Counter(use.how for use in handed + fetched), Counter(use.how for use in handed if use.used)
        counts = Counts(
            calls=len(calls),
            novel_context_count=every["read"] + every["searched"] + len(recalls),
            searches=every["searched"] + len(recalls),
            rereads=every["reread"],
            listed=len(listed),
            listed_used=every["listed"],
            injected=every["injected"],
            injected_used=used["injected"],
            recalled=every["recalled"],
            recalled_used=used["recalled"],
            missed=len({use.item for use in matched} - {use.item for use in handed}),
        )
        return Score(epoch.number, self._start, epoch.events, epoch.through, counts), handed + matched + fetched

    @property
    def _start(self) -> Start:
        if self.epoch.number:
            return "compacted" if self.brief else "compacted_cold"
        return "recovered" if self.brief else "cold"

    @cached_property
    def _earlier(self) -> list[Use]:
        return [use for use in scores.uses_of(self.connection, self.session.id) if use.position in self.epoch.positions]

    def _events(self) -> Iterator[Event]:
        return records.read_events(self.connection, self.session, self.epoch.positions.start - 1, self.epoch.through)

    def _ids(self, found: list[Event]) -> dict[str | None, int]:
        query = select(events.c.uid, events.c.id).where(events.c.uid.in_([event.id for event in found]))
        return {row.uid: row.id for row in self.connection.execute(query)}

    def _handed(self) -> list[Use]:
        """Return the records that were handed over, each as it first was."""
        found = [use for use in self._earlier if use.how in _HANDED]
        for copy in self.epoch.copies:
            cited = (alias for item in copy.content.items() if item.kind in ("record", "pin") for alias in item.sources)
            found += [Use(alias, "injected", copy.position) for alias in cited]
        found += [Use(*noted) for noted in delivered.between(self.connection, self.session, self.epoch.positions)]
        first: dict[tuple[str, str], Use] = {}
        for use in sorted(found, key=lambda use: (use.position, use.item)):
            if use.item[0] in "me" and use.item[1:].isdecimal() and use.position <= self.epoch.through:
                first.setdefault((use.item, use.how), use)
        return list(first.values())

    def _judged(self, handed: list[Use]) -> list[Use]:
        there = {item.alias: item for item in lookup.load(self.connection, [use.item for use in handed])}
        happened = list(self._events()) if there else []
        deeds, asked = evidence.deeds(happened), evidence.asked_terms(happened)

        def is_used(use: Use) -> bool:
            later = (deed for deed in deeds if deed.position > use.position)
            return evidence.is_used(use.item, _as_shown(there[use.item], use), later, asked)

        return [replace(use, used=is_used(use)) for use in handed if use.item in there]

    def _matched(self) -> list[Use]:
        """Return the memories of other sessions that each prompt finds by keywords. An import is not asked."""
        session, start = self.session, self.epoch.positions.start - 1
        after = max(self.was.through, start) if self.was else start
        found = [use for use in self._earlier if use.how == _MATCHED]
        for event in list(records.read_events(self.connection, session, after, self.epoch.through, Prompt.kind)):
            assert isinstance(event.body, Prompt)
            is_live = event.delivery and not event.delivery.startswith(CLAUDE_MEM)
            if is_live and not event.subagent and not continuation.is_bare(event.body.text):
                breadth = candidates.Breadth.for_hits(_MATCHES_PER_PROMPT)
                hits = candidates.find(self.connection, event.body.text, "", self._scope, breadth, None)
                older = [f"m{hit.memory_id}" for hit, *_ in hits if hit.at < event.at][: 3 * _MATCHES_PER_PROMPT]
                others = [item for item in lookup.load(self.connection, older) if item.session != session.key]
                found += [Use(item.alias, _MATCHED, event.position) for item in others[:_MATCHES_PER_PROMPT]]
        return found

    @cached_property
    def _scope(self) -> Scope:
        session = self.session
        actor = actors.of_session(self.connection, session, session.active_at or 0)
        closed = grants.closed(actor.roles)
        return Scope(session.agent, actor.reads_others, closed, ("memory",), (session.project_id or 0, 0))

    def _known_files(self) -> set[str]:
        """Return the files that the context before had open: the last epoch's, or the folder's last session's."""
        session, before = self.session, self.epoch.positions.start
        other = session if self.epoch.number else self._previous()
        if other is None:
            return set()
        before = before if self.epoch.number else session.started_at
        theirs = events.c.session_id == other.id, events.c.kind == ToolCall.kind, events.c.position < before
        latest = select(events.c.position).where(*theirs).order_by(events.c.position.desc())
        after = self.connection.scalar(latest.offset(_EARLIER_CALLS).limit(1)) or -records.END
        return {
            path
            for event in records.read_events(self.connection, other, after, before - 1)
            if isinstance(event.body, ToolCall) and not event.subagent
            for path in evidence.files_of(event, event.body)
        }

    def _previous(self) -> Session | None:
        session, column = self.session, sessions.c
        if session.previous_key:
            return records.find(self.connection, session.previous_key, session.agent)
        here = column.workspace == session.workspace, column.agent == session.agent, column.parent_key.is_(None)
        query = records.SESSIONS.where(*here, column.started_at < session.started_at, column.active_at.is_not(None))
        query = query.where(column.project_id == session.project_id)
        row = self.connection.execute(query.order_by(column.started_at.desc()).limit(1)).first()
        return Session(*row) if row and session.workspace else None


def _as_shown(item: Record, use: Use) -> str:
    """Return a record's text as a start shows it, which for an observation is only its title."""
    is_title = use.how == "injected" and item.kind == "observation"
    return item.text.partition("\n")[0] if is_title else item.text[:_SHOWN_CHARS]
