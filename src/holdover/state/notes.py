"""What a person or an agent adds to a session on purpose."""

from dataclasses import dataclass

from holdover.errors import HoldoverError
from holdover.events import DEFAULT_AGENT, Body, Event, Note
from holdover.privacy.scrub import Scrubber
from holdover.sessions.journal import Journal
from holdover.sessions.records import Session
from holdover.state import checkpoints
from holdover.state.checkpoints import Policy, Trigger
from holdover.store.database import Database, new_uid


@dataclass(frozen=True, slots=True)
class NewSession:
    """For a caller that no hook has told of."""

    harness: str
    folder: str
    key: str = ""
    agent: str = DEFAULT_AGENT


@dataclass(frozen=True, slots=True)
class Writer:
    """Records notes and explicit checkpoints in a session."""

    database: Database
    journal: Journal
    policy: Policy

    def record(self, session: Session | NewSession, body: Body) -> Session:
        key = session.key or f"{session.harness}-{new_uid()}"
        event = Event(key, session.harness, self.journal.clock(), body, agent=session.agent, cwd=session.folder)
        with self.database.write() as connection:
            recorded = self.journal.record(connection, self.journal.scrub([event]))
        if not recorded.added:
            raise HoldoverError(
                f"nothing was saved: {session.folder} is switched off, the session is in a private turn, or the text"
                " holds something that was forgotten."
            )
        return next(iter(recorded.sessions.values()))

    def checkpoint(self, session: Session | NewSession, trigger: Trigger, text: str) -> Session:
        """`text` leads the session's next brief."""
        if note := Scrubber().text(text).strip():
            session = self.record(session, Note(note))
            note = self.journal.words_of(session).redact(note)
        elif text.strip():
            raise HoldoverError("the note is wholly private, so nothing was saved.")
        if isinstance(session, NewSession):
            raise HoldoverError(f"no session is recorded in {session.folder}. Give a note, or name one with --session.")
        checkpoints.write(self.database, session.id, trigger, self.policy, self.journal.clock(), note)
        return session
