"""Inserts, edits and deletes messages, and reverts such an edit, as pure functions of a transcript."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from holdover.editor import records
from holdover.editor.changes import Change, shown
from holdover.editor.records import SUMMARIES, Fields, Record
from holdover.editor.relink import Stamp, is_end_mark, relink
from holdover.editor.transcripts import Transcript, pair
from holdover.errors import ConflictError, HoldoverError, NotFoundError

Role = Literal["user", "assistant"]
Position = Literal["start", "end", "before", "after"]
Cascade = Literal["dependent", "none"]

_COSTS = ("input", "output", "cacheRead", "cacheWrite")
_NO_USAGE = dict.fromkeys((*_COSTS, "totalTokens"), 0) | {"cost": dict.fromkeys((*_COSTS, "total"), 0)}


@dataclass(frozen=True, slots=True)
class Fork:
    """An edited transcript, with what its author should be told about it."""

    transcript: Transcript
    target: str | None = None
    """The id of the record that was inserted, edited or deleted."""
    warnings: Sequence[str] = ()
    repairs: Sequence[str] = ()


def insert(old: Transcript, role: Role, text: str, position: Position, anchor: str | None, stamp: Stamp) -> Fork:
    """Insert a message. It is moved if it would come between a tool call and its result."""
    _require_text(text)
    branch = list(old.branch)
    asked = _place_asked(branch, position, anchor)
    place = _outside_tool_calls(branch, asked, -1 if position == "before" else 1)
    # OpenClaw loses the text of an inserted message whose content is a string.
    message: Fields = {"role": role, "content": [records.text_block(text)]}
    if role == "assistant":
        message |= _model_of(branch) | {"usage": _NO_USAGE, "stopReason": "stop"}
    new = stamp.message(old, 0, **message)
    if place < len(branch):
        branch = keeping_from(branch, branch[place].id, new.id)
    branch.insert(place, new)
    side = "before the tool call" if place < asked else "after the tool result"
    moved = [f"A tool call and its result must stay together, so the message went {side}."] if place != asked else []
    return Fork(relink(old, branch, stamp), new.id, moved)


def _place_asked(branch: Sequence[Record], position: Position, anchor: str | None) -> int:
    if position in ("before", "after"):
        if not anchor:
            raise HoldoverError(f"anchor_record_id: the position {position!r} needs one")
        try:
            return place_of(branch, anchor) + (1 if position == "after" else 0)
        except NotFoundError as error:
            raise HoldoverError(f"anchor_record_id: {error}") from None
    end = len(branch) - 1 if branch and is_end_mark(branch[-1]) else len(branch)
    return next((n for n, record in enumerate(branch) if record.role), end) if position == "start" else end


def _outside_tool_calls(branch: Sequence[Record], place: int, step: int) -> int:
    """Step from `place` until it no longer parts a tool call from its result."""
    inside = {n for result, caller in pair(branch).callers.items() for n in range(caller + 1, result + 1)}
    while place in inside:
        place += step
    return place


def _model_of(branch: Sequence[Record]) -> Fields:
    """Return the fields that name the session's own model. OpenClaw sends no reply that seems the gateway's."""
    for record in reversed(branch):
        if record.role == "assistant" and (message := record.message).get("provider") not in (None, "openclaw"):
            return {name: message[name] for name in ("api", "provider", "model") if name in message}
    chosen = next((record.fields for record in reversed(branch) if record.type == "model_change"), None)
    return {"provider": chosen.get("provider"), "model": chosen.get("modelId")} if chosen else {}


def keeping_from(branch: Sequence[Record], former: str, first: str) -> list[Record]:
    """Return the branch with each compaction that kept the records from `former` keeping them from `first`."""
    return [
        record.changed(firstKeptEntryId=first)
        if record.type == "compaction" and record.fields.get("firstKeptEntryId") == former
        else record
        for record in branch
    ]


def edit(old: Transcript, record_id: str, text: str, stamp: Stamp) -> Fork:
    """Replace the text of a message or of a summary, which is all that the model gets of the messages before it."""
    _require_text(text)
    branch = list(old.branch)
    place = place_of(branch, record_id, SUMMARIES)
    record = branch[place]
    branch[place] = _with_text(record, text) if record.role else record.changed(summary=text)
    return Fork(relink(old, branch, stamp), record_id)


def _with_text(record: Record, text: str) -> Record:
    message = record.message
    if record.role == "user" and isinstance(message.get("content"), str):
        return record.with_message(content=text)
    blocks = records.blocks(message)
    if (first := next(filter(records.is_text, blocks), None)) is None:
        raise HoldoverError(f"message {record.id} has no text to edit. Delete it, or insert a message beside it.")
    kept = (block for block in blocks if block is first or not records.is_text(block))
    return record.with_message(content=[block | {"text": text} if block is first else block for block in kept])


def delete(old: Transcript, record_id: str, cascade: Cascade, stamp: Stamp) -> Fork:
    """Delete a message and, if `cascade` is "dependent", its `dependents`."""
    place = place_of(old.branch, record_id)
    deleted = dependents(old.branch, place) if cascade == "dependent" else {place}
    branch: list[Record | None] = [None if n in deleted else record for n, record in enumerate(old.branch)]
    warnings = []
    if cascade == "dependent":
        for result, caller in pair(old.branch).callers.items():
            if result in deleted and (calling := branch[caller]):
                branch[caller] = without_calls(calling, [old.branch[result].answers])
                warnings.append(f"The tool call in {calling.id} was taken out with its result {old.branch[result].id}.")
    return Fork(relink(old, list(filter(None, branch)), stamp), record_id, warnings)


def dependents(branch: Sequence[Record], place: int) -> set[int]:
    """Return the places of a message, of those after it up to the user's next, and of their tool results."""
    end = next((n for n in range(place + 1, len(branch)) if branch[n].role == "user"), len(branch))
    deleted = {n for n in range(place, end) if branch[n].role}
    return deleted | {result for result, caller in pair(branch).callers.items() if caller in deleted}


def without_calls(record: Record, calls: Collection[str]) -> Record | None:
    """Return the message without these tool calls, or None if nothing that the model would be sent is left."""
    message = record.message
    left = [b for b in records.blocks(message) if not (records.is_call(b) and records.string(b.get("id")) in calls)]
    if all(block.get("type") in ("thinking", "redacted_thinking") for block in left):
        return None
    stops = message.get("stopReason") == "toolUse" and not any(map(records.is_call, left))
    return record.with_message(content=left, **({"stopReason": "stop"} if stops else {}))


def place_of(branch: Sequence[Record], record_id: str, also: Collection[str] = ()) -> int:
    """Return the index in the branch of a message, or of a record whose type is in `also`."""
    for place, record in enumerate(branch):
        if record.id == record_id and (record.role or record.type in also):
            return place
    raise NotFoundError(f"there is no message {record_id[:80]!r} in the session")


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


def _require_text(text: str) -> None:
    if not text.strip():
        raise HoldoverError("content: it is empty, and providers refuse an empty message")
