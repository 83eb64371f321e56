"""Finds the transcripts that a fork may have been copied from. They lie beside it, and it does not name them."""

import mmap
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

_PRIVATE = re.compile(rb"<private[\s>]", re.IGNORECASE)
_SESSION_ID = re.compile(r"[\w-]{1,100}")


def transcripts_beside(path: Path, keys: Iterable[str]) -> list[Path]:
    """Return the transcripts of those among these sessions that are in the same folder."""
    files = (path.with_name(f"{key}.jsonl") for key in keys if _SESSION_ID.fullmatch(key))
    return [file for file in files if file != path and file.is_file()]


def private_parent(path: Path, row_id: str) -> str:
    """Return the key of a session beside this one that has both this row and a private span, or else ""."""
    if not row_id:
        return ""
    for other in path.parent.glob("*.jsonl"):
        try:
            size = other.stat().st_size
            if (
                other != path
                and _has_private_span(other, size)
                and _holds(other, re.compile(re.escape(row_id.encode())))
            ):
                return other.stem
        except OSError:
            continue  # It was deleted meanwhile, or is another user's.
    return ""


@lru_cache(4096)
def _has_private_span(path: Path, size: int) -> bool:
    return size > 0 and _holds(path, _PRIVATE)


def _holds(path: Path, pattern: re.Pattern[bytes]) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return pattern.search(content) is not None
