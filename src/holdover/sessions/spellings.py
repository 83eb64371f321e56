"""Undoes the escapes in which tools print text, so that forgetting knows a text in each of its spellings."""

import html
import re
from collections.abc import Iterator
from urllib.parse import unquote

_MAX_DEPTH = 4
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_BACKSLASHED = re.compile(
    r"""\\u\{(?P<braced>[0-9a-fA-F]{1,5})\}
    | \\U(?P<long>000[0-9a-fA-F]{5})
    | (?P<utf16>(?:\\u[0-9a-fA-F]{4})+)
    | (?P<hex>(?:\\x[0-9a-fA-F]{2})+)
    | (?P<octal>(?:\\[0-3][0-7]{2})+)
    | \\(?P<sign>[nrt]|[^\w\n])""",
    re.VERBOSE,
)
# Bounded, since `html.unescape` raises for a number with thousands of digits.
_ENTITY = re.compile(r"&#?\w{1,32};")


def readings(text: str) -> Iterator[str]:
    """Yield the text, and then the text with one more layer of escapes undone, for as long as there are any.

    Every step is yielded, because the wanted text may itself look escaped, as `C:\\new` does.
    """
    yield text
    for _ in range(_MAX_DEPTH):
        before = text
        for undo in (_undo_backslashes, unquote, _undo_entities):
            if (undone := undo(text)) != text:
                text = undone
                yield text
        if text == before:
            return


def _undo_entities(text: str) -> str:
    return _ENTITY.sub(lambda found: html.unescape(found[0]), text)


def _undo_backslashes(text: str) -> str:
    """Undo the escapes of JSON, of Python's, Rust's and JavaScript's literals, of git's paths and of shells."""
    return _BACKSLASHED.sub(_unescaped, text) if "\\" in text else text


def _unescaped(found: re.Match[str]) -> str:
    if number := found["braced"] or found["long"]:
        return chr(int(number, 16))
    if found["utf16"]:
        return bytes.fromhex(found["utf16"].replace("\\u", "")).decode("utf-16-be", errors="replace")
    if found["octal"]:
        return bytes(int(each, 8) for each in found["octal"].split("\\")[1:]).decode(errors="replace")
    if found["hex"]:
        data = bytes.fromhex(found["hex"].replace("\\x", ""))
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data.decode("latin-1")  # In a literal of text, unlike one of bytes, each is a code point.
    return _CONTROLS.get(found["sign"], found["sign"])
