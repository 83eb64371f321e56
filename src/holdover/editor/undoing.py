"""Takes one edit back out of a transcript that has gone on since, as a pure function."""

from collections.abc import Sequence

from holdover.editor.changes import Change, shown
from holdover.editor.records import Record
from holdover.editor.relinking import Stamp, relink
from holdover.editor.surgery import Fork, keeping_from
from holdover.editor.transcripts import Transcript
from holdover.errors import ConflictError


def revert(current: Transcript, before: Transcript, changes: Sequence[Change], stamp: Stamp) -> Fork:
    """Take one edit back out of a transcript that has gone on since.

    `before` is the transcript that the edit was made to. Later turns and edits stay.
    """
    present = {record.id: record for record in current.branch}
    for change in changes:
        record = present.get(change.record_id)
        if (record and shown(record)) != change.after or (record is None and change.record_id in current.by_id):
            raise ConflictError(f"message {change.record_id} has changed since that edit. Undo the later one first.")
    inserted = {change.record_id for change in changes if change.before is None}
    deleted = {change.record_id for change in changes if change.after is None}
    edited = {change.record_id for change in changes} - inserted - deleted
    # Each deleted message goes back after the nearest of its predecessors that is still there.
    followers: dict[str | None, list[Record]] = {}
    anchor = None
    for record in before.branch:
        if record.id in deleted:
            followers.setdefault(anchor, []).append(record)
        elif record.id in present:
            anchor = record.id
    branch = list(followers.get(None, ()))
    for record in current.branch:
        if record.id not in inserted:
            branch += [before.by_id[record.id] if record.id in edited else record, *followers.get(record.id, ())]
    for record in before.branch:
        if record.type == "compaction" and record.id in present:
            kept, kept_now = (each.fields.get("firstKeptEntryId") for each in (record, present[record.id]))
            if isinstance(kept, str) and kept in deleted:
                branch = keeping_from(branch, str(kept_now), kept)
    return Fork(relink(current, branch, stamp))
