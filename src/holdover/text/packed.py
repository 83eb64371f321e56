"""A hand-over as it was packed: sections of items, each with the ids of its sources. Its text is rendered from this.

The log stores this form, and the viewer, the scores and forgetting read it. Nothing reads the text back.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

Kind = Literal[
    "prompt", "reply", "note", "plan", "call", "failure", "command", "file", "instruction",
    "record", "pin", "message", "remark", "untraced", "unrecorded",
]  # fmt: skip
"""What an item quotes. The first nine come from events, and the next three from records that have an id of their own.

A `remark` is Holdover's own words. What is `untraced` quotes something without knowing its id, so it goes whenever
anything is forgotten. What is `unrecorded` was read from the work tree just now; it may be private, so the log does not
keep its text.
"""


@dataclass(frozen=True, slots=True)
class PackedItem:
    """An item in the form for which there was room."""

    text: str
    kind: Kind = "remark"
    sources: tuple[str, ...] = ()
    """The short ids of what it quotes, the main one first."""
    label: str = ""
    """Holdover's own words before the text, such as `Latest request: `."""
    key: str = ""
    """The path or the command that it names, where the text adds to that or shortens it."""

    def for_the_log(self) -> "PackedItem":
        """Return it without its text, if that must not be kept."""
        return replace(self, text="(not kept)") if self.kind == "unrecorded" else self


@dataclass(frozen=True, slots=True)
class PackedSection:
    """Items and further sections under a heading. Without any, it has no text."""

    parts: "tuple[PackedItem | PackedSection, ...]" = ()
    name: str = ""
    """Empty for one that only lays out a part of another."""
    heading: str = ""
    separator: str = "\n"
    closing: str = ""

    def render(self) -> str:
        """Return the text."""
        return "".join(text for _, text, _ in self.pieces())

    def pieces(self, outer: str = "") -> Iterator[tuple[str, str, PackedItem | None]]:
        """Yield the text piece by piece, each after the name of its section, and with its item if it is one."""
        if not self.parts:
            return
        name = self.name or outer
        for number, part in enumerate(self.parts):
            yield name, self.separator if number else self.heading, None
            if isinstance(part, PackedSection):
                yield from part.pieces(name)
            else:
                yield name, part.label, None
                yield name, part.text, part
        yield name, self.closing, None

    def items(self, section: str | None = None) -> list[PackedItem]:
        """List its items in order, or only those of the named section."""
        return [item for name, _, item in self.pieces() if item and section in (None, name)]

    def without(self, goes: "Callable[[Part], bool]") -> "PackedSection":
        """Return it without the chosen parts, and without the sections that this leaves empty."""
        kept = (part for part in self.parts if not goes(part))
        pruned = (part.without(goes) if isinstance(part, PackedSection) else part for part in kept)
        return replace(self, parts=tuple(part for part in pruned if isinstance(part, PackedItem) or part.parts))

    def for_the_log(self) -> "PackedSection":
        """Return it without the text of the items that must not be kept."""
        return replace(self, parts=tuple(part.for_the_log() for part in self.parts))

    def lines(self) -> list[tuple[str, list[tuple[str, PackedItem | None]]]]:
        """Return each line of the text as the name of its section and its pieces."""
        lines: list[tuple[str, list[tuple[str, PackedItem | None]]]] = [("", [])]
        for name, text, item in self.pieces():
            for number, piece in enumerate(text.split("\n")):
                if number:
                    lines.append((name, []))
                if piece:
                    lines[-1] = name, [*lines[-1][1], (piece, item)]
        return lines if self.parts else []


Part = PackedItem | PackedSection
