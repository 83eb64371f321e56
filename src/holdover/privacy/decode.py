"""Reads JSON as harnesses and editors really write it. No error quotes the input, which is not yet scrubbed."""

import codecs
import json
from typing import Any

MAX_DEPTH = 200

_DECODER = json.JSONDecoder(strict=False)


class UnreadableError(ValueError):
    """The input is not a JSON object."""


def decode_text(data: bytes) -> str:
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if utf16 else "utf-8", "replace").lstrip("\ufeff")


def decode_object(data: bytes, max_depth: int = MAX_DEPTH) -> dict[str, Any]:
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
    """JSON that came inside a string. Anything else stays as it is."""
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
