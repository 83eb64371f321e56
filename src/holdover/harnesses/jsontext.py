"""Adds and removes members of a JSON document in its text, so that everything else keeps its bytes."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

JsonPath = Sequence[str | int]

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[\s\ufeff]*")
_BETWEEN = re.compile(r"[\s,:]*")


@dataclass(frozen=True, slots=True)
class _Member:
    key: str | int
    start: int
    value_start: int
    end: int


@dataclass(frozen=True, slots=True)
class _Container:
    start: int
    """Just after its opening bracket."""
    end: int
    """At its closing bracket."""
    members: list[_Member]

    def member(self, key: str | int) -> _Member:
        # Of two members with one name, the last counts.
        return next(member for member in reversed(self.members) if member.key == key)


def inside(text: str, path: JsonPath) -> str:
    """What stands between a container's brackets."""
    container = _locate(text, path)
    return text[container.start : container.end]


def append(text: str, path: JsonPath, key: str | None, value: Any) -> str:
    """Adds to the end of an object, or with no key of an array, in the document's own indentation and line ends."""
    container = _locate(text, path)
    newline = "\r\n" if "\r\n" in text else "\n"
    indented = re.search(r"\n([ \t]+)\S", text)
    unit = indented[1] if indented else "  "
    entry = ("" if key is None else f"{json.dumps(key)}: ") + json.dumps(value, indent=unit, ensure_ascii=False)
    outer = newline + unit * len(path)
    entry = outer + unit + entry.replace("\n", outer + unit)
    if container.members:
        end = container.members[-1].end
        return f"{text[:end]},{entry}{text[end:]}"
    return text[: container.start] + entry + outer + text[container.end :]


def remove(text: str, path: JsonPath, leaving: str = "") -> str:
    """Undoes `append`. `leaving` is the white space for a container that is left empty."""
    container = _locate(text, path[:-1])
    members, member = container.members, container.member(path[-1])
    if len(members) == 1:
        return text[: container.start] + leaving + text[container.end :]
    if index := members.index(member):
        return text[: members[index - 1].end] + text[member.end :]
    return text[: member.start] + text[members[1].start :]


def _locate(text: str, path: JsonPath) -> _Container:
    container = _scan(text, _skip(_SPACE, text, 0))
    for key in path:
        container = _scan(text, container.member(key).value_start)
    return container


def _scan(text: str, start: int) -> _Container:
    members: list[_Member] = []
    at = _skip(_SPACE, text, start + 1)
    while text[at] not in "]}":
        key, value_start = len(members), at
        if text[start] == "{":
            key, after_key = _DECODER.raw_decode(text, at)
            value_start = _skip(_BETWEEN, text, after_key)
        end = _DECODER.raw_decode(text, value_start)[1]
        members.append(_Member(key, at, value_start, end))
        at = _skip(_BETWEEN, text, end)
    return _Container(start + 1, at, members)


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at
