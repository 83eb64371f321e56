"""Removes private spans and injected context from text, in linear time, failing closed."""

import re
from typing import NamedTuple

MAX_TAGS = 100
FRAME_TAG = "holdover-context"

_TAG = re.compile(rf"<(/?)(private|claude-mem-context|{FRAME_TAG})(?:\s[^<>]{{0,200}})?>", re.IGNORECASE)
# An editor or a harness names its elements as `ide_opened_file` and `system-reminder` are. People write `<notes>`.
_HARNESS_TAG = re.compile(r"<(/?)([a-z]{1,30}(?:[_-][a-z]{1,30}){1,5}|image)(?:\s[^<>]{0,500})?>")
_MARKUP = re.compile(r"</?[A-Za-z][\w-]{0,60}(?:\s[^<>]{0,500})?>|\[Image #[0-9]{1,4}\]")
# In Codex's editor extension, the open files and the selection stand before it.
CODEX_REQUEST = "## My request for Codex:"
_REQUEST_HEADING = re.compile(r"## My request(?: for Codex)?:")
_PLACEHOLDER = "\0"


class Stripped(NamedTuple):
    """A text without its private spans and injected context, and what was found in it."""

    text: str
    private: bool = False
    """Whether a `<private>` span was removed."""
    unclosed: bool = False
    """Whether the end of the text was hidden, so that what follows it must be hidden too."""


def strip_tags(text: str) -> Stripped:
    """Remove private spans and injected context.

    Spans nest. An unclosed tag, or the span after the hundredth, hides the rest.
    """
    if "<" not in text:
        return Stripped(text)
    first = _strip_once(text)
    # Removing a span can join its neighbours into a new tag. Cutting there makes a second call change nothing.
    if len(first.text) != len(text) and (joined := _TAG.search(first.text)):
        return Stripped(first.text[: joined.start()], private=True, unclosed=True)
    return first


def is_wholly_private(text: str) -> bool:
    """True if a prompt has a private span and nothing else, apart from what a harness puts around it."""
    stripped = strip_tags(text)
    if not stripped.private or not stripped.text.strip():
        return stripped.private
    rest = _strip_once(text, _PLACEHOLDER).text
    if rest.lstrip().startswith("# "):
        rest = _REQUEST_HEADING.split(rest, maxsplit=1)[-1]
    return not _MARKUP.sub("", _without_harness_elements(rest)).replace(_PLACEHOLDER, "").strip()


def private_spans(text: str, *, unclosed: bool = True) -> list[str]:
    """Return the text inside each outermost `<private>` span. With `unclosed`, one may run to the end of the text."""
    if "<" not in text:
        return []
    spans: list[str] = []
    depth = start = 0
    for tag in _TAG.finditer(text):
        if tag[2].lower() != "private":
            continue
        if not tag[1]:
            start = start if depth else tag.end()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                spans.append(text[start : tag.start()])
    return [*spans, text[start:]] if depth and unclosed else spans


def _without_harness_elements(text: str) -> str:
    """Remove each such element with its content, unless it is the one that holds the private span."""
    kept: list[str] = []
    opened: re.Match[str] | None = None
    end = 0
    for tag in _HARNESS_TAG.finditer(text):
        if opened is None and not tag[1]:
            opened = tag
        elif opened and tag[1] and tag[2] == opened[2]:
            if _PLACEHOLDER not in text[opened.end() : tag.start()]:
                kept.append(text[end : opened.start()])
                end = tag.end()
            opened = None
    return "".join(kept) + text[end:]


def _strip_once(text: str, placeholder: str = "") -> Stripped:
    """Remove the tagged spans in one pass, leaving `placeholder` where a private one began."""
    kept: list[str] = []
    depth: dict[str, int] = {}
    start = opened = 0
    private = False
    for tag in _TAG.finditer(text):
        name = tag[2].lower()
        if not depth:
            kept.append(text[start : tag.start()] + (placeholder if name == "private" else ""))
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
