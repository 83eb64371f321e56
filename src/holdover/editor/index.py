"""Reads `sessions.json`, which says which transcript each session key has now."""

import json
import re
from pathlib import Path, PurePosixPath
from typing import Any

from holdover.editor.errors import DamagedError
from holdover.editor.folders import AgentFolder

SESSION_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")


def read(folder: AgentFolder) -> dict[str, Any]:
    """Return the index's entries, or none if there is no such file. Raise `DamagedError` if it is unreadable."""
    try:
        entries = json.loads(folder.index.read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise _unreadable(folder, str(error)) from error
    if not isinstance(entries, dict):
        raise _unreadable(folder, "it is not a JSON object")
    return entries


def _unreadable(folder: AgentFolder, why: str) -> DamagedError:
    return DamagedError(f"{folder.index} cannot be read: {why}. It was left as it is; see `holdover editor check`.")


def transcript_of(folder: AgentFolder, entry: dict[str, Any]) -> Path | None:
    """Return the path of an entry's transcript, which is never outside the sessions folder.

    As OpenClaw does, it falls back from `sessionFile` to the session's id.
    """
    names = []
    if isinstance(written := entry.get("sessionFile"), str) and written.strip():
        names.append(written.strip())
        # The gateway may know the state folder by another path, as in a container.
        if is_in_a_sessions_folder(written):
            names.append(PurePosixPath(written).name)
    if isinstance(session_id := entry.get("sessionId"), str) and SESSION_ID.fullmatch(session_id):
        names.append(f"{session_id}.jsonl")
    return next(filter(None, (inside(folder.sessions, name) for name in names if name.endswith(".jsonl"))), None)


def is_in_a_sessions_folder(written: str) -> bool:
    return PurePosixPath(written).match("agents/*/sessions/*")


def inside(folder: Path, name: str) -> Path | None:
    """Return the path of `name` in the folder, or None if it or a link on it leads outside."""
    try:
        real, home = (folder / name).resolve(), folder.resolve()
    except (OSError, ValueError, RuntimeError):
        return None  # No file has such a name.
    return folder / real.relative_to(home) if home in real.parents else None
