"""The events of a conversation before and after the session editor changed it."""

import json
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from holdover.editor import database, history, sessions
from holdover.editor.folders import AgentFolder
from holdover.editor.records import Record
from holdover.editor.revisions import Revision
from holdover.errors import HoldoverError
from holdover.events import Event, Rewind, from_iso
from holdover.harnesses.openclaw import store
from holdover.harnesses.openclaw.transcript import TranscriptReader

log = logging.getLogger(__name__)


def key_of(folder: AgentFolder, revision: Revision) -> str:
    """Return the session key of the conversation that a revision changed."""
    if database.holds_sessions(folder.database):
        return store.conversation(folder, revision.session_id, from_iso(revision.edit.created_at)).key
    return revision.edit.original_session_id


def former_events(folder: AgentFolder, revision: Revision, skipped: frozenset[str]) -> list[Event]:
    """Return the events of the changed messages as they were before the edit.

    An event that only a hook has reported has no row, and is found by matching these.
    """
    try:
        before = history.transcript_before(folder, revision.edit)
    except HoldoverError as error:
        log.info("%s is followed by its record alone: %s", revision.edit.edit_id, error)
        return []
    changed = revision.record_ids
    calls = {call for record in before.branch if record.id in changed for call in record.calls}
    found = _events(folder, revision, folder.edits, before.header, before.branch, skipped)
    rows = ((event, *(event.row or "").partition(":")) for event in found)
    return [event for event, record_id, _, call in rows if record_id in changed or (call and call in calls)]


def present_events(folder: AgentFolder, revision: Revision, skipped: frozenset[str]) -> Iterator[Event]:
    """Return the events of the conversation as it is now."""
    if database.holds_sessions(folder.database):
        path, now = folder.database, sessions.transcript(sessions.Session(folder, "", revision.session_id, {}, True))
    elif file := store.conversation(folder, revision.session_id, 0).transcript:
        path, now = file, sessions.read_file(file)
    else:
        return iter(())
    return _events(folder, revision, path, now.header, now.branch, skipped)


def _events(
    folder: AgentFolder,
    revision: Revision,
    path: Path,
    header: Record | None,
    branch: Iterable[Record],
    skipped: frozenset[str],
) -> Iterator[Event]:
    key = revision.edit.original_session_id
    if database.holds_sessions(folder.database):
        key = store.first_id(folder.database, database.windows(folder.database), revision.session_id)
    reader = TranscriptReader(path, skipped, json.dumps({"key": key}))
    for record in (header, *branch) if header else branch:
        # What looks like a turning back is only a record that is not on the branch.
        yield from (event for event in reader.read(record.fields) if not isinstance(event.body, Rewind))
    yield from reader.unfinished()
