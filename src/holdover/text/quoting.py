"""Recorded text as it appears in what an agent is handed: on one line, and unable to pass for the frame around it."""

import re

from holdover.events import DAY, HOUR, MINUTE

RECOVERY = "## Session Recovery Context"
INSTRUCTIONS = "## Standing Instructions"
RECENT = "## Recent Sessions"
CHANGES = "## Changed Since This Session Was Last Active"
MEMORY = "## Project Memory"
ENTITIES = "## From Memory"

_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")
_BREAK = re.compile(r"(?<! ) *+[^\S ]\s*")
_TAG = re.compile(r"(?i)<(?=\s{0,9}/?\s{0,9}(?:holdover|system|private|claude-mem))")
_TITLES = "|".join(
    heading[3:].replace(" ", r"\s+") for heading in (RECOVERY, INSTRUCTIONS, RECENT, CHANGES, MEMORY, ENTITIES)
)
_HEADING = re.compile(rf"(?i)(?<!#)#+\s*(?={_TITLES})")


def escape(text: str) -> str:
    """Keeps runs of spaces, which matter in a command."""
    if text.isascii() and text.isprintable() and "<" not in text and "#" not in text:
        return text.strip()  # Most text. A session start has hundreds of pieces.
    return _HEADING.sub("", _TAG.sub("‹", _BREAK.sub(" ", _INVISIBLE.sub("", text)))).strip()


def clip(text: str, chars: int, keep_end: float = 0) -> str:
    """At most `chars` characters. `keep_end` is the share of them that is taken from the end."""
    text = " ".join(escape(text).split())
    if len(text) <= chars:
        return text
    room = max(chars - 3, 0)
    tail = text[len(text) - int(room * keep_end) :]
    head = text[: room - len(tail)]
    # Cut between words, unless that loses much.
    head = head.rpartition(" ")[0] if " " in head[-15:] else head
    tail = tail.partition(" ")[2] if " " in tail[:15] else tail
    return f"{head} … {tail}".strip()


def length(lines: list[str]) -> int:
    """In characters, each with its line break."""
    return sum(len(line) + 1 for line in lines)


def relative(path: str, roots: tuple[str, ...]) -> str:
    for root in roots:
        if root and path.startswith(root + "/"):
            return escape(path[len(root) + 1 :])
    return escape(path)


def age(microseconds: int) -> str:
    for unit, name, least in ((DAY, "days", 2), (HOUR, "h", 1), (MINUTE, "min", 1)):
        if microseconds >= unit * least:
            return f"{microseconds // unit} {name} ago"
    return "just now"
