"""Lays out a hand-over's items for the Context page, and compares them with a compaction's summary."""

import posixpath
from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from sqlalchemy import Connection, func, select

from holdover.store.schema import sources
from holdover.text.packed import Kind, PackedItem, PackedSection
from holdover.text.words import terms

# The kinds of item that a summary could have kept, each with its caption.
_COMPARED: dict[Kind, str] = {
    "prompt": "Requests",
    "instruction": "Instructions",
    "reply": "Replies",
    "note": "Notes",
    "plan": "Plan",
    "failure": "Failures",
    "file": "Files",
    "command": "Commands",
}
_SAME_WORDS = 0.7


@dataclass(frozen=True, slots=True)
class Line:
    """A line of the text."""

    pieces: list[tuple[str, PackedItem | None]]
    """Each with the item that it is a part of. Headings, labels and separators have none."""
    origin: str
    """The event that its first quotation came from, or else that quotation's own record."""

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.pieces)


@dataclass(frozen=True, slots=True)
class Sheet:
    """A hand-over as the page shows it."""

    sections: list[tuple[str, list[Line]]]
    """Each with its name, which is empty for the frame."""
    shares: list[tuple[str, int]]
    """How much of the budget each section took."""
    size: int
    budget: int
    unit: str


@dataclass(frozen=True, slots=True)
class Comparison:
    """What a hand-over quotes, by caption, according to whether the harness's summary has it too."""

    dropped: dict[str, list[PackedItem]]
    in_both: dict[str, list[PackedItem]]


def lay_out(
    connection: Connection, content: PackedSection, budget: int, size: int | None = None, *, in_chars: bool = False
) -> Sheet | None:
    """Lay a hand-over out, unless it has no items. `size` is what it measured when it was delivered."""
    if not content.parts:
        return None
    origins = _origins(connection, content)

    def line(pieces: list[tuple[str, PackedItem | None]]) -> Line:
        source = next((item.sources[0] for _, item in pieces if item and item.sources), "")
        return Line(pieces, origins.get(source, source))

    sections = [
        (name, [line(pieces) for _, pieces in lines]) for name, lines in groupby(content.lines(), lambda each: each[0])
    ]
    sizes = Counter[str]()
    for name, text, _ in content.pieces():
        sizes[name] += len(text) if in_chars else len(text.encode())
    size = sizes.total() if size is None else size
    shares = [(name, share) for name, share in sizes.items() if name]
    if (rest := size - sum(share for _, share in shares)) > 0:
        shares.append(("", rest))
    return Sheet(sections, shares, size, budget, "characters" if in_chars else "bytes")


def compare(content: PackedSection, summary: str) -> Comparison:
    """Find what the summary has: a file by its name, a command letter for letter, a sentence by most of its words."""
    summary, found = " ".join(summary.split()), Comparison({}, {})
    its_terms = terms(summary)
    for item in content.items():
        if item.kind in _COMPARED:
            side = found.in_both if _is_in(item, summary, its_terms) else found.dropped
            side.setdefault(_COMPARED[item.kind], []).append(item)
    return found


def _is_in(item: PackedItem, summary: str, its_terms: set[str]) -> bool:
    if item.kind == "file":
        return posixpath.basename(item.key) in summary
    if item.kind in ("command", "failure"):
        return " ".join(item.key.split()) in summary
    wanted = terms(item.text)
    return len(wanted & its_terms) >= _SAME_WORDS * len(wanted)


def _origins(connection: Connection, content: PackedSection) -> dict[str, str]:
    """Find, for each memory that is cited, the last event that it was derived from."""
    cited = (alias for item in content.items() for alias in item.sources)
    ids = [int(number) for alias in cited if (number := alias.removeprefix("m")).isdecimal()]
    lasts = select(sources.c.memory_id, func.max(sources.c.event_id)).where(sources.c.memory_id.in_(ids))
    return {f"m{memory}": f"e{event}" for memory, event in connection.execute(lasts.group_by(sources.c.memory_id))}
