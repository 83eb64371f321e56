"""Finds transcripts that the index has lost, and rebuilds an index that is empty."""

import re
from pathlib import Path
from typing import Any

from holdover.editor import history, index, records, sessions
from holdover.editor.folders import AgentFolder
from holdover.editor.sessions import ORIGINAL_ID, Session

# The suffixes are those of OpenClaw's `doctor`, of a reset and of its own repair.
_TRANSCRIPT = re.compile(
    r"(?!.*\.(?:trajectory|checkpoint|acp-stream)\.)[^.].{0,255}\.jsonl(?P<aside>\.(?:deleted\.|reset\.|bak-).+)?"
)


def _transcripts(folder: AgentFolder) -> list[Path]:
    """List the files in the sessions folder that look like transcripts, the oldest first."""
    named = (path for path in folder.sessions.glob("*.jsonl*") if _TRANSCRIPT.fullmatch(path.name))
    usable = (path for path in named if index.inside(folder.sessions, path.name) and path.is_file())
    return sorted(usable, key=lambda path: path.stat().st_mtime_ns)


def set_aside(session: Session) -> Path | None:
    """Find the session's transcript under a name that OpenClaw has given it since."""
    starts = tuple(f"{name}." for name in (f"{session.id}.jsonl", session.transcript and session.transcript.name))
    return next((path for path in reversed(_transcripts(session.folder)) if path.name.startswith(starts)), None)


def _all_edits(folder: AgentFolder) -> list[history.Edit]:
    return [edit for each in history.of_agent(folder) for edit in each]


def unreferenced(folder: AgentFolder, known: list[Session]) -> list[Path]:
    """List the transcripts that no known session uses, except those that an edit or a reset has replaced."""
    active = {session.transcript for session in known}
    replaced = {edit.previous_session_id for edit in _all_edits(folder)}
    return [
        path
        for path in _transcripts(folder)
        if path not in active and ".reset." not in path.name and replaced.isdisjoint((path.stem, _id_of(path)))
    ]


def is_lost(folder: AgentFolder) -> bool:
    """True if the index is missing or blank, so that writing one overwrites nothing."""
    written = folder.index.read_bytes() if folder.index.exists() else b""
    return not written.strip(b"\0 \t\r\n") and (folder.index.exists() or bool(_live(folder)))


def rebuilt_index(folder: AgentFolder) -> dict[str, Any]:
    """Return index entries for the transcripts in the folder.

    A transcript does not hold its key, so that is taken from an edit's record or OpenClaw's trace, or else made up.
    """
    keys = {edit.new_session_id: edit.session_ref for edit in _all_edits(folder)}
    entries = {}
    for path in _live(folder):
        session_id = _id_of(path)
        traced = sessions.first_line(path.with_suffix(".trajectory.jsonl")).get("sessionKey")
        original = records.string(sessions.first_line(path).get(ORIGINAL_ID)) or session_id
        key = keys.get(session_id) or records.string(traced) or f"agent:{folder.name}:recovered:{original}".lower()
        updated_at = path.stat().st_mtime_ns // 1_000_000
        entries[key] = {"sessionId": session_id, "updatedAt": updated_at, "sessionFile": path.name}
    return entries


def _live(folder: AgentFolder) -> list[Path]:
    return [path for path in unreferenced(folder, []) if path.suffix == ".jsonl" and _id_of(path)]


def _id_of(path: Path) -> str:
    header = sessions.first_line(path)
    written = records.string(header.get("id")) if header.get("type") == "session" else path.name.partition(".jsonl")[0]
    return written if index.SESSION_ID.fullmatch(written) else ""
