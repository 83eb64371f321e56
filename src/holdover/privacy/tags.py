"""Removes private spans and injected context from text, in linear time, failing closed."""

import re
from typing import NamedTuple

MAX_TAGS = 100
FRAME_TAG = "holdover-context"

_TAG = re.compile(rf"<(/?)(private|claude-mem-context|{FRAME_TAG})(?:\s[^<>]{{0,200}})?>", re.IGNORECASE)


class Stripped(NamedTuple):
    text: str
    private: bool = False
    """Whether a `<private>` span was removed."""
    unclosed: bool = False
    """Whether the end of the text was hidden, so that what follows it must be hidden too."""


def strip_tags(text: str) -> Stripped:
    """Spans nest. An unclosed tag, or the span after the hundredth, hides the rest."""
    if "<" not in text:
        return Stripped(text)
    first = _strip_once(text)
    # Removing a span can join its neighbours into a new tag. Cutting there makes a second call change nothing.
    if len(first.text) != len(text) and (joined := _TAG.search(first.text)):
        return Stripped(first.text[: joined.start()], private=True, unclosed=True)
    return first


def is_wholly_private(text: str) -> bool:
    stripped = strip_tags(text)
    return stripped.private and not stripped.text.strip()


def _strip_once(text: str) -> Stripped:
    kept: list[str] = []
    depth: dict[str, int] = {}
    start = opened = 0
    private = False
    for tag in _TAG.finditer(text):
        name = tag[2].lower()
        if not depth:
            kept.append(text[start : tag.start()])
        start = tag.end()
        if not tag[1]:
            depth[name] = depth.get(name, 0) + 1
            opened += 1
            private = private or name == "private" or opened > MAX_TAGS
            if opened > MAX_TAGS:
                break
        elif depth.get(name, 0) > 1:
            depth[name] -= 1
        else:
            depth.pop(name, None)
    if not depth:
        kept.append(text[start:])
    return Stripped("".join(kept), private, unclosed=bool(depth))
