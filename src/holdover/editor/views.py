"""Builds the read-only views of sessions, their messages and their edits."""

import logging
from dataclasses import dataclass
from pathlib import Path

from holdover.editor import database, files, history, records, sessions
from holdover.editor.errors import DamagedError
from holdover.editor.folders import agent_folders
from holdover.editor.history import Edit, Status
from holdover.editor.records import SUMMARIES, Record, printable
from holdover.editor.sessions import ORIGINAL_ID, Session
from holdover.editor.transcripts import context_start
from holdover.errors import HoldoverError

log = logging.getLogger(__name__)

_CHANNELS = ("groupChannel", "displayName", "channel", "lastChannel")


@dataclass(frozen=True, slots=True)
class Overview:
    """One session as a row of the listing."""

    session_ref: str
    active_session_id: str
    session_file: str | None
    """None for a session in SQLite."""
    display_name: str | None
    group_channel: str | None
    updated_at: int | None
    message_count: int
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class Listing:
    """The sessions of all agents, with a warning for each further agent whose index is unreadable."""

    sessions: list[Overview]
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class Message:
    """A message or a summary as it is shown."""

    record_id: str
    parent_id: str | None
    role: str
    """The message's role, or `summary`."""
    content: str
    timestamp: str | None
    synthetic: bool
    attachments: list[str]
    compacted: bool
    """Whether it lies before a compaction, so that the model no longer gets it."""


@dataclass(frozen=True, slots=True)
class Conversation:
    """The messages on a session's active branch."""

    session_ref: str
    active_session_id: str
    messages: list[Message]
    warnings: list[str]


class Catalogue:
    """Lists sessions. It caches each transcript's count of messages, so that it reads only those that changed."""

    def __init__(self, state: Path) -> None:
        self._state = state
        self._counts: dict[tuple[str, str], tuple[object, int]] = {}

    def listing(self, channel: str = "", limit: int | None = None) -> Listing:
        """List the sessions whose key or channel contains `channel`, the latest first."""
        found: list[Session] = []
        warnings = []
        for number, folder in enumerate(agent_folders(self._state)):
            try:
                found += sessions.of_agent(folder)
            except DamagedError as error:
                if number == 0:
                    raise
                warnings.append(str(error))
        for key in set(self._counts) - {(session.folder.name, session.ref) for session in found}:
            self._counts.pop(key, None)
        chosen = sorted((each for each in found if _is_of(each, channel)), key=lambda each: -each.updated_at)
        return Listing([self.overview(session) for session in chosen[:limit]], warnings)

    def overview(self, session: Session) -> Overview:
        """Describe one session. If its transcript cannot be read, `problem` says why."""
        try:
            count, problem = self._count(session), None
        except (HoldoverError, OSError) as error:
            count, problem = 0, printable(str(error))
        entry, path = session.entry, session.transcript
        return Overview(
            printable(session.ref),
            printable(session.id),
            printable(str(path)) if path else None,
            printable(entry.get("displayName")) or printable(entry.get("label")) or None,
            printable(entry.get("groupChannel")) or None,
            session.updated_at or None,
            count,
            problem,
        )

    def _count(self, session: Session) -> int:
        key, path = (session.folder.name, session.ref), session.transcript
        end = database.last_row(session.folder.database, session.id) if session.in_database else None
        version = session.id, end, path, path and files.version(path)
        if (known := self._counts.get(key)) is None or known[0] != version:
            known = self._counts[key] = version, len(sessions.transcript(session).messages)
        return known[1]


def _is_of(session: Session, channel: str) -> bool:
    names = (session.ref, *(records.string(session.entry.get(name)) for name in _CHANNELS))
    return any(channel.casefold() in name.casefold() for name in names)


def conversation(session: Session, *, summaries: bool = False) -> Conversation:
    """Return a session's messages, with its summaries among them if `summaries` is set."""
    transcript = sessions.transcript(session)
    start = context_start(transcript.branch)
    messages = [
        _message(record, transcript.parents[record.id], compacted=place < start)
        for place, record in enumerate(transcript.branch)
        if record.role or (summaries and record.type in SUMMARIES)
    ]
    warnings = reverted(session)
    if transcript.gap:
        warnings.append(
            "The messages before a gap in the transcript are lost to the model; see `holdover editor check`."
        )
    return Conversation(printable(session.ref), printable(session.id), messages, warnings)


def _message(record: Record, parent: str | None, *, compacted: bool) -> Message:
    fields = record.fields
    return Message(
        printable(record.id),
        parent and printable(parent),
        printable(record.role) or "summary",
        records.text_of(record),
        printable(fields.get("timestamp")) or None,
        fields.get("synthetic") is True,
        records.attachments(record),
        compacted,
    )


def original_id(session: Session) -> str:
    """Return the id that the conversation had before its first edit."""
    header = sessions.first_line(path) if (path := session.transcript) else {}
    if header.get("type") == "session" and (found := records.string(header.get(ORIGINAL_ID) or header.get("id"))):
        return found
    made = history.edits(session.folder, session.ref)
    return next((edit.original_session_id for edit in made if edit.new_session_id == session.id), session.id)


def edits(session: Session) -> list[tuple[Edit, Status]]:
    """List a session's edits with their statuses, the oldest first."""
    made = history.edits(session.folder, session.ref)
    if any(edit.previous_session_id == session.id for edit in made):
        session = sessions.reread(session)  # Or an edit made just now would pass for one that was undone.
    statuses = history.statuses(made, session.id, original_id(session)) if made else {}
    return [(edit, statuses[edit.edit_id]) for edit in made]


def reverted(session: Session) -> list[str]:
    """Return a warning for each edit that OpenClaw has overwritten, until another edit has been made."""
    made = edits(session)
    last_held = max((n for n, (_, status) in enumerate(made) if status != "reverted"), default=-1)
    return [
        f"OpenClaw has undone {edit.edit_id} by writing the old session id back. Make that edit again."
        for edit, _ in made[last_held + 1 :]
        if edit.original_session_id == original_id(session)
    ]
