"""Takes a text that an agent was handed apart: into sections, lines, and the pieces that each quote one event. Pure."""

import json
import logging
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from holdover.handover.log import ALIAS
from holdover.text import quoting
from holdover.text.words import terms

log = logging.getLogger(__name__)

# By how a line of the brief or of the instructions begins: what it quotes, and the pattern of each quotation in it.
_REST, _COMMANDS = r"(?<=: ).+", r"(?<=`)[^`]+(?=`(?:$|,| \(| →))"
_QUOTES = (
    (r"Latest request|Added while the agent worked|Session goal", "prompt", _REST),
    (r"Before that", "prompt", r"(?:(?<=^Before that: )|(?<= → )).+?(?= → |$)"),
    (r'- "', "prompt", r'(?<=^- ").+?(?="(?: \((?:answering|rejecting): .*)?$)'),
    (r"Agent's last reply|It followed the agent's words", "reply", _REST),
    (r"(?:Earlier checkpoint|Checkpoint) note", "note", _REST),
    (r"Approved plan|Open plan", "plan", _REST),
    (r"Last tool call", "call", _REST),
    (r"Tried and failed: editing ", "file", r"(?<=^Tried and failed: editing ).+?(?= →)"),
    (r"Failing|Failed \d|Tried and failed", "failure", _COMMANDS),
    (r"Commands that worked", "command", _COMMANDS),
    (r"Files changed|Files read|Files that have changed", "file", None),
)
_QUOTE_PATTERNS = {pattern: re.compile(pattern, re.DOTALL) for _, _, pattern in _QUOTES if pattern}
_FILES = re.compile(r"(?s)(?:(?<=: )|(?<=, ))(?!and \d+ more$).+?(?=(?: \(gone\))?(?:, |$))")
_SAME_WORDS = 0.7


@dataclass(slots=True)
class Piece:
    text: str
    quotes: str = ""
    """`record` for a short id, a kind of event, or empty for Holdover's own words."""
    source: str = ""
    """The short id of what it came from, once that is known."""

    def is_in(self, summary: str, its_terms: set[str]) -> bool:
        """A file by its name, a command letter for letter, and a sentence by most of its words."""
        if self.quotes == "file":
            return posixpath.basename(self.text) in summary
        if self.quotes in ("command", "failure"):
            return all(" ".join(part.split()) in summary for part in self.text.split(" … "))
        wanted = terms(self.text)
        return len(wanted & its_terms) >= _SAME_WORDS * len(wanted)


@dataclass(slots=True)
class Line:
    pieces: list[Piece]

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @property
    def label(self) -> str:
        return "Instruction" if self.text.startswith('- "') else re.split(r"[:,(]", self.text)[0].strip()

    @property
    def origin(self) -> str:
        return next((piece.source for piece in self.pieces if piece.source), "")


@dataclass(slots=True)
class Section:
    title: str
    """Empty for the frame."""
    size: int = 0
    lines: list[Line] = field(default_factory=list)


def sections(text: str) -> list[Section]:
    """Their lines are the text's, and their sizes add up to its bytes."""
    found, lines = list[Section](), text.split("\n")
    for n, line in enumerate(lines):
        is_frame = n in (0, len(lines) - 1) and line.startswith("<")
        if is_frame or line.startswith("## ") or not found or (not found[-1].title and n == 1):
            found.append(Section("" if is_frame else line[3:] if line.startswith("## ") else "Text"))
        quotes = f"## {found[-1].title}" in (quoting.RECOVERY, quoting.INSTRUCTIONS, quoting.CHANGES)
        found[-1].lines.append(Line(list(_pieces(line, quotes))))
        found[-1].size += len(line.encode()) + (n < len(lines) - 1)
    return found


def of_reply(text: str) -> list[Section]:
    """For the protocol's reply in JSON: a section for each field, and a line for each item. The rest is last."""
    try:
        reply = json.loads(text)
    except ValueError as error:
        log.debug("the copy of a long reply was cut: %s", error)
        return [Section("The first part of the reply", len(text), [Line([Piece(text)])])]
    found, rest = list[Section](), Section("")
    for name, value in (reply.pop("sessionContext", {}) | reply).items():
        if name == "recoveryBrief" and value:
            found.append(Section(name, len(value), [line for part in sections(value) for line in part.lines]))
        elif value and isinstance(value, list):
            shown = [(json.dumps(item, ensure_ascii=False, separators=(",", ":")), item) for item in value]
            lines = [
                Line([Piece(line, source=item.get("shortId", "") if isinstance(item, dict) else "")])
                for line, item in shown
            ]
            found.append(Section(name, sum(len(line) for line, _ in shown), lines))
        else:
            rest.lines.append(Line([Piece(f"{name}: {json.dumps(value, ensure_ascii=False)}")]))
    rest.size = max(len(text) - sum(section.size for section in found), 0)
    return [*found, rest]


def _pieces(line: str, may_quote: bool) -> Iterator[Piece]:
    # Only an id that leads its line is Holdover's. Any other is part of what was quoted.
    if line.startswith("- ") and (named := ALIAS.match(line, 2)):
        yield from (Piece("- "), Piece(named[0], "record", named[1]), Piece(line[named.end() :]))
        return
    rules = ((kind, pattern) for start, kind, pattern in _QUOTES if may_quote and re.match(start, line))
    kind, pattern = next(rules, ("", ""))
    end = 0
    if kind:
        quotations = _QUOTE_PATTERNS[pattern].finditer(line) if pattern else _FILES.finditer(line, line.find(": "))
        for found in quotations:
            yield from (Piece(line[end : found.start()]), Piece(found[0], kind))
            end = found.end()
    yield Piece(line[end:])


@dataclass(frozen=True, slots=True)
class Comparison:
    """What the brief quotes, by the label of its line."""

    dropped: dict[str, list[Piece]]
    in_both: dict[str, list[Piece]]


def compared(parts: list[Section], summary: str) -> Comparison:
    summary, found = " ".join(summary.split()), Comparison({}, {})
    its_terms = terms(summary)
    for line in (line for section in parts for line in section.lines):
        for piece in line.pieces:
            if piece.quotes not in ("", "record", "call"):
                side = found.in_both if piece.is_in(summary, its_terms) else found.dropped
                side.setdefault(line.label, []).append(piece)
    return found
