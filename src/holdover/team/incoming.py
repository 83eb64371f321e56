"""Stores the records that arrive: at a server from a member's machine, or at a machine from the server.

Doing it twice changes nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import groupby
from typing import Any, Protocol

from pydantic import ValidationError
from sqlalchemy import Connection, bindparam, select

from holdover.access import audit
from holdover.access.callers import Caller
from holdover.archive.collab_records import MessageRecord, TaskRecord, as_collab_record
from holdover.archive.memories import MemoryRecord, as_memory
from holdover.collab.messages import Message
from holdover.collab.records import CollabRecord
from holdover.collab.tasks import Task
from holdover.errors import ForbiddenError, HoldoverError
from holdover.events import LOCAL_OWNER, Event
from holdover.forgetting import collab_records
from holdover.learning import fixes
from holdover.memory import saving, staleness
from holdover.sessions import mirror, records
from holdover.sessions.exchange import EventRecord, SessionRecord
from holdover.sessions.journal import Journal, Scrubbed, add_session, erase_session
from holdover.sessions.markers import ForgottenMemories, SessionMarkers
from holdover.sessions.records import Session
from holdover.store import changes, memories, schema
from holdover.store.database import among, listed
from holdover.store.memories import FIX
from holdover.store.schema import events, sessions
from holdover.team import forgotten_names, merge, removal
from holdover.team.outgoing import ERRORS
from holdover.team.wire import RECORD, Gone, Record

_NOT_HERE = "its id is another record's"
_ANY_EVENT = select(events.c.id).where(events.c.session_id == bindparam("session")).limit(1)
_EVENT_IDS = select(events.c.id).join(sessions).where(among(events.c.uid, bindparam("uids")))


class Side(Protocol):
    """The decisions in which a server and a machine differ. A check raises `ForbiddenError`."""

    @property
    def caller(self) -> Caller:
        """The caller whom the audit log names for these changes."""

    def owner_of(self, agent: str, origin: str) -> str:
        """Return the owner of a record that is new here, and was made in the store `origin`."""

    def check_writes(self, agent: str) -> None:
        """Check that the sender may write this agent's records."""

    def check_id(self, uid: str, agent: str) -> None:
        """Check that this agent may use the id."""

    def check_removes(self, agent: str, owner: str, how: changes.State) -> None:
        """Check that the sender may remove, in this way, a record of this agent and owner."""

    def has_changed_here(self, uid: str) -> bool:
        """True if this store's own change to the record has yet to be sent, and so wins over what arrives."""

    def settled_task(self, known: Task, arrived: Task) -> Task:
        """Return the task to keep, given the stored version and the one that arrived."""

    def check_reads(self, message: Message) -> None:
        """Check that the sender may mark the message as read."""


@dataclass(slots=True)
class Arrived:
    """Records that have been validated and scrubbed, which is done before the write lock is taken."""

    records: list[Record] = field(default_factory=list)
    events: dict[str, list[Scrubbed]] = field(default_factory=lambda: defaultdict(list))
    """The events, by their session's id."""
    refused: dict[str, str] = field(default_factory=dict)

    @property
    def ids(self) -> list[str]:
        of_events = (each.event.id or "" for scrubbed in self.events.values() for each in scrubbed)
        return [*of_events, *(record.id for record in self.records)]

    @property
    def removes(self) -> bool:
        """True if any of the records asks for a removal."""
        return any(isinstance(record, Gone) for record in self.records)


def checked(journal: Journal, given: Iterable[Mapping[str, Any]], translate: Callable[[Record], Record]) -> Arrived:
    """Validate, translate and scrub raw records. One that is invalid is refused alone."""
    arrived = Arrived()
    for each in given:
        try:
            record = translate(RECORD.validate_python(each))
            if isinstance(record, EventRecord):
                arrived.events[record.session] += journal.scrub([record.event()])
            else:
                arrived.records.append(record)
        except ValueError as error:
            places = (
                (".".join(map(str, e["loc"])) for e in error.errors()) if isinstance(error, ValidationError) else ()
            )
            why = f"it is not a record that this version of Holdover knows ({', '.join(places)[:200] or 'its kind'})"
            arrived.refused[str(each.get("id"))[:100].encode(errors="replace").decode()] = why
    return arrived


def _links(header: SessionRecord) -> dict[str, Any]:
    """Return what may change about a session while it goes on."""
    return {name: getattr(header, name) for name in ("branch", "attended", "previous_key", "parent_key")}


@dataclass(slots=True)
class Unpacker:
    """Applies one batch of arrived records to a project, within one transaction."""

    connection: Connection
    journal: Journal
    project_id: int
    origin: str
    """The origin of the store that sent the records."""
    side: Side
    refused: dict[str, str] = field(default_factory=dict)
    sessions: list[Session] = field(default_factory=list)
    """Those that have gained events."""
    _forgotten: dict[str, tuple[changes.Kind, str, bool]] = field(default_factory=dict)
    """By id, what has come though it was forgotten here: its kind, its agent, and whether it is personal."""

    def unpack(self, arrived: Arrived) -> None:
        """Store the events, then the other records, and then apply the removals. Refusals collect in `refused`."""
        headers = {each.id: each for each in arrived.records if isinstance(each, SessionRecord)}
        with changes.coming_from(self.connection, self.origin):
            for uid, scrubbed in arrived.events.items():
                try:
                    self._store_events(headers.get(uid), scrubbed)
                except HoldoverError as error:
                    self.refused |= {each.event.id or "": str(error) for each in scrubbed}
            for record in arrived.records:
                try:
                    if isinstance(record, MemoryRecord):
                        self._store_memory(record)
                    elif isinstance(record, TaskRecord | MessageRecord):
                        self._store_collab_record(record)
                except HoldoverError as error:
                    self.refused[record.id] = str(error)
        self._tell_forgotten()
        gone = sorted((each for each in arrived.records if isinstance(each, Gone)), key=lambda each: each.how)
        for how, same in groupby(gone, lambda each: each.how):
            self._remove([each.id for each in same], how)
        if self.sessions:
            self.journal.request_index(self.connection)

    def _tell_forgotten(self) -> None:
        """Send the deletion again for records that arrived though they were forgotten here.

        The sender still has them: they were on their way, or its store dates from before the forgetting.
        """
        if not self._forgotten:
            return
        here = {each.uid for each in removal.named(self.connection, self.project_id, self._forgotten).every}
        for uid, (kind, agent, personal) in self._forgotten.items():
            if uid not in here:
                changes.note(self.connection, self.project_id, kind, [uid], agent, "forgotten", personal=personal)

    def _store_events(self, header: SessionRecord | None, scrubbed: Sequence[Scrubbed]) -> None:
        if header is None:
            raise HoldoverError("its session did not come with it")
        self.side.check_writes(header.agent)
        for each in scrubbed:
            self.side.check_id(each.event.id or "", header.agent)
        session = self._session(header, [each.event for each in scrubbed])
        if kept := [each for each in scrubbed if not self.side.has_changed_here(each.event.id or "")]:
            left_out = mirror.mirror(self.connection, session, kept)
            self.refused |= dict.fromkeys(left_out.foreign, _NOT_HERE)
            self._forgotten |= dict.fromkeys(left_out.forgotten, ("event", session.agent, True))
        if session.position or self.connection.scalar(_ANY_EVENT, {"session": session.id}):
            self.sessions.append(session)
        else:
            erase_session(self.connection, session)  # All of it has been forgotten here.

    def _session(self, header: SessionRecord, arrived: Sequence[Event]) -> Session:
        """Return the local copy of the session that the header describes, adding or updating it."""
        if row := self.connection.execute(records.SESSIONS.where(sessions.c.uid == header.id)).first():
            session = Session(*row)
            if (session.agent, session.project_id) != (header.agent, self.project_id):
                raise ForbiddenError(_NOT_HERE)
            if forgotten_names.follow(self.connection, session, header, arrived, self.journal.clock()):
                session = records.by_id(self.connection, session.id) or session
            links = _links(header.with_masks(SessionMarkers(self.connection, session.key, session.agent)))
            if session.is_mirrored and any(getattr(session, name) != value for name, value in links.items()):
                records.change(self.connection, session, **links)
            return session
        # Two machines may each have imported the same transcript.
        key = f"{header.key}~{header.id}" if records.find(self.connection, header.key, header.agent) else header.key
        header = header.with_masks(SessionMarkers(self.connection, key, header.agent))
        whose = header.origin, self.side.owner_of(header.agent, header.origin), header.agent
        session = Session(0, header.id, *whose, key, header.harness, self.project_id, header.folder, header.workspace)
        times: dict[str, Any] = dict.fromkeys(("started_at", "checkpoint_at"), header.started_at)
        return add_session(self.connection, replace(session, **_links(header), **times))

    def _store_memory(self, record: MemoryRecord) -> None:
        connection = self.connection
        self.side.check_writes(record.agent)
        self.side.check_id(record.id, record.agent)
        memory = as_memory(record)
        known = next(iter(memories.where(connection, schema.memories.c.uid == record.id)), None)
        if known and (known.agent, known.project_id) != (record.agent, self.project_id):
            raise ForbiddenError(_NOT_HERE)
        if ForgottenMemories(connection, record.agent).covers(record.id, record.content, record.created_at):
            self._forgotten[record.id] = "memory", record.agent, record.kind == "observation"
            return
        if known and known.private:
            with changes.coming_from(connection, ""):
                memories.note_change(connection, known)  # The sender's copy is from before, and is withdrawn.
            return
        if not memory.content.strip() or memory.private or self.side.has_changed_here(record.id):
            return
        its = _EVENT_IDS.where(sessions.c.agent == record.agent)
        evidence = connection.scalars(its, {"uids": listed(record.sources)}).all() if record.sources else ()
        memory = replace(memory, project_id=self.project_id, owner=self.side.owner_of(record.agent, record.origin))
        if known is None:
            memory = saving.add(connection, memory, evidence)
        else:
            memory = replace(memory, **{name: getattr(known, name) for name in ("id", "origin", "owner", "created_at")})
            memory = staleness.placed(memory, staleness.workspace_of(known))
            sent, memory = memory, merge.memory(connection, known, memory)
            if memory != known:
                saving.change(connection, known, memory)
            if memory.superseded_by != sent.superseded_by:
                with changes.coming_from(connection, ""):
                    memories.note_change(connection, memory)  # The sender has yet to learn of the correction.
            if (memory.pinned, memory.superseded_by) != (known.pinned, known.superseded_by) or (
                not memory.made_by and memory.content != known.content
            ):
                self._audit("change-memory", [memory.uid])
            saving.cite(connection, memory, evidence)
        has_findings = known is not None and known.owner == LOCAL_OWNER
        if memory.source_type == FIX and not has_findings and isinstance(memory.details.get(ERRORS), list):
            fixes.note_keys(connection, memory, (str(key)[:64] for key in memory.details[ERRORS][:50]))

    def _store_collab_record(self, record: TaskRecord | MessageRecord) -> None:
        self.side.check_id(record.id, record.agent)
        arrived = replace(as_collab_record(record), project_id=self.project_id)
        known = record.kind.named(self.connection, record.id, record.kind.table.c.uid == record.id)
        if known and (known.agent, known.project_id) != (record.agent, self.project_id):
            raise ForbiddenError(_NOT_HERE)
        if ForgottenMemories(self.connection, record.agent).covers(record.id, arrived.text, arrived.writings[-1][1]):
            self._forgotten[record.id] = record.record, record.agent, False
        if not arrived.text.strip() or collab_records.was_forgotten(self.connection, arrived):
            return
        if known is None:
            self.side.check_writes(record.agent)
            if not self.side.has_changed_here(record.id):
                replace(arrived, owner=self.side.owner_of(record.agent, record.origin)).added(self.connection)
        elif isinstance(known, Task) and isinstance(arrived, Task):
            arrived = merge.as_update(known, arrived)
            settled = self.side.settled_task(known, arrived)
            self._update(known, settled, is_news=settled != arrived)
            if settled != known:
                self._audit("change-task", [known.uid], status=settled.status)
        elif isinstance(known, Message) and isinstance(arrived, Message):
            self.side.check_reads(known)
            self._update(known, merge.message(known, arrived), is_news=False)

    def _update(self, known: CollabRecord, new: CollabRecord, *, is_news: bool) -> None:
        """Store a task's or message's new version.

        `is_news` says that the sender has it otherwise, and must be told.
        """
        with changes.coming_from(self.connection, "" if is_news else self.origin):
            if new != known:
                known.changed(self.connection, **asdict(new))
            elif is_news:
                known.note_change(self.connection)

    def _remove(self, uids: list[str], how: changes.State) -> None:
        found = removal.named(self.connection, self.project_id, uids)
        for each in found.every:
            try:
                self.side.check_removes(each.agent, each.owner, how)
            except HoldoverError as error:
                self.refused[each.uid] = str(error)
        found = found.without(self.refused)
        if not found:
            return
        if how == "forgotten":
            # Not as `coming_from`: what was derived from it here has to go from the sender too.
            removal.forget(self.connection, found, self.side.caller, self.journal.clock())
        else:
            if how == "withdrawn":
                self._audit("withdraw", [each.uid for each in found.every], records=len(found.every))
            with changes.coming_from(self.connection, self.origin):
                removal.remove(self.connection, self.project_id, found, how, self.journal.clock())

    def _audit(self, action: str, uids: list[str], **details: int | str) -> None:
        audit.record(self.connection, self.side.caller, action, self.journal.clock(), uids, **details)
