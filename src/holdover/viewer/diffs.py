"""Computes the lines that an edit changed."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

_BEFORE = ("old_string",)
_AFTER = ("new_string", "new_source", "content", "contents")
_KINDS = {"+": "added", "-": "removed", "@": "gap", "*": "gap"}
# Past this many pairs of lines, matching them up would hold up the page.
_COMPARED = 160_000


@dataclass(frozen=True, slots=True)
class Diff:
    """The lines of a difference between two texts."""

    lines: list[tuple[str, str]]
    """Pairs of a kind (`added`, `removed`, `same` or `gap`) and the line's text."""

    def count(self, kind: str) -> int:
        return sum(each == kind for each, _ in self.lines)


def between(before: str, after: str) -> Diff:
    """Compare two texts. Very long ones are shown as wholly replaced."""
    old, new = before.splitlines(), after.splitlines()
    if len(old) * len(new) > _COMPARED or not (old and new):
        return Diff([*(("removed", line) for line in old), *(("added", line) for line in new)])
    lines = list(difflib.unified_diff(old, new, lineterm=""))[3:]
    return Diff([(_KINDS.get(line[0], "same"), "" if line[0] == "@" else line[1:]) for line in lines])


def of_edit(arguments: Mapping[str, Any]) -> Diff:
    """Return the difference that an edit tool's arguments describe."""
    return Diff(list(_edited(arguments)))


def _edited(arguments: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if patch := _text(arguments, ("patch",)):
        for line in patch.splitlines():
            if line not in ("*** Begin Patch", "*** End Patch"):
                kind = _KINDS.get(line[:1], "same")
                yield kind, line.strip("*@ ") if kind == "gap" else line[1:]
        return
    edits = arguments.get("edits")
    for n, edit in enumerate(edits if isinstance(edits, list) else [arguments]):
        if isinstance(edit, dict):
            if n > 0:
                yield "gap", ""
            yield from between(_text(edit, _BEFORE), _text(edit, _AFTER)).lines


def _text(given: Mapping[str, Any], names: tuple[str, ...]) -> str:
    return next((given[name] for name in names if isinstance(given.get(name), str)), "")
