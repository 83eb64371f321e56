"""Tells whether a prompt is a saved template that the harness has filled in, and with what."""

import re

# Shorter fixed text may well have been typed.
_LEAST_FIXED_CHARS = 30
_FRONT_MATTER = re.compile(r"(?s)\A---\n.*?\n---\n")
_PLACEHOLDER = re.compile(r"(?<!\$)\$(?:[1-9]|[A-Z][A-Z0-9_]*)")


def arguments_for(template: str, text: str) -> list[str] | None:
    """Return what stands in the template's placeholders, or None if the text was not made from the template."""
    body = _FRONT_MATTER.sub("", template.replace("\r\n", "\n"))
    fixed = [" ".join(piece.split()) for piece in _PLACEHOLDER.split(body)]
    rest = " ".join(text.split())
    if sum(map(len, fixed)) < _LEAST_FIXED_CHARS or not rest.startswith(fixed[0]):
        return None
    arguments = []
    for piece in filter(None, fixed):
        before, found, rest = rest.partition(piece)
        if not found:
            return None
        arguments.append(before.strip())
    return list(dict.fromkeys(filter(None, [*arguments, rest.strip()])))
