"""Cuts a long text into passages: stretches of about a paragraph, each of which can be found and quoted by itself."""

import re
from collections.abc import Iterator

Span = tuple[int, int]
"""Where a stretch of a text starts and stops."""

MAX_CHARS = 600
_MIN_CHARS = 200
# Where a passage may end, the best place first: before a heading, or after a paragraph, line, sentence or word.
_BREAKS = tuple(map(re.compile, (r"\n(?=#{1,6} )", r"\n[^\S\n]*\n", r"\n", r"[.!?] |[。！？；]", r"\s")))
_HEADING_OR_LEAD_IN = re.compile(r"(?m)^(?:#{1,6} .*|.*:\**)\Z")
_NOT_SPACE = re.compile(r"\S")


def split_passages(text: str, start: int = 0, stop: int | None = None) -> Iterator[Span]:
    """Yield the passages of a text, or of a stretch of it. Together they hold all of it but the space between them."""
    stop = start + len(text[start:stop].rstrip())
    while first := _NOT_SPACE.search(text, start, stop):
        start = first.start()
        # A short rest stays with the last passage, since it would say nothing by itself.
        end = stop if stop - start <= MAX_CHARS + _MIN_CHARS // 2 else start + _length(text[start : start + MAX_CHARS])
        yield start, start + len(text[start:end].rstrip())
        start = end


def _length(window: str) -> int:
    """Return how much of this window the next passage takes. A heading is not parted from what it heads."""
    for pattern in _BREAKS:
        for found in reversed(list(pattern.finditer(window, _MIN_CHARS))):
            last_line = window[: found.end()].rstrip().rpartition("\n")[2]
            if not _HEADING_OR_LEAD_IN.match(last_line):
                return found.end()
    return len(window)
