"""Keeps a record of each edit in a sidecar folder, with a copy of the transcript that it was made to."""

import glob
import hashlib
import logging
import re
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from holdover.editor import files, sessions, transcripts
from holdover.editor.changes import Change
from holdover.editor.compression import zstd
from holdover.editor.errors import DamagedError
from holdover.editor.folders import AgentFolder
from holdover.editor.records import printable
from holdover.editor.sessions import Session
from holdover.editor.transcripts import Transcript

log = logging.getLogger(__name__)

# It only drops long repeats. At level 1, compressing takes as long as parsing.
_LEVEL = -30
_LINES_AT_ONCE = 64
_PENDING = ".pending"
_COPY = ".jsonl.zst"

Operation = Literal["insert", "edit", "delete", "undo", "repair"]
Status = Literal["active", "undone", "reverted", "past"]
"""`reverted` by OpenClaw, which wrote the old id back; `past` if the session has been reset since."""


class Edit(BaseModel):
    """The record of one edit, as it is stored in the sidecar folder."""

    model_config = ConfigDict(frozen=True)

    edit_id: str = Field(pattern=r"^\w+$")
    created_at: str
    operation: Operation
    session_ref: str
    previous_session_id: str
    new_session_id: str
    target_record_id: str | None = None
    actor: str | None = None
    reason: str | None = None
    original_session_id: str = ""
    """The conversation's id before its first edit."""
    sequence: int = 0
    fork_bytes: int = 0
    undoes: str | None = None
    changes: list[Change] = []
    repairs: list[str] = []
    warnings: list[str] = []

    @property
    def deleted_record_ids(self) -> list[str]:
        return [change.record_id for change in self.changes if change.after is None]


def folder_of(folder: AgentFolder, ref: str) -> Path:
    """Return a session's sidecar folder. A hash tells apart keys that differ only in what a file name cannot hold."""
    digest = hashlib.sha256(printable(ref).encode()).hexdigest()[:8]
    return folder.edits / f"{re.sub(r'[^A-Za-z0-9-]', '_', ref)[:120]}-{digest}"


def prepare(session: Session, edit: Edit, before: Transcript | None, like: Path) -> None:
    """Write an edit's record and copy before the commit, so that a kill after it loses no history.

    The record counts only once the swap is made.
    """
    _write_pending(session, edit, like)
    _write_copy(session, edit, before, like)


def save(session: Session, edit: Edit, before: Transcript | None, like: Path) -> None:
    """Confirm an edit's record after the commit, and write whatever was not prepared."""
    pending = _file(session, edit, _PENDING)
    if not pending.exists():
        _write_pending(session, edit, like)
    _confirm(pending)
    _write_copy(session, edit, before, like)


def discard(session: Session, edit: Edit) -> None:
    """Remove what was prepared for an edit, unless it was made after all."""
    if _was_swapped(session.folder, edit):
        return
    try:
        for suffix in (_COPY, _PENDING):
            _file(session, edit, suffix).unlink(missing_ok=True)
    except OSError as error:
        log.warning("what was prepared for %s could not be removed: %s", edit.edit_id, error)


def _file(session: Session, edit: Edit, suffix: str) -> Path:
    return folder_of(session.folder, session.ref) / f"{edit.edit_id}{suffix}"


def _write_pending(session: Session, edit: Edit, like: Path) -> None:
    folder = folder_of(session.folder, session.ref)
    files.make_folder(folder)
    # The caller holds the editing lock, so these were left by a process that was killed.
    for left in _records(folder, _PENDING):
        if _was_swapped(session.folder, left):
            _confirm(_file(session, left, _PENDING))
        else:
            discard(session, left)
    numbered = edit.model_copy(update={"sequence": len(list(folder.glob("*.json"))) + 1})
    files.write(_file(session, edit, _PENDING), [numbered.model_dump_json(indent=2).encode()], like)


def _write_copy(session: Session, edit: Edit, before: Transcript | None, like: Path) -> None:
    """Save the transcript from before an edit. It is compressed, so neither OpenClaw nor an import takes it up."""
    if before is not None and not (path := _file(session, edit, _COPY)).exists():
        files.write(path, _compressed(before), like)


def _confirm(pending: Path) -> None:
    pending.replace(pending.with_suffix(".json"))
    files.sync_folder(pending.parent)


def _was_swapped(folder: AgentFolder, edit: Edit) -> bool:
    """True if the edit's fork is in use, or was until a reset put it aside."""
    if any(folder.sessions.glob(f"{glob.escape(edit.new_session_id)}.jsonl.reset.*")):
        return True
    try:
        return any(session.id == edit.new_session_id for session in sessions.of_agent(folder))
    except DamagedError as error:
        log.warning("cannot tell whether %s was made: %s", edit.edit_id, error)
        return False


def _compressed(transcript: Transcript) -> Iterator[bytes]:
    option = zstd.CompressionParameter
    packer = zstd.ZstdCompressor(options={option.compression_level: _LEVEL, option.checksum_flag: 1})
    lines = transcript.lines()
    for start in range(0, len(lines), _LINES_AT_ONCE):
        yield packer.compress(b"".join(lines[start : start + _LINES_AT_ONCE]))
    yield packer.flush()


def transcript_before(folder: AgentFolder, edit: Edit) -> Transcript:
    """Load the copy of the transcript that an edit was made to. Raise `DamagedError` if it is unusable."""
    path = folder_of(folder, edit.session_ref) / f"{edit.edit_id}{_COPY}"
    try:
        return transcripts.read(BytesIO(zstd.decompress(path.read_bytes())))
    except (OSError, EOFError, zstd.ZstdError) as error:
        raise DamagedError(f"there is no usable copy of the transcript from before {edit.edit_id}: {error}") from error


def edits(folder: AgentFolder, ref: str) -> list[Edit]:
    """List a session's edits, the oldest first."""
    return _made(folder, folder_of(folder, ref))


def of_agent(folder: AgentFolder) -> list[list[Edit]]:
    """List the edits of each session that has any."""
    return [made for sidecar in folder.edits.glob("*") if (made := _made(folder, sidecar))]


def _made(folder: AgentFolder, sidecar: Path) -> list[Edit]:
    # In this order, a record that is confirmed meanwhile is found twice rather than not at all.
    swapped = [edit for edit in _records(sidecar, _PENDING) if _was_swapped(folder, edit)]
    found = {edit.edit_id: edit for edit in (*swapped, *_records(sidecar, ".json"))}
    return sorted(found.values(), key=lambda edit: (edit.sequence, edit.created_at))


def _records(sidecar: Path, suffix: str) -> list[Edit]:
    found = []
    for path in sidecar.glob(f"*{suffix}"):
        try:
            found.append(Edit.model_validate_json(path.read_bytes()))
        except (OSError, ValueError) as error:
            log.warning("skipped %s, which is no record of an edit (%s)", path, type(error).__name__)
    return found


def statuses(made: Sequence[Edit], session_id: str, original_id: str) -> dict[str, Status]:
    """Work out each edit's status, by its id, from the chain of session ids and the id that is now in use."""
    found: dict[str, Status] = {}
    held: list[Edit] = []
    for edit in (*made, None):
        # An id that is in use again has been written back, over every edit made since it was left.
        base = edit.previous_session_id if edit else session_id
        first_lost = next((n for n, each in enumerate(held) if each.previous_session_id == base), len(held))
        found |= {each.edit_id: "reverted" for each in held[first_lost:]}
        held[first_lost:] = [edit] if edit else []
    undone: set[str | None] = set()
    for edit in reversed(held):
        if edit.edit_id in undone:
            found[edit.edit_id] = "undone"
        else:
            found[edit.edit_id] = "active" if edit.original_session_id == original_id else "past"
            undone.add(edit.undoes)
    return found
