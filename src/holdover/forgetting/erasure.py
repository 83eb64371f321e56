"""Erases records with all that was derived from them, and leaves the markers that keep them from coming back."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, delete, func, or_, select

from holdover.access import audit
from holdover.access.callers import Caller
from holdover.collab import tasks
from holdover.collab.records import CollabRecord
from holdover.events import DEFAULT_AGENT, Compaction, Event, SessionEnded, SessionStarted
from holdover.forgetting import collab_records, names
from holdover.forgetting.names import Name
from holdover.forgetting.quotations import Quotations
from holdover.forgetting.relearn import Relearning
from holdover.forgetting.selection import Choice, Selection, written_in
from holdover.forgetting.text_matcher import TextMatcher
from holdover.memory import saving
from holdover.search import indexing
from holdover.sessions import fingerprints, history_markers, journal, markers, matching, records, transcripts
from holdover.sessions.markers import EVERYWHERE, FORGOTTEN, Marker, SessionMarkers
from holdover.sessions.records import END, Session
from holdover.store import changes, jobs, memories, schema
from holdover.store.database import set_fact
from holdover.store.schema import checkpoints, events, project_aliases, projects, sessions, sources

SHRED = "shred"
"""The job that gets the bytes off the disk. It is asked for with the erasing, so that no crash comes between."""

FORGOT = "forgot:"
"""Starts the name of a fact: something of this agent's has been forgotten, and its files are yet to be swept."""
# That these happened gives nothing away, and recovery needs them.
_LIFECYCLE = (SessionStarted.kind, SessionEnded.kind, Compaction.kind)
_CHUNK = 500
_Id = TypeVar("_Id")


def forget(connection: Connection, selected: Selection, at: int, shred_at: int, by: Caller | None = None) -> None:
    """Erase the selected records, leave markers for them, and schedule the shredding for `shred_at`.

    Without `by`, the audit log names this machine's default agent.
    """
    _audit(connection, by or Caller(), selected, at)
    eraser, choice = _Eraser(connection, at, named=selected.choice.ids), selected.choice
    _mark_history(connection, choice, at)
    for session_id, (since, until) in selected.stretches.items():
        if session := records.by_id(connection, session_id):
            stretch = f"{FORGOTTEN}@{since}-{until}"
            markers.save(connection, Marker(session.key, session.agent, "stretch", stretch, FORGOTTEN, since, until))
            eraser.touched.setdefault(session_id, END)
            eraser.erase_events(selected.in_stretch(session_id), mark=False)
    for chunk in _chunks(selected.events):
        eraser.erase_events(events.c.id.in_(chunk), mark=True)
    eraser.erase_memories(selected.memories)
    eraser.erase_collab_records(selected.collab_records)
    names.mark(connection, selected.names, at)
    eraser.mask_names(selected.names)
    if choice.text:
        eraser.quotations.holds_text = TextMatcher(choice.text).is_in
        names.drop_bookkeeping(connection, TextMatcher(choice.text).is_in)
    for chunk in _chunks(selected.checkpoints):
        connection.execute(delete(checkpoints).where(checkpoints.c.id.in_(chunk)))
    if choice.text and (mark := fingerprints.fingerprint(choice.text)):
        # The agents that had it may well say it again, and a transcript that was never read may hold it.
        for session in filter(None, (records.by_id(connection, each) for each in eraser.touched)):
            if not choice.is_dated:
                markers.save(connection, Marker(session.key, session.agent, "text", mark, FORGOTTEN))
        if not choice.is_narrowed:
            markers.save(connection, Marker(EVERYWHERE, choice.agent or EVERYWHERE, "text", mark, FORGOTTEN, 0, at))
        if not choice.is_narrowed and choice.agent is None:
            # The output that it quotes may have expired, so that no event holds the text any more.
            wanted = TextMatcher(choice.text)
            for task in tasks.Task.where(connection, schema.tasks.c.evidence != ""):
                if wanted.is_in(task.evidence):
                    eraser.drop_evidence(schema.tasks.c.id == task.id)
    eraser.finish()
    jobs.enqueue(connection, SHRED, "", shred_at)


def forget_names(connection: Connection, found: Sequence[Name], at: int) -> None:
    """Mask these names for good, because another store has."""
    eraser = _Eraser(connection, at)
    names.mark(connection, found, at)
    eraser.mask_names(found)
    names.drop_bookkeeping(connection, lambda text: any(run in text for name in found for run in name.new.hidden))
    eraser.finish()
    jobs.enqueue(connection, SHRED, "", at)


def enforce(connection: Connection) -> None:
    """Erase what the markers say was forgotten, in a database from before they were made."""
    eraser = _Eraser(connection, None)
    forgotten = [marker for marker in markers.every(connection) if marker.reason == FORGOTTEN]
    marked = {marker.session_key for marker in forgotten if marker.scope != "memory"}
    for session in records.latest_first(connection):
        if marked & {session.key, EVERYWHERE}:
            known = SessionMarkers(connection, session.key, session.agent)
            uids = [event.id for event in records.read_events(connection, session) if known.is_forgotten(event)]
            for chunk in _chunks(uids):
                eraser.erase_events(events.c.uid.in_(chunk), mark=False)
            eraser.mask_names(names.forgotten_in(connection, session))
    eraser.mask_names(names.forgotten_outside_sessions(connection))
    texts = [marker.value for marker in forgotten if marker.scope in ("text", "name")]
    names.drop_bookkeeping(connection, lambda text: fingerprints.is_in(text, texts))
    gone = cache(lambda agent: markers.ForgottenMemories(connection, agent))
    eraser.erase_memories(
        [m.id for m in memories.where(connection) if gone(m.agent).covers(m.uid, written_in(m), m.created_at)]
    )
    eraser.erase_memories(
        evidence.id
        for evidence in memories.where(connection, schema.memories.c.kind.in_(memories.EVIDENCE))
        if history_markers.kept_out(connection, history_markers.names_of(evidence))
    )
    eraser.erase_collab_records(
        each
        for each in collab_records.owned_by(connection, None, None)
        if collab_records.was_forgotten(connection, each)
    )
    for task in tasks.Task.where(connection, schema.tasks.c.evidence != ""):
        if collab_records.has_forgotten_evidence(connection, task):
            eraser.drop_evidence(schema.tasks.c.id == task.id)
    for row in connection.execute(select(checkpoints, sessions.c.agent).join(sessions)).all():
        said = "\n".join(filter(None, (row.digest, row.queries, row.remembers)))
        if gone(row.agent).covers("", said, row.created_at):
            connection.execute(delete(checkpoints).where(checkpoints.c.id == row.id))
    eraser.quotations.anywhere |= any(marker.scope == "text" for marker in forgotten)
    eraser.finish()


def retract(connection: Connection, session: Session, rows: Collection[str], former: Iterable[Event]) -> None:
    """Erase what a harness no longer holds: the events of these transcript rows, and those that match `former`.

    The same rows and words may come again, as after an undo, so only the stored events themselves are marked.
    """
    found = (matching.find(connection, session.id, event, matching.digest(event)) for event in former)
    event_ids = {row.id for row in found if row}
    stored = connection.execute(select(events.c.id, events.c.source_row).where(events.c.session_id == session.id))
    event_ids |= {event_id for event_id, row in stored if row and row.partition(":")[0] in rows}
    eraser = _Eraser(connection, None, for_good=False)
    for chunk in _chunks(event_ids):
        eraser.erase_events(events.c.id.in_(chunk), mark=True)
    eraser.finish()


def erase_private_stretch(connection: Connection, session: Session, position: int, at: int) -> None:
    """Erase what a session recorded and saved in the private stretch at a position before it was known, and shred.

    The stretch's own marker keeps all that out from now on.
    """
    stretch = SessionMarkers(connection, session.key, session.agent).private_stretch(position)
    if stretch is None:
        return
    since, until, table = stretch.since, stretch.until or END, schema.memories.c
    recorded = (events.c.session_id == session.id) & events.c.position.between(since, until - 1)
    recorded &= events.c.kind.not_in(_LIFECYCLE)
    by_session = table.session_key == session.key, table.agent == session.agent, table.made_by == ""
    saved = connection.scalars(select(table.id).where(*by_session, table.created_at.between(since, until - 1))).all()
    written = [
        each
        for each in collab_records.owned_by(connection, session.agent, None)
        if any(key == session.key and stretch.covers(written_at) for key, written_at in each.writings)
    ]
    if not (saved or written or connection.scalar(select(events.c.id).where(recorded).limit(1))):
        return
    eraser = _Eraser(connection, None, for_good=False)
    eraser.erase_events(recorded, mark=True)
    eraser.erase_memories(saved)
    eraser.erase_collab_records(written)
    eraser.finish()
    jobs.enqueue(connection, SHRED, "", at)


def withdraw_quotations(connection: Connection, memory: memories.Memory, at: int) -> None:
    """Erase the logged hand-overs' items that quote a memory which has turned out to be private, and then shred."""
    Quotations({memory.alias}).erase(connection)
    jobs.enqueue(connection, SHRED, "", at)


def _mark_history(connection: Connection, choice: Choice, at: int) -> None:
    """Keep out the commits and memory files that a request covers, but that have not been read yet."""
    if choice.ids or choice.session or choice.agent not in (None, DEFAULT_AGENT):
        return
    if choice.text is None:
        until = at if choice.until is None else min(at, choice.until + 1)
        history_markers.forget_period(connection, choice.project_id, choice.since or 0, until)
    elif choice.project_id and not choice.is_dated and (mark := fingerprints.fingerprint(choice.text)):
        history_markers.forget_text(connection, choice.project_id, mark)


def _audit(connection: Connection, by: Caller, selected: Selection, at: int) -> None:
    """Write the audit entry for a forgetting. Call it first, while the selected records are there to be named.

    What was derived from them goes too, and is not listed.
    """
    chosen = {
        schema.projects: [selected.choice.project_id] if selected.choice.project_id else [],
        schema.sessions: list(selected.stretches),
        schema.memories: selected.memories,
        schema.events: selected.events,
        schema.checkpoints: selected.checkpoints,
    }
    ids = [
        uid
        for table, local in chosen.items()
        for uid in connection.scalars(select(table.c.uid).where(table.c.id.in_(local[: audit.MAX_IDS])))
    ]
    counts = Counter(each.table.name for each in selected.collab_records)
    counts.update(sessions=len(selected.stretches), events=selected.count_events(connection))
    counts.update(memories=len(selected.memories), checkpoints=len(selected.checkpoints), names=len(selected.names))
    audit.record(connection, by, "forget", at, [*ids, *(each.uid for each in selected.collab_records)], **+counts)


def _chunks(ids: Iterable[_Id]) -> Iterator[list[_Id]]:
    every = list(ids)
    return (every[start : start + _CHUNK] for start in range(0, len(every), _CHUNK))


class _Eraser:
    """Erases records within one transaction, and tracks what `finish` must then bring up to date."""

    def __init__(
        self, connection: Connection, at: int | None, *, for_good: bool = True, named: Collection[str] = ()
    ) -> None:
        """Start an erasure. `named` is the ids that the user gave, whose records are not learned again elsewhere.

        `at` is None when existing markers are applied. Without `for_good`, the same content may be recorded again.
        """
        self._connection, self._at, self._for_good, self._named = connection, at, for_good, set(named)
        self._relearning = Relearning(connection, is_replay=at is None)
        self._projects: set[int | None] = set()
        self.quotations = Quotations()
        self.touched: dict[int, int] = {}
        """By session, the first position that has gone."""

    def erase_events(self, condition: ColumnElement[bool], *, mark: bool) -> None:
        """Erase the events that meet a condition, and what was derived from them. `mark` leaves a marker for each."""
        connection = self._connection
        query = (
            select(events, sessions.c.key, sessions.c.agent, sessions.c.transcript, sessions.c.project_id)
            .join(sessions)
            .where(condition)
            .limit(_CHUNK)
        )
        while rows := connection.execute(query).all():
            self._erase_derived([row.id for row in rows])
            self.drop_evidence(schema.tasks.c.evidence_event.in_([row.uid for row in rows]))
            for row in rows:
                self.quotations.add_event(row)
                self.touched[row.session_id] = min(self.touched.get(row.session_id, END), row.position)
                if not self._for_good:
                    self._mark_stored(row)
                # A connector's transcript has no times, so no stretch would keep its turns out.
                elif mark or (row.kind in ("prompt", "reply") and not row.transcript):
                    markers.forget_event(connection, row)
                if self._for_good:
                    markers.forget_copies(connection, row, with_turn=not mark)
                journal.erase_event(connection, row)
            for (project_id, agent), same in groupby(rows, lambda row: (row.project_id, row.agent)):
                self._note_gone(project_id, agent, [row.uid for row in same])

    def erase_memories(self, ids: Iterable[int]) -> None:
        """Erase these memories with those built from them, and reinstate any that they had superseded."""
        connection = self._connection
        # One by one, since erasing one may change or erase another.
        for memory in filter(None, (memories.named(connection, f"m{each}") for each in list(ids))):
            if self._for_good:
                markers.forget_memory(connection, memory.uid, self._at and max(self._at, memory.created_at))
                if memory.is_evidence:
                    history_markers.keep_out(connection, history_markers.names_of(memory))
            else:
                self._derive_again(events.c.id.in_(select(sources.c.event_id).where(sources.c.memory_id == memory.id)))
            self.erase_memories([aggregate.id for aggregate in memories.gathered_from(connection, memory)])
            if memory.source_type == memories.COMPACTION:
                self._blank_compaction(memory)
            # A checkpoint's summary is also a note of its session.
            cited = select(sources.c.event_id).where(sources.c.memory_id == memory.id)
            notes = connection.scalars(cited).all() if memory.source_type == memories.CHECKPOINT else ()
            saving.erase(connection, memory, "forgotten" if self._for_good else "withdrawn")
            self.quotations.aliases.add(memory.alias)
            if notes:
                self.erase_events(events.c.id.in_(notes), mark=True)
            saving.reinstate(connection, memory)
            set_fact(connection, FORGOT + memory.agent, "")
            self._projects.add(memory.project_id)
            if memory.source_type == memories.OF_TURN:
                self._erase_session_summary(memory)
            # Its session's checkpoints list what was remembered.
            if (
                memory.session_key
                and not memory.made_by
                and (session := records.find(connection, memory.session_key, memory.agent))
            ):
                self.touched.setdefault(session.id, END)
                markers.save(connection, Marker(session.key, session.agent, "summaries", FORGOTTEN, FORGOTTEN))

    def erase_collab_records(self, selected: Iterable[CollabRecord]) -> None:
        for collab_record in selected:
            markers.forget_memory(self._connection, collab_record.uid, None)
            collab_record.erase(self._connection)
            self.quotations.aliases.add(collab_record.alias)
            self._projects.add(collab_record.project_id)

    def drop_evidence(self, condition: ColumnElement[bool]) -> None:
        """Take the evidence from the tasks that meet the condition."""
        self.quotations.aliases.update(task.alias for task in tasks.Task.where(self._connection, condition))
        tasks.drop_evidence(self._connection, condition)

    def mask_names(self, found: Sequence[Name]) -> None:
        """Mask the names. Their sessions count as touched, since checkpoints, summaries and files may repeat a name."""
        names.mask(self._connection, found)
        self.quotations.anywhere |= bool(found)
        for name in found:
            if name.session_id is not None:
                self.touched.setdefault(name.session_id, END)

    def finish(self) -> None:
        """Update the touched sessions, the log of hand-overs and the search index, and delete projects left empty."""
        connection = self._connection
        for session_id, position in self.touched.items():
            if session := records.by_id(connection, session_id):
                self._update_session(session, position)
        self._relearning.request()
        self.quotations.erase(connection)
        while indexing.index_events(connection, _CHUNK, only_changed=True):
            pass
        indexing.repair(connection)
        for project_id in filter(None, self._projects):
            tables = (
                sessions,
                schema.memories,
                schema.grants,
                changes.shares,
                *(kind.table for kind in collab_records.KINDS),
            )
            users = (select(table.c.project_id).where(table.c.project_id == project_id) for table in tables)
            if not connection.scalar(select(or_(*(each.exists() for each in users)))):
                connection.execute(delete(project_aliases).where(project_aliases.c.project_id == project_id))
                connection.execute(delete(projects).where(projects.c.id == project_id))

    def _note_gone(self, project_id: int | None, agent: str, uids: list[str]) -> None:
        """Log the events' removal, so that a team server hears of it."""
        how: changes.State = "forgotten" if self._for_good else "withdrawn"
        changes.note(self._connection, project_id, "event", uids, agent, how, personal=True)

    def _mark_stored(self, row: matching.Stored) -> None:
        """Leave markers that keep this stored event from coming back out of an export, a backup or the spool."""
        markers.save(self._connection, Marker(row.key, row.agent, "summaries", FORGOTTEN, FORGOTTEN))
        for name in filter(None, (row.uid, row.delivery)):
            markers.save(self._connection, Marker(row.key, row.agent, "event", f"{row.kind}:{name}", FORGOTTEN))

    def _derive_again(self, evidence: ColumnElement[bool]) -> None:
        """Have these events distilled again, since what is left of a record's evidence may still bear it out."""
        firsts = select(events.c.session_id, func.min(events.c.position)).where(evidence).group_by(events.c.session_id)
        for session_id, position in self._connection.execute(firsts).all():
            if session := records.by_id(self._connection, session_id):
                records.change(self._connection, session, undistilled_from=records.undistilled(session, position))

    def _blank_compaction(self, memory: memories.Memory) -> None:
        """Empty the compaction event that a memory was made from, since it holds the same text."""
        cited = select(sources.c.event_id).where(sources.c.memory_id == memory.id)
        for row in self._connection.execute(select(events).where(events.c.id.in_(cited))).all():
            if isinstance(body := records.load_body(row), Compaction):
                journal.rewrite_event(self._connection, row, replace(body, text=""))
                self.quotations.add_event(row)
                self._note_gone(memory.project_id, memory.agent, [row.uid])
                self.touched[row.session_id] = min(self.touched.get(row.session_id, END), row.position)

    def _erase_session_summary(self, part: memories.Memory) -> None:
        table = schema.memories.c
        same = table.session_key == part.session_key, table.agent == part.agent
        self.erase_memories(
            self._connection.scalars(select(table.id).where(*same, table.source_type == memories.OF_SESSION)).all()
        )

    def _erase_derived(self, event_ids: list[int]) -> None:
        derived = select(sources.c.memory_id).where(sources.c.event_id.in_(event_ids)).distinct()
        found = memories.where(self._connection, schema.memories.c.id.in_(derived))
        for memory in found:
            if self._for_good and self._named.isdisjoint((memory.alias, memory.uid)):
                self._relearning.note(memory)
        self.erase_memories(memory.id for memory in found)

    def _update_session(self, session: Session, position: int) -> None:
        """Bring a session up to date after it lost events from `position` on. Delete it if none is left."""
        connection = self._connection
        self._drop_checkpoints(session, set())
        set_fact(connection, FORGOT + session.agent, "")
        # The harness's later summaries retell what has gone.
        summaries = select(events).where(events.c.session_id == session.id, events.c.kind == Compaction.kind)
        for row in connection.execute(summaries.where(events.c.position > position)).all():
            if isinstance(body := records.load_body(row), Compaction) and body.phase == "after" and body.text:
                self._erase_derived([row.id])
                journal.rewrite_event(connection, row, replace(body, text=""))
                self.quotations.add_event(row)
        if connection.scalar(select(events.c.id).where(events.c.session_id == session.id).limit(1)):
            journal.recount(connection, session)
            return
        journal.erase_session(connection, session)
        self._projects.add(session.project_id)
        transcripts.drop_cursors(connection, session.key)

    def _drop_checkpoints(self, session: Session, seen: set[int]) -> None:
        """Delete the checkpoints of a session, and of those that continued it and so carry its state.

        Raising `erasures` also refuses a checkpoint that is being made right now.
        """
        seen.add(session.id)
        self._connection.execute(delete(checkpoints).where(checkpoints.c.session_id == session.id))
        records.change(self._connection, session, amendments=session.amendments + 1, erasures=session.erasures + 1)
        successors = records.SESSIONS.where(sessions.c.previous_key == session.key, sessions.c.agent == session.agent)
        for successor in [Session(*row) for row in self._connection.execute(successors) if row.id not in seen]:
            self._drop_checkpoints(successor, seen)
