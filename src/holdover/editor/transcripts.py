"""Builds a transcript's tree of records, and finds its active branch, the conversation, as OpenClaw does."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from holdover.editor.records import SUMMARIES, Record, parse

# A record of any other type hangs in the tree, but is never its leaf.
_LEAVES = {
    *SUMMARIES,
    "message",
    "custom_message",
    "custom",
    "model_change",
    "thinking_level_change",
    "label",
    "reset",
    "session_info",
}


@dataclass(frozen=True, slots=True)
class Transcript:
    """A transcript's records as a tree, with its active branch."""

    header: Record | None
    records: Sequence[Record]
    """All other lines, in the file's order."""
    by_id: dict[str, Record]
    parents: dict[str, str | None]
    """By id, the parent that counts, which is not always the one written."""
    branch: list[Record]

    def ancestors(self, record_id: str | None) -> Iterator[Record]:
        """Yield a record and then its ancestors, up to the root, a gap or a loop."""
        seen = set()
        while record_id in self.by_id and record_id not in seen:
            seen.add(record_id)
            yield self.by_id[record_id]
            record_id = self.parents[record_id]

    def lines(self) -> list[bytes]:
        return [record.line for record in ([self.header, *self.records] if self.header else self.records)]

    @property
    def gap(self) -> str | None:
        """The id of the missing parent of the branch's first record, or None if the branch starts at a root."""
        return self.parents[self.branch[0].id] if self.branch else None

    @property
    def messages(self) -> list[Record]:
        return [record for record in self.branch if record.role]


def read(lines: Iterable[bytes]) -> Transcript:
    """Parse a transcript from its lines."""
    records = [parse(line) for line in lines]
    first = next((n for n, record in enumerate(records) if record.type), None)
    header = records.pop(first) if first is not None and records[first].type == "session" else None
    return grow(header, records)


def grow(header: Record | None, records: Sequence[Record]) -> Transcript:
    """Build a transcript from records in the file's order, working out their parents and the active branch."""
    tree = Transcript(header, records, {}, {}, [])
    by_id, parents = tree.by_id, tree.parents
    leaf: str | None = None
    last: str | None = None
    is_chain = True  # Most transcripts never branch, which spares a large one half of the work.
    for record in records:
        if is_chain and record.parent == leaf and record.type in _LEAVES and record.id and not record.is_aside:
            by_id[record.id], parents[record.id] = record, leaf
            leaf = last = record.id
            continue
        is_chain = False
        if not record.id or not record.type or record.type == "session":
            continue
        parent = record.parent
        appended: str | None = record.id
        if record.type == "leaf":
            fields = record.fields
            target = fields.get("targetId", "")
            if target is None or (isinstance(target, str) and target in by_id):
                parent = leaf = _past_leaf_records(tree, target)
                appended = fields.get("appendParentId", target)
        elif record.type in _LEAVES:
            # What is appended after a record that is no leaf continues from the leaf.
            continues = parent == "" or (parent == last and not record.is_aside)
            parent = leaf if continues else _past_leaf_records(tree, parent)
            leaf = leaf if record.is_aside else record.id
        by_id[record.id], parents[record.id], last = record, parent or None, appended
    if is_chain and len(by_id) == len(records):
        tree.branch.extend(records)
    else:
        tree.branch.extend(record for record in tree.ancestors(leaf) if record.type != "leaf")
        tree.branch.reverse()
    return tree


def _past_leaf_records(tree: Transcript, record_id: str | None) -> str | None:
    is_leaf_record = record_id in tree.by_id and tree.by_id[record_id].type == "leaf"
    return tree.parents[record_id] if record_id and is_leaf_record else record_id


def context_start(branch: Sequence[Record]) -> int:
    """Return the place of the first record that the model is still sent, after a compaction or a reset."""
    for place in reversed(range(len(branch))):
        if branch[place].type in ("compaction", "reset"):
            kept = branch[place].fields.get("firstKeptEntryId")
            return next((n for n in range(place) if branch[n].id == kept), place)
    return 0


@dataclass(frozen=True, slots=True)
class Pairing:
    """Tool calls and their results, by their places in a branch."""

    callers: dict[int, int]
    """For each result, the message that called for it."""
    unanswered: list[tuple[int, str]]
    uncalled: list[int]


def pair(branch: Sequence[Record]) -> Pairing:
    """Match a branch's tool calls with their results, and note those of either that have no partner."""
    pairing, waiting = Pairing({}, [], []), dict[str, int]()
    for place, record in enumerate(branch):
        for call in record.calls:
            # Some providers number their calls anew in every turn.
            if call in waiting:
                pairing.unanswered.append((waiting[call], call))
            waiting[call] = place
        if record.role == "toolResult":
            if record.answers and record.answers in waiting:
                pairing.callers[place] = waiting.pop(record.answers)
            else:
                pairing.uncalled.append(place)
    pairing.unanswered.extend((place, call) for call, place in waiting.items())
    return pairing
