"""The events of a conversation before and after the session editor changed it."""

import json
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from holdover.editor import database, history, revisions, sessions
from holdover.editor.folders import AgentFolder, agent_folders
from holdover.editor.records import Record
from holdover.editor.revisions import Revision
from holdover.errors import HoldoverError
from holdover.events import Event, Rewind, from_iso
from holdover.harnesses.openclaw import store
from holdover.harnesses.openclaw.transcript import TranscriptReader

log = logging.getLogger(__name__)


def in_state_folder(state: Path) -> list["EditedConversation"]:
    """Return the edits of all agents' conversations."""
    return [EditedConversation(folder, each) for folder in agent_folders(state) for each in revisions.of_agent(folder)]


def state_folder_of(transcript: Path) -> Path | None:
    folder = store.folder_of(transcript)
    return folder.state if folder else None


@dataclass(frozen=True, slots=True)
class EditedConversation:
    """One edit by the session editor, as the `ConversationEdit` that the journal follows."""

    folder: AgentFolder
    revision: Revision

    @property
    def id(self) -> str:
        return self.revision.edit.edit_id

    @property
    def holds(self) -> bool:
        return self.revision.holds

    @property
    def row_ids(self) -> set[str]:
        return self.revision.record_ids

    def session_key(self) -> str:
        edit = self.revision.edit
        if database.holds_sessions(self.folder.database):
            return store.conversation(self.folder, self.revision.session_id, from_iso(edit.created_at)).key
        return edit.original_session_id

    def former_events(self, skipped: frozenset[str]) -> list[Event]:
        """Return the events of the changed messages. What only a hook reported has no row, and is found by these."""
        try:
            before = history.transcript_before(self.folder, self.revision.edit)
        except HoldoverError as error:
            log.info("%s is followed by its record alone: %s", self.id, error)
            return []
        changed = self.row_ids
        calls = {call for record in before.branch if record.id in changed for call in record.calls}
        found = _events(self.folder, self.revision, self.folder.edits, before.header, before.branch, skipped)
        rows = ((event, *(event.row or "").partition(":")) for event in found)
        return [event for event, record_id, _, call in rows if record_id in changed or (call and call in calls)]

    def present_events(self, skipped: frozenset[str]) -> Iterator[Event]:
        folder, session_id = self.folder, self.revision.session_id
        if database.holds_sessions(folder.database):
            path, now = folder.database, sessions.transcript(sessions.Session(folder, "", session_id, {}, True))
        elif file := store.conversation(folder, session_id, 0).transcript:
            path, now = file, sessions.read_file(file)
        else:
            return iter(())
        return _events(folder, self.revision, path, now.header, now.branch, skipped)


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
