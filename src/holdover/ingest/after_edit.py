"""Answers the hook after an edit with what `handover/side_by_side.py` finds, each thing once."""

from holdover.app.wiring import Services
from holdover.events import Event
from holdover.handover import frame
from holdover.handover.items import Rank, remark, titled
from holdover.handover.packer import pack
from holdover.handover.side_by_side import SideBySide, changed_paths
from holdover.ingest.delivery import Delivery
from holdover.sessions import warnings
from holdover.sessions.records import Session

_HEADING = "## Also In This Folder"


def warn(services: Services, delivery: Delivery, session: Session, event: Event, room: int) -> str:
    """Return the warnings for an edit, and note them as given. Any other event has none."""
    if not ((paths := changed_paths(event)) and services.policy.enabled and session.workspace):
        return ""
    workspaces = services.journal.workspaces
    moved_at = workspaces.head_moved_at(session.workspace)
    with services.database.read() as connection:
        around = SideBySide(connection, workspaces, session, services.clock())
        found = list(around.shared_files(paths))
        has_moved = moved_at > session.started_at and moved_at > (seen_at := warnings.head_seen_at(connection, session))
        if has_moved:
            found += around.moved_branch(seen_at)
    if not (found or has_moved) or not delivery.is_awaited():
        return ""
    with services.database.write() as connection:
        new = warnings.claim(connection, session, (finding.key for finding in found))
        if has_moved:
            warnings.note_head_seen(connection, session, moved_at)
    section = titled(_HEADING, [remark(finding.text) for finding in found if finding.key in new], Rank.BRIEF)
    budget = frame.budget(min(room, services.settings.context.max_bytes))
    return pack(frame.framed([section]), budget).content.render()
