"""Finds and reads an agent's sessions, whether OpenClaw keeps them in files or in SQLite."""

import json
import logging
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holdover.editor import database, index, records, transcripts
from holdover.editor.errors import DamagedError
from holdover.editor.folders import AgentFolder, agent_folders
from holdover.editor.transcripts import Transcript
from holdover.errors import NotFoundError

log = logging.getLogger(__name__)

ORIGINAL_ID = "originalSessionId"
"""In a fork's header, the id that the conversation had before its first edit."""


@dataclass(frozen=True, slots=True)
class Session:
    """One of OpenClaw's sessions, as its index describes it."""

    folder: AgentFolder
    ref: str
    """OpenClaw's session key, such as `agent:main:main`. It outlives forks and resets."""
    id: str
    """Empty if the entry is damaged."""
    entry: dict[str, Any]
    in_database: bool = False

    @property
    def transcript(self) -> Path | None:
        """The transcript's path. It is None in SQLite, and if the entry names no file in the sessions folder."""
        return None if self.in_database else index.transcript_of(self.folder, self.entry)

    @property
    def updated_at(self) -> int:
        """When the entry was last updated, in milliseconds, or 0 if it does not say."""
        written = self.entry.get("updatedAt")
        return int(written) if isinstance(written, int | float) and 0 < written < 1e14 else 0


def of_agent(folder: AgentFolder) -> list[Session]:
    """List an agent's sessions, from its database if it has one and otherwise from its index."""
    # OpenClaw does not read a `sessions.json` that is left over from before its move to SQLite.
    if database.holds_sessions(folder.database):
        return [Session(folder, n.key, n.session_id, _entry(n), True) for n in database.nodes(folder.database)]
    return [indexed(folder, ref, entry) for ref, entry in index.read(folder).items()]


def find(state: Path, ref: str) -> Session:
    """Return the session with this key, or raise `NotFoundError`.

    A key only chooses among the folders that exist, so none leads to a path. OpenClaw writes keys in lower case.
    """
    folders = agent_folders(state)
    named = [folder for folder in folders if ref.lower().startswith(f"agent:{folder.name}:")]
    for folder in named or folders[:1]:
        found = {session.ref: session for session in of_agent(folder)}
        if session := found.get(ref) or found.get(ref.lower()):
            return session
    # The key of a global session names no agent, and an agent's index may hold another's keys.
    for folder in folders:
        try:
            return reread(Session(folder, ref, "", {}))
        except (DamagedError, NotFoundError) as error:
            log.debug("agent %s: %s", folder.name, error)
    raise _unknown(ref)


def reread(session: Session) -> Session:
    """Return the session as its index describes it now."""
    if found := next((each for each in of_agent(session.folder) if each.ref == session.ref), None):
        return found
    raise _unknown(session.ref)


def _unknown(ref: str) -> NotFoundError:
    return NotFoundError(f"there is no session {ref[:200]!r}; `holdover editor list` shows them")


def transcript(session: Session) -> Transcript:
    """Read a session's transcript, from its file or from the database."""
    if session.in_database:
        # A damaged row stands as a line that is no record.
        return transcripts.read(line or b"?" for _, line in database.rows(session.folder.database, session.id))
    if (path := session.transcript) is None:
        raise DamagedError(
            "the session's entry names no transcript in the sessions folder; see `holdover editor check`"
        )
    return read_file(path)


def read_file(path: Path) -> Transcript:
    """Read a transcript's file. Raise `NotFoundError` if it is missing, and `DamagedError` if it is unreadable."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise DamagedError(f"{path} is not a plain file")
        with path.open("rb", 1 << 20) as file:
            return transcripts.read(file)
    except FileNotFoundError:
        raise NotFoundError(f"the transcript {path.name} is missing; see `holdover editor check`") from None
    except OSError as error:
        raise DamagedError(f"{path} cannot be read: {error.strerror}") from error


def first_line(path: Path) -> records.Fields:
    """Return the fields of a file's first line, or none if it is missing or is no JSON object."""
    try:
        with path.open("rb") as file:
            return records.parse(file.readline(1 << 20)).fields
    except OSError as error:
        log.debug("%s has no first line: %s", path, error)
        return {}


def indexed(folder: AgentFolder, ref: str, entry: object) -> Session:
    """Build a session from an entry of `sessions.json`, which may be damaged."""
    fields = entry if isinstance(entry, dict) else {}
    return Session(folder, ref, records.string(fields.get("sessionId")), fields)


def _entry(node: database.Node) -> dict[str, Any]:
    try:
        entry = json.loads(node.entry)
    except (TypeError, ValueError) as error:
        log.warning("the entry of OpenClaw's session %s cannot be read: %s", node.key, error)
        return {}
    return entry if isinstance(entry, dict) else {}
