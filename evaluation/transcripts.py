"""Reads transcripts as rows of JSON, and copies them into a sandbox.

Holdover's own readers are not used here, so that a fault in one of them shows in the figures.
"""

import gzip
import json
import re
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from evaluation.product import Sandbox

Row = dict[str, Any]

JUST_NOW = timedelta(minutes=10)

_FOLDER = re.compile(r'"cwd": ?"([^"]+)"')
_REACHES_NO_HOOK = re.compile(r"\s*(?:<local-command|<bash-std|\[Request interrupted|Caveat:|Stop hook)")


def read_lines(path: Path) -> list[str]:
    """Return the lines of a file, which may be compressed."""
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode(errors="replace").split("\n")


def numbered_rows(lines: list[str]) -> Iterator[tuple[int, Row]]:
    """Yield the main conversation's rows with their indexes, without broken lines and repeats."""
    seen = set()
    for index, line in enumerate(lines):
        try:
            row = json.loads(line)
        except ValueError:
            continue
        if not isinstance(row, dict) or row.get("isSidechain") or row.get("type") == "progress":
            continue
        if not row.get("uuid") or row["uuid"] not in seen:
            seen.add(row.get("uuid"))
            yield index, row


def read_rows(path: Path, moved_to: Path) -> list[Row]:
    """Return a transcript's rows as if its session had run in the folder `moved_to`."""
    lines = read_lines(path)
    if folders := [folder for line in lines for folder in _FOLDER.findall(line)]:
        root = re.compile(re.escape(min(folders, key=len)) + r"(?![\w.-])")
        lines = [root.sub(lambda _: str(moved_to), line) for line in lines]
    return [row for _, row in numbered_rows(lines)]


def in_order(paths: list[Path], *, only_claude_code: bool = False) -> list[Path]:
    """Sort transcripts by the time of their first message, and leave out those that have none."""
    kinds = ("user",) if only_claude_code else ("user", "message", "response_item")
    starts = {}
    for path in paths:
        messages = (row for _, row in numbered_rows(read_lines(path)) if row.get("type") in kinds)
        if start := next((row["timestamp"] for row in messages if "timestamp" in row), None):
            starts[path] = start
    return sorted(starts, key=starts.__getitem__)


def text_of(content: object) -> str:
    """Return the text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in blocks_of(content, "text", "input_text", "output_text"))


def blocks_of(content: object, *kinds: str) -> list[Row]:
    """Return the blocks of these types in a message's content."""
    if not isinstance(content, list):
        return []
    return [block for block in content if isinstance(block, dict) and block.get("type") in kinds]


def content_of(row: Row) -> object:
    return (row.get("message") or {}).get("content")


def spoken_text(row: Row) -> str:
    """Return what the user or the agent said in a row of Claude Code's, or "" if the harness wrote the row."""
    if row.get("type") not in ("user", "assistant") or row.get("isMeta"):
        return ""
    text = text_of(content_of(row))
    return text if text.strip() and not _REACHES_NO_HOOK.match(text) else ""


def key_for(*names: object) -> str:
    """Return a session key that is the same in every run."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, "/".join(map(str, names))))


def times_in(rows: list[Row]) -> list[datetime]:
    return [datetime.fromisoformat(row["timestamp"]) for row in rows if "timestamp" in row]


def write_session(sandbox: Sandbox, project: Path, key: str, rows: list[Row], ended: timedelta | None) -> Path:
    """Write a transcript and stand-ins for its files. It is dated to have `ended` so long ago, or else as it was."""
    times = times_in(rows)
    shift = sandbox.clock.now - ended - max(times) if ended is not None and times else timedelta()
    path = sandbox.transcript_path(key)
    with path.open("w") as file:
        for row in rows:
            copy = dict(row)
            if "timestamp" in row:
                copy["timestamp"] = (datetime.fromisoformat(row["timestamp"]) + shift).isoformat()
            if "sessionId" in row:
                copy["sessionId"] = key
            print(json.dumps(copy), file=file)
            if isinstance(result := row.get("toolUseResult"), dict):
                sandbox.touch(project, (result.get("file") or result).get("filePath") or "")
    return path
