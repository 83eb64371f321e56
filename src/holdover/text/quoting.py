"""Prepares recorded text for a hand-over: puts it on one line, and keeps it from passing for the frame around it."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection

from holdover.events import DAY, HOUR, MINUTE

RECOVERY = "## Session Recovery Context"
EXCERPT = "## Conversation Excerpt"
INSTRUCTIONS = "## Standing Instructions"
RECENT = "## Recent Sessions"
CHANGES = "## Changed Since This Session Was Last Active"
OBSERVATIONS = "## Recent Observations"
MEMORY = "## Project Memory"
ENTITIES = "## From Memory"
PAST = "## From This Project's History"
PITFALLS = "## Known Pitfalls"
CANDIDATES = "## Possible Rules"

_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")
_BREAK = re.compile(r"(?<! ) *+[^\S ]\s*")
_TAG = re.compile(r"(?i)<(?=\s{0,9}/?\s{0,9}(?:holdover|system|private|claude-mem))")
_TITLES = "|".join(
    heading[3:].replace(" ", r"\s+")
    for heading in (
        RECOVERY,
        EXCERPT,
        INSTRUCTIONS,
        RECENT,
        CHANGES,
        OBSERVATIONS,
        MEMORY,
        ENTITIES,
        PAST,
        PITFALLS,
        CANDIDATES,
    )
)
_HEADING = re.compile(rf"(?i)(?<!#)#+\s*(?={_TITLES})")


def escape(text: str) -> str:
    """Return the text on one line, without invisible characters, our headings or our tags.

    Runs of spaces are kept, since they matter in a command.
    """
    if text.isascii() and text.isprintable() and "<" not in text and "#" not in text:
        return text.strip()  # Most text. A session start has hundreds of pieces.
    return _HEADING.sub("", _TAG.sub("‹", _BREAK.sub(" ", _INVISIBLE.sub("", text)))).strip()


def clip(text: str, chars: int, keep_end: float = 0) -> str:
    """Escape the text and cut it to at most `chars` characters, of which the share `keep_end` comes from its end."""
    return shorten(one_line(text), chars, keep_end)


def one_line(text: str) -> str:
    """Escape the text, and make each run of white space one space."""
    return " ".join(escape(text).split())


def shorten(text: str, chars: int, keep_end: float = 0) -> str:
    """Cut a text that is already escaped, as `clip` does."""
    if len(text) <= chars:
        return text
    room = max(chars - 3, 0)
    tail = text[len(text) - int(room * keep_end) :]
    head = text[: room - len(tail)]
    # Cut between words, unless that loses much.
    head = head.rpartition(" ")[0] if " " in head[-15:] else head
    tail = tail.partition(" ")[2] if " " in tail[:15] else tail
    return f"{head} … {tail}".strip()


def relative(path: str, roots: tuple[str, ...]) -> str:
    """Return the escaped path, relative to the first of the roots that it is under."""
    for root in roots:
        if root and path.startswith(root + "/"):
            return escape(path[len(root) + 1 :])
    return escape(path)


def file_names(paths: Collection[str]) -> list[str]:
    """Return the files' names, each with its folder's name if another of them has the same."""
    counts = Counter(map(posixpath.basename, paths))
    return ["/".join(path.split("/")[-2 if counts[posixpath.basename(path)] > 1 else -1 :]) for path in paths]


def age(microseconds: int) -> str:
    """Return how long ago something was, as in "3 h ago"."""
    for unit, name, least in ((DAY, "days", 2), (HOUR, "h", 1), (MINUTE, "min", 1)):
        if microseconds >= unit * least:
            return f"{microseconds // unit} {name} ago"
    return "just now"
