"""Reads the Markdown files in which a harness's model keeps its own memory."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

log = logging.getLogger(__name__)

_MOST_FILES = 500
_MOST_BYTES = 256 * 1024
_FRONT_MATTER = re.compile(r"(?s)\A---\r?\n(.{0,4000}?)\r?\n---(?:\r?\n|\Z)")
_FIELD = re.compile(r"""(?m)^[ \t]{0,8}(description|originSessionId): ["']?(.{1,1000}?)["']?\r?$""")


@dataclass(frozen=True, slots=True)
class MemoryFile:
    """A memory file, or as much of one as is about a single project. Nothing in it has been scrubbed."""

    folder: str
    name: str
    text: str
    modified_at: int
    begun_in: str = ""
    """The key of the session whose agent first wrote it."""
    retells: tuple[str, ...] = ()
    """The keys of the sessions that it sums up, for one that is written from their transcripts."""
    about: tuple[str, ...] = ()
    """The folders that it says it is about."""


def in_folder(folder: Path, pattern: str = "*.md") -> Iterator[MemoryFile]:
    """Yield the start of each file that matches. A link is not followed, since it may lead to any file."""
    for path in sorted(folder.glob(pattern))[:_MOST_FILES]:
        try:
            if path.is_symlink() or not path.is_file():
                continue
            modified_at = path.stat().st_mtime_ns // 1000
            with path.open("rb") as file:
                data = file.read(_MOST_BYTES)
        except OSError as error:
            log.info("a memory file cannot be read: %s", error.strerror)
            continue
        if len(data) == _MOST_BYTES:
            data = data.rpartition(b"\n")[0]  # Half a secret would not be recognised.
        text, fields = data.decode("utf-8-sig", errors="replace"), {}
        if front := _FRONT_MATTER.match(text):
            fields = dict(_FIELD.findall(front[1]))
            text = f"{fields.get('description', '')}\n{text[front.end() :]}"
        name = str(path.relative_to(folder))
        yield MemoryFile(str(folder), name, text.strip(), modified_at, fields.get("originSessionId", ""))
