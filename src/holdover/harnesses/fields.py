"""Reads payloads and transcript rows, which come with any field missing or of any type."""

import json
import logging
from pathlib import Path
from typing import Any

from holdover.events import from_iso, plausible
from holdover.privacy.scrub import Scrubber, valid_text

log = logging.getLogger(__name__)

_ID_CHARS = 4096


def text_at(record: Any, *names: str) -> str:
    """Return the first of these fields that holds text, or ""."""
    if not isinstance(record, dict):
        return ""
    for name in names:
        if isinstance(value := record.get(name), str) and value:
            return value
    return ""


def id_at(record: Any, *names: str) -> str:
    """Return a field as `text_at` does, but short and valid, for ids and paths that are stored unscrubbed."""
    return valid_text(text_at(record, *names)[:_ID_CHARS])


def number_at(record: Any, *names: str) -> int | None:
    """Return the first of these fields that holds a whole number. A table's export may have made 12.0 of 12."""
    if not isinstance(record, dict):
        return None
    values = (record[name] for name in names if name in record)
    return next((int(n) for n in values if type(n) in (int, float) and abs(n) < 1 << 53 and n == int(n)), None)


def object_at(record: Any, name: str) -> dict[str, Any]:
    """Return a field that holds an object, or else an empty one."""
    value = record.get(name) if isinstance(record, dict) else None
    return value if isinstance(value, dict) else {}


def items_at(record: Any, name: str) -> list[Any]:
    """Return a field that holds a list, or else an empty one."""
    value = record.get(name) if isinstance(record, dict) else None
    return value if isinstance(value, list) else []


def objects_at(record: Any, name: str) -> list[dict[str, Any]]:
    """Return the objects in a field that holds a list."""
    return [item for item in items_at(record, name) if isinstance(item, dict)]


def content_text(content: Any) -> str:
    """Return the text of a string or of a list of content blocks."""
    if isinstance(content, list):
        texts = (block if isinstance(block, str) else text_at(block, "text") for block in content)
        return "\n".join(text for text in texts if text)
    return content if isinstance(content, str) else ""


def as_json(value: Any) -> str:
    """Scrub a value, then write it as JSON.

    Escaping first would hide line starts and word boundaries from the patterns.
    """
    return json.dumps(Scrubber().json(value), ensure_ascii=False)


def result_text(result: Any) -> str:
    """Return the text of a tool's result, which may be a string, content blocks, an MCP result or any JSON."""
    content = result.get("content") if isinstance(result, dict) else result
    return content_text(content) or (as_json(result) if result else "")


def time_and_position(stamp: str, position: int, path: Path) -> tuple[int, int]:
    """Return the time and the position of a row that follows `position`. Clocks step back; positions never do."""
    try:
        at = plausible(from_iso(stamp)) if stamp else position
    except ValueError:
        log.warning("a row of %s has a time that cannot be read; it takes its neighbour's", path)
        at = position
    at = at or path.stat().st_mtime_ns // 1000
    return at, max(at, position + 1)
