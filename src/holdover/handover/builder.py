"""Builds what an agent is handed on each occasion. Building only reads."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from holdover.analysis.commands.result import Call
from holdover.analysis.prompts import continuation
from holdover.collab import actors, messages
from holdover.events import SECOND
from holdover.handover import frame, log, previous_session
from holdover.handover.sources import brief, collaboration, memories, sections
from holdover.handover.sources.collaboration import Mail
from holdover.handover.sources.memory_lines import NOTICE_BYTES, Section
from holdover.memory.staleness import WRITE_LAG
from holdover.sessions import delivered, records
from holdover.sessions.records import END, Session
from holdover.state.checkpoints import Policy, working_state
from holdover.state.fold import WorkingState
from holdover.store.database import Database
from holdover.text.quoting import relative
from holdover.workspace import Workspaces

_LISTED_SESSIONS = 3
_CONSIDERED = 20
# Where the brief and the instructions do not both fit, the brief has this much of the bytes.
_BRIEF_SHARE = 0.6
# Pins leave the standing instructions this much: the latest one or two, and the word that there are more.
_LEAST_FOR_INSTRUCTIONS = 500
_NO_MAIL = Mail()


@dataclass(frozen=True, slots=True)
class Handover:
    text: str = ""
    follows: str | None = None
    """The key of the session whose brief it holds, if that is another session's."""
    items: tuple[str, ...] = ()
    """The memories in it."""
    mail: Mail = _NO_MAIL
    """The messages in it."""
    at: int = 0
    occasion: log.Occasion | None = None
    """None for a text of which no copy is kept: a tool's hook has no time for that."""
    unfit_pins: tuple[str, ...] = ()
    """The pinned memories that were left out or shortened for lack of room."""

    def note(self, database: Database, session: Session) -> str:
        """That the session has had it. Returns what to hand over: the text, less the messages that another took."""
        if not (self.follows or self.items or self.mail.ids or (self.occasion and self.text)):
            return self.text
        with database.write() as connection:
            delivered.note(connection, session, self.items, "injected")
            reader = actors.name_of(session.agent, session.harness)
            left = self.mail.only(messages.mark_read(connection, self.mail.ids, reader, self.at))
            text = self.text if left == self.mail else frame.swapped(self.text, self.mail.text, left.text)
            if self.follows:
                records.change(connection, session, previous_key=self.follows, briefed=True)
            if self.occasion and text:
                log.keep(connection, session, self.occasion, text, self.at)
        return text


@dataclass(frozen=True, slots=True)
class _Part:
    """What continuity has to say."""

    sections: tuple[str, ...] = ()
    follows: str | None = None
    told: tuple[int, ...] = ()
    """The sessions that it tells of."""


@dataclass(frozen=True, slots=True)
class Handovers:
    connection: Connection
    workspaces: Workspaces
    policy: Policy
    max_bytes: int
    at: int
    options: memories.Options
    ceiling: int = frame.MAX_BYTES
    """How far a long message may go past `max_bytes`."""
    can_note: Callable[[], bool] = lambda: True
    """False while the store cannot be written. Messages then wait, since they would come a second time."""

    def at_start(self, session: Session, source: str) -> Handover:
        """`session` need not be stored."""
        start = self._remembered.start(session)
        pinned = start.claim()
        part = self._continuity(session, source, pinned) if self.policy.enabled else _Part()
        return self._on(source, self._at_start(start, source, part, pinned), part.told[0] if part.follows else None)

    def _at_start(self, start: memories.Start, source: str, part: _Part, pinned: int) -> Handover:
        """`pinned` is the bytes that pins claim, before messages, tasks and documents."""
        session = start.session
        room = frame.room(self.max_bytes) - sum(frame.size(text) + 2 for text in part.sections if text)
        # What does not fit of the messages comes with the next prompt.
        mail = collaboration.mail(self._waiting(session), self.at, _beside_pins(room, pinned))
        room -= frame.size(mail.text) + 2 * bool(mail.text)
        if source in ("resume", "fork"):
            return self._joined(part, self._remembered.at_start(start, room, since=session.active_at or 0), mail)
        shared = collaboration.Board(start.overview) if collaboration.is_in_use(self.connection) else None
        reserved = frame.size(shared.text(_beside_pins(room, pinned))) + 2 if shared else 0
        told = None if source == "compact" else part.told
        known = self._remembered.at_start(start, room - reserved, told=told, said="\n".join(part.sections))
        return self._joined(part, known, mail, shared.text(room - frame.size(known.text) - 2) if shared else "")

    def at_prompt(self, session: Session, prompt: str) -> Handover:
        if (
            self.policy.enabled
            and session.prompts == 1
            and not session.briefed
            and continuation.asks_to_continue(prompt)
        ):
            part, known = self._to_continue(session), Section()
        else:
            part, known = _Part(), self._remembered.at_prompt(session, prompt)
        return self._on(log.PROMPT, self._with_mail(session, part, known), part.told[0] if part.follows else None)

    def _with_mail(self, session: Session, part: _Part, known: Section) -> Handover:
        if not (waiting := self._waiting(session)):
            return self._joined(part, known)
        used = sum(frame.size(text) + 2 for text in (*part.sections, known.text))
        mail = collaboration.mail(waiting, self.at, frame.room(self.max_bytes) - used)
        # A message that is longer than the budget would otherwise never come.
        mail = mail if mail.ids else collaboration.mail(waiting[:1], self.at, frame.room(self.ceiling) - used)
        return self._joined(part, known, mail)

    def recovery(self, session: Session, previous: Session | None) -> Handover:
        """The brief alone, without a frame. `previous` counts where there is no folder to find another by."""
        if not self.policy.enabled:
            return Handover()
        if session.active_at is not None:
            return Handover("\n\n".join(filter(None, self._after_compaction(session, background=True))))
        others = self.others(session.workspace, session) if session.workspace else list(filter(None, [previous]))
        latest = previous_session.to_recover(
            others, lambda s: self._is_running(s, session), self.policy.window, self.at
        )
        return Handover(self._brief_of_another(latest).sections[0], latest.key) if latest else Handover()

    def at_failure(self, session: Session, failure: Call) -> Handover:
        return self._joined(_Part(), self._remembered.at_failure(session, failure))

    def for_subagent(self, session: Session) -> Handover:
        standing = working_state(self.connection, session).instructions if self.policy.enabled else []
        text = frame.framed([sections.instructions(standing, frame.room(self.max_bytes))], self.max_bytes)
        return self._on(log.SUBAGENT, Handover(text))

    def for_child(self, session: Session, parent: Session) -> Handover:
        """For a connector's sub-agent: where its parent's work stands, and what the user has told the parent."""
        # One that shares its parent's key must not use up what the parent is yet to be handed.
        start = self._remembered.start(session) if session.id != parent.id else None
        pinned = start.claim() if start else 0
        part = _Part(self._after_compaction(parent, background=True, pinned=pinned) if self.policy.enabled else ())
        room = frame.room(self.max_bytes) - sum(frame.size(text) + 2 for text in part.sections if text)
        known = self._remembered.at_start(start, room) if start else Section()
        return self._on(log.SUBAGENT, self._joined(part, known), parent.id)

    def as_of(self, session: Session, position: int) -> str:
        """The brief and the instructions that a compaction at that point of the session would have been followed by."""
        then = replace(session, active_at=self.at)
        return frame.framed(list(self._after_compaction(then, through=position)), self.max_bytes)

    def _on(self, name: str, handover: Handover, told_of: int | None = None) -> Handover:
        if not handover.text:
            return handover
        occasion = log.Occasion(name, self.max_bytes, log.last_erasure(self.connection), told_of)
        return replace(handover, at=self.at, occasion=occasion)

    @property
    def _remembered(self) -> memories.Remembered:
        return memories.Remembered(self.connection, self.workspaces, self.options, self.at)

    def _joined(self, part: _Part, known: Section, mail: Mail = _NO_MAIL, shared: str = "") -> Handover:
        most = self.ceiling if mail.ids else self.max_bytes
        text = frame.framed([*part.sections, mail.text, shared, known.text], most)
        given = mail if mail.text in text else _NO_MAIL
        return Handover(text, part.follows, known.items, given, self.at, unfit_pins=known.unfit_pins)

    def _waiting(self, session: Session) -> list[messages.Message]:
        """None for a session that is not stored, of which nothing is noted, nor for a sub-agent."""
        if not session.id or session.parent_key or not messages.may_have_any(self.connection, session):
            return []
        actor = actors.of_session(self.connection, session, self.at)
        return messages.waiting(self.connection, actor) if self.can_note() else []

    def _continuity(self, session: Session, source: str, pinned: int) -> _Part:
        if source == "compact":
            return _Part(self._after_compaction(session, pinned=pinned))
        if source in ("resume", "fork"):
            return _Part((self._on_resume(session),))
        if source != "clear" and (previous := self._previous(session)):
            return self._brief_of_another(previous, pinned)
        others = self.others(session.workspace, session)
        latest = previous_session.to_recover(
            others, lambda s: self._is_running(s, session), self.policy.window, self.at
        )
        if latest and source != "clear":
            return self._brief_of_another(latest, pinned)
        listed = [
            (other, self._is_running(other, session)) for other in previous_session.ranked(others)[:_LISTED_SESSIONS]
        ]
        return _Part((sections.recent(listed, self.at),), told=tuple(other.id for other in others))

    def _to_continue(self, session: Session) -> _Part:
        others = self.others(session.workspace, session)
        cleared = next((s for s in others if s.end_reason == "clear" and self._ended_as_began(s, session)), None)
        previous = (
            self._previous(session)
            or cleared
            or previous_session.to_continue(others, lambda s: self._is_running(s, session))
        )
        return self._brief_of_another(previous) if previous else _Part()

    def brief(self, session: Session) -> str:
        """The session's brief alone."""
        return self._render(session, working_state(self.connection, session), frame.MAX_BYTES * 4, background=False)

    def others(self, workspace: str, session: Session) -> list[Session]:
        found = records.in_workspace(self.connection, workspace, session.project_id, session.agent, _CONSIDERED)
        # Scripts may have crowded out the last session of a person's.
        if len(found) == _CONSIDERED and any(map(previous_session.is_one_shot, found)):
            found = records.in_workspace(self.connection, workspace, session.project_id, session.agent)
        if elsewhere := records.on_other_machines(self.connection, session.project_id, session.agent, _CONSIDERED):
            found = sorted(
                {each.id: each for each in found + elsewhere}.values(), key=lambda each: -(each.active_at or 0)
            )
        return [other for other in found if other.id != session.id]

    def _previous(self, session: Session) -> Session | None:
        previous = records.find(self.connection, session.previous_key, session.agent) if session.previous_key else None
        return previous if previous and previous.active_at is not None else None

    @staticmethod
    def _ended_as_began(old: Session, new: Session) -> bool:
        return old.pid == new.pid and abs((old.ended_at or 0) - new.started_at) < 10 * SECOND

    def _is_running(self, other: Session, session: Session) -> bool:
        # A process has one session at a time.
        if other.pid is None or other.has_ended or other.pid == session.pid:
            return False
        return self.workspaces.is_running(other.pid, other.pid_seen_at)

    def _after_compaction(
        self, session: Session, *, background: bool = False, through: int = END, pinned: int = 0
    ) -> tuple[str, ...]:
        """Return the brief and the standing instructions. The instructions give way to `pinned` bytes of pins."""
        if session.active_at is None:
            return ()
        state, room = working_state(self.connection, session, through), self._room_beside_notice(pinned)
        wanted = frame.size(sections.instructions(state.instructions, room))
        text = self._render(session, state, max(room - wanted - 70, int(room * _BRIEF_SHARE)), background=background)
        beside_pins = frame.room(self.max_bytes) - pinned - 4 if pinned else room
        left = max(beside_pins - frame.size(text), _LEAST_FOR_INSTRUCTIONS)
        return text, sections.instructions(state.instructions, min(left, room - frame.size(text)))

    def _room_beside_notice(self, pinned: int) -> int:
        """Return the room less what it takes to say that pins did not fit, unless the budget is too small for both."""
        room = frame.room(self.max_bytes)
        return room - NOTICE_BYTES - 4 if pinned and room >= 3 * NOTICE_BYTES else room

    def _brief_of_another(self, other: Session, pinned: int = 0) -> _Part:
        state = working_state(self.connection, other)
        text = self._render(other, state, self._room_beside_notice(pinned), background=True)
        return _Part((text,), other.key, (other.id,))

    def _on_resume(self, session: Session) -> str:
        if (since := session.active_at) is None:
            return ""
        files = []
        for path in reversed(working_state(self.connection, session).files if self._is_here(session) else {}):
            modified = self.workspaces.modified_at(path)
            if modified is None or modified > since + WRITE_LAG:
                files.append(relative(path, session.roots) + " (gone)" * (modified is None))
        later = [other for other in self.others(session.workspace, session) if (other.active_at or 0) > since]
        others = [
            (other, self._is_running(other, session)) for other in previous_session.ranked(later)[:_LISTED_SESSIONS]
        ]
        branches = session.branch, self.workspaces.branch(session.workspace)
        return sections.changes(branches, files, others, self.at)

    def _is_here(self, session: Session) -> bool:
        return not session.is_mirrored and self.workspaces.modified_at(session.workspace) is not None

    def _render(self, session: Session, state: WorkingState, max_bytes: int, *, background: bool) -> str:
        elapsed = self.at - (session.active_at or session.started_at)
        branch_now = self.workspaces.branch(session.workspace) if (here := self._is_here(session)) else ""
        heading = brief.Heading(session.harness, elapsed, session.branch, branch_now, session.roots, background)
        heading = replace(heading, elsewhere=session.is_mirrored)
        chars = min(self.policy.budget_chars, max_bytes)
        while True:
            text = brief.render(state, heading, chars, lambda path: here and self.workspaces.modified_at(path) is None)
            if frame.size(text) <= max_bytes:
                return text
            chars = min(len(text) * max_bytes // frame.size(text), chars - 20)


def _beside_pins(room: int, pinned: int) -> int:
    """Return what messages, or tasks and documents, may take: half of the room, and none that pins claim."""
    return max(min(room // 2, room - pinned - 4), 0)
