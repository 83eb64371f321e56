"""Reads JSON as harnesses and editors really write it. No error quotes the input, which is not yet scrubbed."""

import json
from collections.abc import Callable
from typing import Any

MAX_DEPTH = 200

_DECODER = json.JSONDecoder(strict=False)


class UnreadableError(ValueError):
    """The input is not a JSON object."""


class NotUtf8Error(UnreadableError):
    """The input is in another encoding, or damaged."""


def decode_text(data: bytes, source: str = "the input") -> str:
    """Decode UTF-8, with or without a byte order mark. `source` names the input in the error."""
    try:
        return data.decode("utf-8").lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        where = f"line {line} of {source}" if b"\n" in data.rstrip() else source
        raise NotUtf8Error(f"{where} is not UTF-8") from None


def mended(data: bytes, source: str, warn: Callable[[str], None]) -> bytes:
    """Return a program's record with U+FFFD for each byte that is not UTF-8, and warn if there was one.

    This is for what nobody can save again, such as a hook's payload: refusing it would lose the event.
    """
    valid = data.decode("utf-8", "replace").encode()
    if valid != data:
        warn(f"{source} is not UTF-8; each byte that cannot be read is replaced by U+FFFD")
    return valid


def decode_object(data: bytes, max_depth: int = MAX_DEPTH) -> dict[str, Any]:
    """Parse bytes as a JSON object of bounded depth, or raise `UnreadableError`."""
    text = decode_text(data).strip("\0 \t\r\n")
    if not text:
        raise UnreadableError("the input is empty")
    too_deep = UnreadableError(f"the JSON is nested more than {max_depth} deep")
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        where = f" at character {error.pos} of {len(text)}" if isinstance(error, json.JSONDecodeError) else ""
        raise UnreadableError(f"the input is cut off or not JSON{where}") from None
    if not isinstance(value, dict):
        raise UnreadableError("the input is JSON, but not an object")
    if data.count(b"[") + data.count(b"{") > max_depth and _deeper_than(value, max_depth):
        raise too_deep
    return value


def decoded(value: Any) -> Any:
    """Parse a string that holds a JSON object or array. Return any other value as it is."""
    try:
        return json.loads(value, strict=False) if isinstance(value, str) and value.startswith(("{", "[")) else value
    except (ValueError, RecursionError):
        return value  # It is text that only starts like JSON.


def _deeper_than(value: Any, limit: int) -> bool:
    level = [value]
    for _ in range(limit):
        members = (item.values() if isinstance(item, dict) else item for item in level)
        level = [child for children in members for child in children if isinstance(child, dict | list)]
        if not level:
            return False
    return True
