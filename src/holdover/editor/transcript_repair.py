"""Finds and mends what makes OpenClaw lose a transcript's history, or a provider refuse it. It does no I/O."""

import json
from collections.abc import Iterator

from holdover.editor import records
from holdover.editor.errors import DamagedError
from holdover.editor.records import Fields, Record
from holdover.editor.relink import TANGLED, Stamp, relink
from holdover.editor.surgery import Fork, without_calls
from holdover.editor.transcripts import Transcript, grow, pair

_INTERRUPTED = "The tool call was interrupted. Whether it ran is not known."
_PASSES = 4


def mend(old: Transcript, stamp: Stamp) -> Fork:
    """Return a fork with every fault mended. Its `repairs` are empty if nothing was wrong."""
    mended, made = old, list[str]()
    # Where ids repeat, mending one fault can uncover another.
    for _ in range(_PASSES):
        found: list[str] = []
        whole, branch = _diagnose(mended, stamp, found)
        if not found:
            return Fork(mended, repairs=made)
        mended, made = relink(whole, branch, stamp), made + found
    raise DamagedError(TANGLED)


def faults(transcript: Transcript, stamp: Stamp) -> list[str]:
    """Describe each fault in the transcript, and what a repair would do about it."""
    found: list[str] = []
    _diagnose(transcript, stamp, found)
    return found


def _diagnose(old: Transcript, stamp: Stamp, found: list[str]) -> tuple[Transcript, list[Record]]:
    """Return the mended tree and the branch that it should have, and add a sentence to `found` for each fault."""
    whole = _without_gaps(_well_formed(old, stamp, found), found)
    branch = list(filter(None, (_sound(record, found) for record in _with_kept_starts(whole, found))))
    branch = _paired(whole, branch, stamp, found)
    if whole.branch and whole.branch[-1].role == "user":
        found.append(f"{whole.branch[-1].id}: an unanswered user message, which the next turn drops. Keep it.")
    return whole, branch


def _well_formed(old: Transcript, stamp: Stamp, found: list[str]) -> Transcript:
    """Add a missing header, and drop the lines that are no records."""
    header = old.header
    if header is None:
        found.append("The header is missing, so OpenClaw would empty the file. Add one.")
        header = stamp.header()
    for number, record in enumerate(old.records, 2 if old.header else 1):
        if record.is_junk:
            found.append(f"Line {number} is cut off or is no record. Drop it.")
    return grow(header, [record for record in old.records if not record.is_junk])


def _without_gaps(tree: Transcript, found: list[str]) -> Transcript:
    """Link a branch whose first record has lost its parent to what came before it."""
    while tree.gap:
        first, on_branch = tree.branch[0], {record.id for record in tree.ancestors(tree.branch[-1].id)}
        place = tree.records.index(first)
        earlier = grow(None, [record for record in tree.records[:place] if record.id not in on_branch]).branch
        # An earlier record that descends from the branch would close a loop.
        is_safe = earlier and on_branch.isdisjoint(record.id for record in tree.ancestors(earlier[-1].id))
        parent = earlier[-1].id if is_safe else None
        remedy = f"so the model gets nothing before it. Link it to {parent}." if parent else "so start with it."
        found.append(f"{first.id}: its parent {tree.gap} is missing, {remedy}")
        tree = grow(tree.header, [*tree.records[:place], first.changed(parentId=parent), *tree.records[place + 1 :]])
        if tree.gap and tree.branch[0].id == first.id:
            break
    return tree


def _with_kept_starts(tree: Transcript, found: list[str]) -> Iterator[Record]:
    """Yield the branch, with each compaction keeping from a record that exists."""
    seen: set[str] = set()
    start = ""
    for record in tree.branch:
        seen.add(record.id)
        start = start or record.id
        if record.type == "compaction":
            if records.string(record.fields.get("firstKeptEntryId")) not in seen:
                found.append(f"{record.id}: the first message that the compaction kept is missing. Keep from {start}.")
                record = record.changed(firstKeptEntryId=start)
            start = record.fields["firstKeptEntryId"]
        yield record


def _sound(record: Record, found: list[str]) -> Record | None:
    """Return the message in a form that providers accept, or None if it must be removed."""
    if record.type == "message" and not record.role:
        found.append(f"{record.id}: a message without a role. Remove it.")
        return None
    if record.role != "assistant":
        return record
    message = record.message
    blocks = records.blocks(message)
    if all(records.is_text(block) and not records.string(block.get("text")).strip() for block in blocks):
        found.append(f"{record.id}: an assistant message without content. Remove it.")
        return None
    if records.has_failed(message) and record.calls:
        found.append(f"{record.id}: a tool call of a reply that was cut short. Remove the call.")
        return without_calls(record, record.calls)
    if "" in record.calls:
        found.append(f"{record.id}: a tool call without an id. Remove the call.")
        left = without_calls(record, [""])
        return _sound(left, found) if left else None
    changes = Fields()
    if isinstance(message["content"], str):
        found.append(f"{record.id}: an assistant's text as a string, which OpenClaw does not send. Make it a block.")
        changes["content"] = blocks
    if any(map(_is_unfinished, blocks)):
        found.append(f"{record.id}: a tool call with unfinished JSON in partialJson. Remove that field.")
        changes["content"] = [_finished(block) if _is_unfinished(block) else block for block in blocks]
    if message.get("stopReason") == "toolUse" and not record.calls:
        found.append(f"{record.id}: it stops for a tool but calls none. Make it a plain reply.")
        changes["stopReason"] = "stop"
    return record.with_message(**changes) if changes else record


def _is_unfinished(block: Fields) -> bool:
    if not (records.is_call(block) and (partial := records.string(block.get("partialJson")))):
        return False
    try:
        json.loads(partial)
    except (ValueError, RecursionError):
        return True
    return False


def _finished(block: Fields) -> Fields:
    return {name: value for name, value in block.items() if name != "partialJson"} | {
        "arguments": block.get("arguments") or {}
    }


def _paired(tree: Transcript, branch: list[Record], stamp: Stamp, found: list[str]) -> list[Record]:
    """Drop tool results that have no call, and add a result for each call that has none."""
    pairing = pair(branch)
    places = [[record] for record in branch]
    for place in pairing.uncalled:
        found.append(f"{branch[place].id}: a tool result without a call. Remove it.")
        places[place] = []
    for number, (place, call) in enumerate(pairing.unanswered):
        found.append(f"{branch[place].id}: the tool call {call} has no result. Add one that says it was interrupted.")
        name = next(block.get("name") for block in records.blocks(branch[place].message) if block.get("id") == call)
        result = {"toolCallId": call, "toolName": records.string(name), "content": [records.text_block(_INTERRUPTED)]}
        places[place].append(stamp.message(tree, number, role="toolResult", **result, isError=True))
    return [record for each in places for record in each]
