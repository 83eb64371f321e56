"""Changes members of a JSON, JSONC or JSON5 document in its text, so that everything else keeps its bytes."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

JsonPath = Sequence[str | int]

_SPACE = " \t\r\n"
_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
# A comment or a string that is never closed takes the rest of the text, which is then read only once.
_UNCLOSED = r"""(?P<unclosed>(?:/\*|["']).*)"""
_GAP = re.compile(rf"(?:[\s\ufeff]|{_COMMENT})*+", re.DOTALL)
_TOKEN = re.compile(rf"{_COMMENT}|{_STRING}|{_UNCLOSED}|[\w$.+-]+|\S", re.DOTALL)
_ESCAPE = re.compile(r'\\(?:x[0-9a-fA-F]{2}|\r\n|.)|"', re.DOTALL)
_NUMBER = re.compile(r"[+-]?(?:0[xX][0-9a-fA-F]+|(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)")


@dataclass(frozen=True, slots=True)
class _Member:
    """Where one member of an object or an array stands in the text."""

    key: str | int
    start: int
    value_start: int
    end: int
    comma: int | None
    """The offset of the comma after it, if there is one."""


@dataclass(frozen=True, slots=True)
class _Container:
    """Where an object or an array stands in the text."""

    start: int
    """Just after its opening bracket."""
    end: int
    """At its closing bracket."""
    members: list[_Member]

    def member(self, key: str | int) -> _Member:
        # Of two members with one name, the last counts.
        return next(member for member in reversed(self.members) if member.key == key)


def parse(text: str, *, strict: bool = False) -> Any:
    """Parse a document, or raise ValueError. A blank text is an empty object."""
    text = text.lstrip("\ufeff")
    try:
        return json.loads(text if text.strip(_SPACE) else "{}")
    except ValueError:
        if strict:
            raise
    plain = _TOKEN.sub(_as_json, text)
    return json.loads(plain if plain.strip(_SPACE) else "{}", strict=False)


def is_blank(text: str) -> bool:
    """Return whether the text holds nothing but white space and comments."""
    return _skip(text, 0) == len(text)


def inside(text: str, path: JsonPath) -> str:
    """Return the text between a container's brackets."""
    container = _locate(text, path)
    return text[container.start : container.end]


def append(text: str, path: JsonPath, key: str | None, value: Any) -> str:
    """Add a member to the end of an object, or of an array if `key` is None, in the document's own layout."""
    container = _locate(text, path)
    outer, inner = _line_start(text, len(path)), _line_start(text, len(path) + 1)
    entry = inner + ("" if key is None else f"{json.dumps(key)}: ") + _rendered(text, value, len(path) + 1)
    # After the comments, which are about what stands before them.
    at = container.start + len(text[container.start : container.end].rstrip())
    if at == container.start:
        return text[:at] + entry + outer + text[container.end :]
    last = container.members[-1] if container.members else None
    if last and last.comma is None:
        return f"{text[: last.end]},{text[last.end : at]}{entry}{text[at:]}"
    return text[:at] + entry + ("," if last else "") + text[at:]


def replace(text: str, path: JsonPath, value: Any) -> str:
    member = _locate(text, path[:-1]).member(path[-1])
    return text[: member.value_start] + _rendered(text, value, len(path)) + text[member.end :]


def remove(text: str, path: JsonPath, leaving: str = "") -> str:
    """Remove a member, undoing `append`. `leaving` is the white space for a container that is left empty."""
    container = _locate(text, path[:-1])
    member = container.member(path[-1])
    before, after = text[container.start : member.start], text[member.end : container.end]
    if member.comma is not None:
        after = text[member.end : member.comma] + text[member.comma + 1 : container.end]
    elif (index := container.members.index(member)) and (comma := container.members[index - 1].comma):
        before = text[container.start : comma] + text[comma + 1 : member.start]
    # What followed it on its line must not end up in a comment on the line before.
    follows_comment = "".join([token[0] for token in _TOKEN.finditer(before)][-1:]).startswith("//")
    if not follows_comment or after.lstrip(" \t").startswith(("\r", "\n")):
        before = before.rstrip()
    left = before + after
    return text[: container.start] + (left if left.strip() else leaving) + text[container.end :]


def _line_start(text: str, depth: int) -> str:
    indented = re.search(r"\n([ \t]+)[^\s*]", text)
    return ("\r\n" if "\r\n" in text else "\n") + (indented[1] if indented else "  ") * depth


def _rendered(text: str, value: Any, depth: int) -> str:
    unit = _line_start(text, 1).lstrip("\r\n")
    return json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", _line_start(text, depth))


def _as_json(found: re.Match[str]) -> str:
    """Translate one JSON5 token to JSON. Line numbers stay as they were, for the message about a broken file."""
    token = found[0]
    if found["unclosed"]:
        return token
    if token.startswith(("//", "/*")):
        return " " + "\n" * token.count("\n")
    at = _skip(found.string, found.end())
    following = found.string[at : at + 1]
    if token in ("{", "[") and following == ",":
        return f"{token},"  # It must not pass for a trailing comma.
    if token == ",":
        return "" if following in ("}", "]") else token
    if following == ":" or (len(token) > 1 and token[0] in "\"'"):
        return _quoted(token)
    if _NUMBER.fullmatch(token) and not token.lstrip("-").isdecimal():
        return json.dumps(int(token, 16) if "x" in token.lower() else float(token))
    return token


def _quoted(token: str) -> str:
    def escaped(found: re.Match[str]) -> str:
        rest = found[0].removeprefix("\\")
        if len(rest) == 3:
            return f"\\u00{rest[1:]}"
        return f"\\{rest}" if rest in '"\\bfnrtu' else rest.strip("\r\n")

    return '"' + _ESCAPE.sub(escaped, token[1:-1] if token[0] in "\"'" else token) + '"'


def _locate(text: str, path: JsonPath) -> _Container:
    container = _scan(text, _skip(text, 0))
    for key in path:
        container = _scan(text, container.member(key).value_start)
    return container


def _scan(text: str, start: int) -> _Container:
    """Find the members of the container whose opening bracket is at `start`."""
    members: list[_Member] = []
    at = _skip(text, start + 1)
    while text[at] not in "]}":
        key, value_start = len(members), at
        if text[start] == "{":
            after_key = _end(text, at)
            key = json.loads(_quoted(text[at:after_key]), strict=False)
            value_start = _skip(text, _skip(text, after_key) + 1)
        end = _end(text, value_start)
        following = _skip(text, end)
        members.append(_Member(key, at, value_start, end, following if text[following] == "," else None))
        at = _skip(text, following + (text[following] == ","))
    return _Container(start + 1, at, members)


def _end(text: str, start: int) -> int:
    """Return the offset at which the key or value that begins at `start` ends."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if not depth:
            return token.end()
    raise ValueError("a bracket is not closed")


def _skip(text: str, at: int) -> int:
    """Return the next offset that is not in white space or a comment."""
    found = _GAP.match(text, at)
    return found.end() if found else at
