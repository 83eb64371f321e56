"""Leads a connector's calls over HTTP or MCP through the pipeline's steps.

A connector has no transcript with ids and no waiting hook. This makes its events, and `record` and `answer`
do the rest.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from holdover.access import agents
from holdover.access.callers import Caller
from holdover.app.wiring import Services
from holdover.errors import ForbiddenError
from holdover.events import SECOND, Body, Compaction, Event, Prompt, Reply, SessionEnded, SessionStarted, Setting
from holdover.handover.builder import Handover
from holdover.ingest import answer, record
from holdover.learning import distiller
from holdover.memory.service import as_folder
from holdover.privacy.scrub import Scrubber
from holdover.privacy.tags import is_wholly_private
from holdover.sessions import dialogue, liveness, markers, records
from holdover.sessions.dialogue import Said
from holdover.sessions.journal import Scrubbed, unrecorded
from holdover.sessions.markers import SessionMarkers
from holdover.sessions.records import Session
from holdover.store import jobs, memories
from holdover.store.database import new_uid

_BATCH = 50
# Held while a transcript is compared with its session and recorded, so that a retry adds nothing.
_MERGING = threading.Lock()
# A reply as short as "Done." may well be given twice.
_SHORT_REPLY = 40


@dataclass(slots=True)
class ConnectorSession:
    """One session of one caller, as a route or a tool sees it."""

    services: Services
    caller: Caller
    harness: str
    key: str
    project: str = ""
    """A folder or a name."""
    session: Session | None = field(default=None, init=False)
    """None without a key, and in a project that is switched off."""
    bypassed: bool = field(default=False, init=False)

    def open(self, runtime_path: str = "", *, create: bool = True) -> "ConnectorSession":
        """Find or start the session, and claim it for a runtime path."""
        self.key = self.key.removeprefix("session:")
        self.project = self.project or self.caller.confined_to
        if self.key:
            with self.services.database.write() as connection:
                self.open_in(connection, runtime_path, create=create)
        return self

    def open_in(
        self, connection: Connection, runtime_path: str = "", *, create: bool = True, ref: str | None = None
    ) -> None:
        """Do as `open`, as part of a larger transaction. `ref` is for the event that starts a new session."""
        self.session = records.find(connection, self.key, self.caller.agent)
        if self.session is None and create:
            agents.register(connection, self.caller.agent)
            self.record_in(connection, replace(self.event(SessionStarted()), ref=ref))
        if self.session:
            self._check(connection, self.session)
            takes = "remember" in self.caller.permissions
            liveness.claim(connection, self.session, runtime_path, self.services.clock(), takes=takes)
        known = SessionMarkers(connection, self.key, self.caller.agent)
        self.bypassed = known.is_bypassed
        if self.bypassed:
            known.note_bypassed()

    def record_in(self, connection: Connection, event: Event) -> bool:
        """Record an event as part of a larger transaction. Return whether it was new."""
        return bool(self._record(connection, self.services.journal.scrub([event])))

    def stop_in(self, connection: Connection) -> None:
        """Note that the agent's turn is over."""
        if self.session:
            distiller.end_turn(connection, self.session, at := self.services.clock(), at)

    @property
    def is_recorded(self) -> bool:
        """Whether the project is switched on."""
        folder = (self.session and self.session.folder) or as_folder(self.project)
        return self.services.journal.projects.records(folder)

    @property
    def is_muted(self) -> bool:
        """Whether nothing is recorded and no context is given."""
        return self.bypassed or not self.is_recorded

    def record(self, *bodies: Body, ref: str | None = None, subagent: str | None = None, stops: bool = False) -> int:
        """Record an event for each body, and return how many were new. With `stops`, the agent's turn is over."""
        events = [replace(self.event(body), ref=ref, subagent=subagent) for body in bodies]
        return self.record_events(events, stops=stops)

    def record_events(self, events: Sequence[Event], *, stops: bool = False) -> int:
        """Do as `record`, for whole events. They go in batches, so that hooks can write in between."""
        if self.session is None:
            return 0
        added = 0
        for start in range(0, len(events) or 1, _BATCH):
            scrubbed = self.services.journal.scrub(events[start : start + _BATCH])
            with self.services.database.write() as connection:
                added += self._record(connection, scrubbed)
                if stops and start + _BATCH >= len(events):
                    self.stop_in(connection)
        self.services.wake()
        return added

    def record_reply(self, text: str) -> None:
        """Record the reply that ended a turn. A connector sends a reply with the next prompt, and may send it again."""
        words = self.services.journal.words_of(self.session)
        reply, is_new = Reply(words.redact(Scrubber().text(text).strip())), False
        with self.services.database.write() as connection:
            if self.session and reply.text:
                turns = list(dialogue.turns(connection, self.session))
                asked_at = max((event.position for event, said in turns if isinstance(said, Prompt)), default=0)
                known = SessionMarkers(connection, self.key, self.caller.agent)
                recent = [said for _, said in turns[-2 if len(reply.text) > _SHORT_REPLY else -1 :]]
                if known.hides_after(asked_at):
                    dialogue.keep_out(connection, self.session, [reply])
                else:
                    is_new = reply not in recent and not dialogue.is_kept_out(known, reply)
        self.record(*([Reply(text)] if is_new else []), stops=True)

    def end(self, reason: str) -> bool:
        """Record the session's end. Return whether it was recorded."""
        return bool(self.record(SessionEnded(reason[:40]), ref=f"ended:{new_uid()}", stops=True))

    def write_checkpoint(self, body: SessionEnded | Compaction) -> None:
        """Write the checkpoint that an end or a coming compaction calls for."""
        if self.session:
            record.write_checkpoint(self.services, self.session, self.event(body))

    def merge(self, conversation: Sequence[Said]) -> int:
        """Record the turns of a transcript that the session lacks, and return how many those were."""
        if self.session is None or not conversation:
            return 0
        kept, hidden, was_private = dialogue.sifted(self.services.journal, self.session, conversation)
        with _MERGING:
            with self.services.database.write() as connection:
                if was_private:
                    markers.adopt(connection, markers.Marker(self.key, self.caller.agent, "summaries", "", "private"))
                dialogue.keep_out(connection, self.session, [*hidden, *kept] if self.bypassed else hidden)
            if self.bypassed:
                return 0
            with self.services.database.read() as connection:
                events = dialogue.missing(connection, self.session, kept, self.services.clock()) if kept else []
            # A private turn that is still going on hides what comes next, too.
            last = [said for said in conversation if isinstance(said, Prompt)][-1:]
            return self.record_events([*events, *(self.event(said) for said in last if is_wholly_private(said.text))])

    def reader(self, connection: Connection) -> Session:
        """Return the session to build context for: this one, or else one as it would be in the project."""
        if self.session:
            return self.session
        memory_service = self.services.memory_service
        project = memory_service.project_of(connection, self.project, self.caller, None) if self.project else None
        latest = records.in_project(connection, project or -1, self.caller.agent, 1)
        folder = as_folder(self.project) or "".join(session.workspace for session in latest)
        place = memory_service.journal.workspaces.locate(folder)
        return replace(unrecorded(connection, place, self.caller.agent), project_id=project, harness=self.harness)

    def build_answer(self, body: Body) -> Handover:
        """Return the hand-over that a hook would get for such an event, without a search of the history."""
        with self.services.database.read() as connection:
            return answer.build(self.services, connection, self.reader(connection), self.event(body), searches=False)

    def deliver(self, handover: Handover) -> str:
        """Note the hand-over as given, if there is a session to note it in, and return its text."""
        return handover.deliver(self.services.database, self.session) if self.session else handover.text

    def event(self, body: Body) -> Event:
        """Return an event of this session that happens now."""
        folder = as_folder(self.project)
        cwd = folder or (self.session.folder if self.session else "")
        setting = Setting(folder=folder, project="" if folder else self.project)
        at, agent = self.services.clock(), self.caller.agent
        return Event(self.key, self.harness, at, body, agent=agent, delivery=new_uid(), setting=setting, cwd=cwd)

    def _record(self, connection: Connection, scrubbed: list[Scrubbed]) -> int:
        recorded = record.store(self.services, connection, scrubbed)
        self.session = records.find(connection, self.key, self.caller.agent)
        if self.session:
            self._check(connection, self.session)
            if recorded.added:
                jobs.enqueue(connection, memories.PROJECT_JOB, self.caller.agent, self.services.clock() + SECOND)
            if any(isinstance(each.event.body, SessionStarted | SessionEnded) for each in scrubbed):
                self.services.history.request(connection, self.session.project_id, self.services.clock())
        return recorded.added

    def _check(self, connection: Connection, session: Session) -> None:
        """Refuse a session outside the token's project. Raising takes the transaction back."""
        if not self.services.memory_service.reader(connection, self.caller).sees_session(session):
            raise ForbiddenError("project: the token is for another project")
