"""Reports the current state of an agent's edits, for whoever keeps a copy of its conversations."""

import logging
from dataclasses import dataclass, field

from holdover.editor import history, sessions
from holdover.editor.errors import DamagedError
from holdover.editor.folders import AgentFolder
from holdover.editor.history import Edit

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Revision:
    """An edit, and whether it still holds."""

    edit: Edit
    holds: bool
    """False once OpenClaw has written the old session id back."""
    session_id: str
    """The session id that the conversation has after all its edits."""

    @property
    def record_ids(self) -> set[str]:
        return {change.record_id for change in self.edit.changes}


def of_agent(folder: AgentFolder) -> list[Revision]:
    """List the revisions of each of an agent's sessions, the oldest first."""
    if not (edited := history.of_agent(folder)):
        return []
    try:
        active = {session.ref: session.id for session in sessions.of_agent(folder)}
    except DamagedError as error:
        log.warning("takes every edit to hold: %s", error)
        active = {}
    found = []
    for made in edited:
        statuses = history.statuses(made, active.get(made[0].session_ref, ""), "")
        held = [edit for edit in made if statuses[edit.edit_id] != "reverted"]
        latest = {edit.original_session_id: edit.previous_session_id for edit in reversed(made)}
        latest |= {edit.original_session_id: edit.new_session_id for edit in held}
        found += [Revision(e, statuses[e.edit_id] != "reverted", latest[e.original_session_id]) for e in made]
    return found


@dataclass(frozen=True, slots=True)
class Outdated:
    """What OpenClaw still stores, but edits have replaced."""

    session_ids: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    """The ids of records."""
    deleted: set[str] = field(default_factory=set)


def outdated(folder: AgentFolder) -> Outdated:
    """Collect the sessions and records that the agent's edits have replaced or deleted."""
    found = Outdated()
    for revision in of_agent(folder):
        if revision.holds:
            found.session_ids.add(revision.edit.previous_session_id)
            found.changed.update(revision.record_ids)
            found.deleted.difference_update(revision.record_ids)
            found.deleted.update(revision.edit.deleted_record_ids)
    return found
