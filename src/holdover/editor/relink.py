"""Makes a given list of records the active branch, changing as few lines as it can."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from holdover.editor.errors import DamagedError
from holdover.editor.records import Fields, Record, iso, make
from holdover.editor.transcripts import Transcript, grow
from holdover.errors import HoldoverError

TANGLED = "the transcript's records are linked in a way that cannot be edited safely"
_END = "holdover.end"
_REFERENCES = {
    "leaf": ("targetId", "appendParentId"),
    "label": ("targetId",),
    "branch_summary": ("fromId",),
    "compaction": ("firstKeptEntryId",),
    "reset": ("firstKeptEntryId",),
}


@dataclass(frozen=True, slots=True)
class Stamp:
    """The time and the random seed from which one edit's new records are made."""

    at: datetime
    seed: int

    @classmethod
    def now(cls) -> "Stamp":
        return cls(datetime.now(UTC), secrets.randbits(32))

    def header(self) -> Record:
        """Return a new header, whose id the commit fills in."""
        return make({"type": "session", "version": 3, "id": "", "timestamp": iso(self.at)})

    def record(self, taken: Transcript, number: int, kind: str, **fields: object) -> Record:
        """Return a new record with an id that `taken` does not use. `number` tells the records of one edit apart."""
        record_id = f"{(self.seed + number) % 16**8:08x}"
        while record_id in taken.by_id:
            record_id += "0"
        return make({"type": kind, "id": record_id, "parentId": None, "timestamp": iso(self.at), **fields})

    def message(self, taken: Transcript, number: int, **message: object) -> Record:
        """Return a new message, marked as synthetic."""
        sent = message | {"timestamp": int(self.at.timestamp() * 1000)}
        return self.record(taken, number, "message", message=sent, synthetic=True)


def is_end_mark(record: Record) -> bool:
    """True for the record that `relink` appends to keep OpenClaw on the intended branch."""
    return record.type == "custom" and record.fields.get("customType") == _END


def relink(old: Transcript, branch: Sequence[Record], stamp: Stamp) -> Transcript:
    """Return the transcript with `branch` as its active branch.

    A record of `branch` takes the place of the one with its id. Other branches stay, and hang on what is left.
    """
    wanted = list(branch)
    mark = wanted.pop() if wanted and is_end_mark(wanted[-1]) else None
    # OpenClaw takes a user message at the very end for one that it failed to answer, and drops it. It is kept if any
    # record follows. Such a record also keeps an abandoned branch from ending the file, and so becoming the active one.
    new = None if wanted and wanted[-1].role == "user" else _relinked(old, wanted)
    if new is None:
        new = _relinked(old, [*wanted, mark or stamp.record(old, -1, "custom", customType=_END, data={})])
    if new is None:
        raise DamagedError(TANGLED)
    if new.messages and not any(record.role == "assistant" for record in new.records):
        raise HoldoverError(
            "that would leave no assistant message, and OpenClaw empties such a transcript."
            " Insert an assistant message first, or start afresh with /new in the chat."
        )
    return new


def _relinked(old: Transcript, branch: Sequence[Record]) -> Transcript | None:
    """Link the branch into the transcript. Return None if OpenClaw would find another branch in the result."""
    removed = {record.id for record in old.branch} - {record.id for record in branch}
    # By the record that they replace: itself as it is now, after the new records that lead up to it.
    placed: dict[Record, list[Record]] = {}
    waiting: list[Record] = []
    parent = old.gap
    for record in branch:
        original = old.by_id.get(record.id)
        is_linked = record.parent == parent or (
            record is original and old.parents[record.id] == parent and record.parent not in removed
        )
        if waiting or record is not original or not is_linked:
            waiting.append(record if is_linked else record.changed(parentId=parent))
            if original:
                placed[original], waiting = waiting, []
        parent = record.id
    records = [new for record in old.records if record.id not in removed for new in placed.get(record, (record,))]
    records += waiting
    if removed:
        records = [
            _referring_past(removed, old, each) if each.parent in removed or each.type in _REFERENCES else each
            for each in records
        ]
    new = grow(old.header, records)
    return new if [record.id for record in new.branch] == [record.id for record in branch] else None


def _referring_past(removed: set[str], old: Transcript, record: Record) -> Record:
    """Return the record with its references to removed records pointed at the nearest that are left."""
    fields, changes = record.fields, Fields()
    for name in ("parentId", *_REFERENCES.get(record.type, ())):
        if not isinstance(gone := fields.get(name), str) or gone not in removed:
            continue
        if name == "firstKeptEntryId":
            changes[name] = _next_left(removed, old, gone, record)
        else:
            left = next((each.id for each in old.ancestors(gone) if each.id not in removed), None)
            # Only a link may be null: OpenClaw skips a label or a summary that refers to nothing.
            changes[name] = left or (None if name == "parentId" or record.type == "leaf" else record.id)
    return record.changed(**changes) if changes else record


def _next_left(removed: set[str], old: Transcript, gone: str, compaction: Record) -> str:
    """Return the id of the first record that is left between the removed one and the compaction."""
    first = compaction.id
    for record in old.ancestors(compaction.id):
        if record.id == gone:
            break
        if record.id not in removed:
            first = record.id
    return first
