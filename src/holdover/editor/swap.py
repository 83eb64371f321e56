"""Commits a fork: writes it beside the old transcript, and replaces `sessions.json` to make it the session's."""

import json
import logging
import time
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from holdover.editor import files, index, locks, sessions
from holdover.editor.errors import DamagedError, OvertakenError
from holdover.editor.folders import AgentFolder
from holdover.editor.records import encoded, string
from holdover.editor.sessions import Session
from holdover.errors import ConflictError

log = logging.getLogger(__name__)

# The gateway writes the entry up to half a second before it locks the transcript and after it has let go, and it lets
# go for moments in between.
_QUIET_SECONDS = 0.7
_RECENT_SECONDS = 2
_INDEX_ATTEMPTS = 20


def wait_for_turn(session: Session, seconds: float) -> None:
    """Wait until no turn is in progress, or raise `ConflictError` after `seconds`.

    A running turn would write its reply to the old file, or write the old id back.
    """
    started = time.monotonic()
    is_stirring = _is_running(session) or 0 <= time.time() - session.updated_at / 1000 < _RECENT_SECONDS
    quiet_at = started + (_QUIET_SECONDS if is_stirring else 0)
    seen = files.version(session.folder.index)
    while True:
        former = session.updated_at, _is_running(session)
        version = files.version(session.folder.index)
        if version != seen:
            seen = version
            session = sessions.reread(session)
        if is_in_turn(session) or former != (session.updated_at, _is_running(session)):
            if time.monotonic() > started + seconds:
                raise ConflictError(
                    "OpenClaw is in a turn in this session. Nothing was changed; try again when it is over."
                )
            quiet_at = time.monotonic() + _QUIET_SECONDS
        elif time.monotonic() >= quiet_at:
            return
        time.sleep(locks.POLL_SECONDS)


def is_in_turn(session: Session) -> bool:
    """True if OpenClaw holds the lock on the session's transcript."""
    path = session.transcript
    return path is not None and locks.is_held(path, locks.TRANSCRIPT_SECONDS, trust_pid=_is_local(session))


def _is_running(session: Session) -> bool:
    """True if the entry says "running". A crash may have left that, so it is only a reason to look twice."""
    return session.entry.get("status") == "running"


def _is_local(session: Session) -> bool:
    """True unless the gateway knows the folder by another path, and so is in another container."""
    written = string(session.entry.get("sessionFile"))
    return not index.is_in_a_sessions_folder(written) or index.inside(session.folder.sessions, written) is not None


def commit(session: Session, read: files.Version, new_id: str, lines: Iterable[bytes]) -> Path:
    """Write the fork, make it the session's transcript, and return its path.

    `read` is the version of the transcript that was forked. If this raises, the session is as it was.
    """
    folder, old = session.folder, session.transcript
    fork = folder.sessions / f"{new_id}.jsonl"
    try:
        files.write(fork, lines, like=old if old and read else folder.index)
        with locks.holding(old or fork, locks.TRANSCRIPT_SECONDS, 0, trust_pid=_is_local(session)):
            _swap(session, read, fork)
    except (ConflictError, DamagedError, OSError):
        if not any(each.id == new_id for each in sessions.of_agent(folder)):
            fork.unlink(missing_ok=True)
        raise
    return fork


def _swap(session: Session, read: files.Version, fork: Path) -> None:
    folder = session.folder
    with locks.holding(folder.index, locks.INDEX_SECONDS, locks.INDEX_WAIT_SECONDS, trust_pid=_is_local(session)):
        for _ in range(_INDEX_ATTEMPTS):
            seen, entries = files.version(folder.index), index.read(folder)
            now = sessions.indexed(folder, session.ref, entries.get(session.ref))
            if (now.id, now.transcript, now.updated_at) != (session.id, session.transcript, session.updated_at) or (
                now.transcript and files.version(now.transcript) != read
            ):
                raise OvertakenError("OpenClaw keeps writing to this session. Nothing was changed; try again.")
            if replace_index(folder, entries | {session.ref: _pointing_at(now, fork)}, seen):
                return
    raise ConflictError(f"OpenClaw keeps rewriting {folder.index.name}. Nothing was changed; try again.")


def _pointing_at(session: Session, fork: Path) -> dict[str, Any]:
    """Return the session's entry with the fork as its transcript.

    `updatedAt` stays, since a later one would put off the session's daily or idle reset.
    """
    entry = session.entry | {"sessionId": fork.stem}
    if "sessionFile" in entry:
        written = PurePosixPath(string(entry["sessionFile"]))
        is_usable = len(written.parts) == 1 or index.is_in_a_sessions_folder(str(written))
        is_usable = is_usable and session.transcript == fork.with_name(written.name)
        # In the gateway's own spelling of the folder.
        entry["sessionFile"] = str(written.with_name(fork.name) if is_usable else fork)
    return entry


def replace_index(folder: AgentFolder, entries: dict[str, Any], seen: files.Version) -> bool:
    """Replace the index, or return False if it has changed since it was `seen`. Newer gateways ignore its lock."""
    content = encoded(json.dumps(entries, ensure_ascii=False, indent=2))
    with files.staged(folder.sessions, [content], like=folder.index if seen else folder.sessions) as temporary:
        if files.version(folder.index) != seen:
            return False
        temporary.replace(folder.index)
    try:
        files.sync_folder(folder.sessions)
    except OSError as error:
        log.warning("%s is replaced, but a power cut might bring the old one back: %s", folder.index, error)
    return True
