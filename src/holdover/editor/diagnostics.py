"""Finds what `Editor.repair` would mend in a state folder, and rebuilds lost indexes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from holdover.editor import database, files, locks, lost_files, sessions, swap, transcript_repair, views
from holdover.editor.errors import DamagedError
from holdover.editor.folders import AgentFolder, agent_folders
from holdover.editor.records import printable
from holdover.editor.relink import Stamp
from holdover.editor.sessions import Session
from holdover.errors import HoldoverError


@dataclass(frozen=True, slots=True)
class Finding:
    """A fault or a note about an agent's folder, or about one of its sessions."""

    agent: str
    session_ref: str | None
    message: str
    is_fault: bool = True
    """False for what is only worth knowing."""


def check(state: Path, ref: str | None = None) -> list[Finding]:
    """Check the session `ref`, or else every session of every agent."""
    if ref is not None:
        return list(_of_session(sessions.find(state, ref)))
    return [finding for folder in agent_folders(state) for finding in _of_agent(folder)]


def _of_agent(folder: AgentFolder) -> Iterator[Finding]:
    try:
        if _has_lost_index(folder):
            yield Finding(folder.name, None, f"{folder.index} is empty or missing. Rebuild it from the transcripts.")
            return
        known = sessions.of_agent(folder)
    except (DamagedError, OSError) as error:
        why = str(error).partition(" It was left")[0]
        yield Finding(folder.name, None, f"{why} Mend it, or move it away and have `repair` rebuild it.")
        return
    for session in known:
        yield from _of_session(session)
    if database.holds_sessions(folder.database):
        return
    for path in lost_files.unreferenced(folder, known):
        message = f"No session uses {printable(path.name)}. `repair SESSION --from FILE` makes it a session's."
        yield Finding(folder.name, None, message, is_fault=False)


def _of_session(session: Session) -> Iterator[Finding]:
    notes = views.reverted(session)
    if swap.is_in_turn(session):
        faults, notes = [], [*notes, "It is in a turn, and was not checked."]
    else:
        faults = _faults(session)
    for message in (*faults, *notes):
        yield Finding(session.folder.name, printable(session.ref), printable(message), message in faults)


def _faults(session: Session) -> list[str]:
    if not session.in_database and (missing := missing_transcript(session)):
        return [missing]
    try:
        return transcript_repair.faults(sessions.transcript(session), Stamp.now())
    except HoldoverError as error:
        return [str(error)]


def missing_transcript(session: Session) -> str | None:
    """Return a message that says how to recover the session's transcript, or None if it is not missing."""
    if session.transcript and session.transcript.exists():
        return None
    aside = lost_files.set_aside(session)
    return f"Its transcript is missing. {f'Restore it from {aside.name}.' if aside else 'Start an empty one.'}"


def _has_lost_index(folder: AgentFolder) -> bool:
    return not database.holds_sessions(folder.database) and lost_files.is_lost(folder)


def rebuild_indexes(state: Path, *, dry_run: bool = False) -> dict[Path, list[str]]:
    """Rebuild each index that is empty or missing, and return its new keys. One with any content is left alone."""
    rebuilt = {}
    for folder in filter(_has_lost_index, agent_folders(state)):
        if dry_run:
            rebuilt[folder.index] = list(lost_files.rebuilt_index(folder))
            continue
        with locks.editing(folder), locks.holding(folder.index, locks.INDEX_SECONDS, locks.INDEX_WAIT_SECONDS):
            seen, entries = files.version(folder.index), lost_files.rebuilt_index(folder)
            if lost_files.is_lost(folder) and swap.replace_index(folder, entries, seen):
                rebuilt[folder.index] = list(entries)
    return rebuilt
