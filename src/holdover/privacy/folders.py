"""Matches paths against the folders and patterns of `projects.off` and `projects.on`."""

import os
import re
import unicodedata
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

_ANY_DEPTH = "**"


class Match(NamedTuple):
    """How specifically an entry names a path. The greater of two is the more specific."""

    depth: int = 0
    """One more than the number of names in the folder that matched. 0 if none did."""
    is_literal: bool = False


def closest(entries: tuple[str, ...], path: str, *, is_local: bool) -> Match:
    """Return the most specific match of the entries that hold `path`. Without `is_local`, no file is looked at."""
    return max((_match(entry, path, is_local) for entry in entries), default=Match())


def folder_of(entry: str) -> str:
    """Return the real path of the folder that an entry names."""
    return os.path.realpath(os.path.expanduser(entry))


def depth(path: str) -> int:
    """Return the depth with which a folder matches itself."""
    return len(_names(path)) + 1


def slug_of(path: str) -> str:
    """Return a path's words and stars, joined by dashes."""
    return re.sub(r"[^A-Za-z0-9*]+", "-", path).strip("-")


def holds_slug(entry: str, slug: str) -> bool:
    """True if an entry may hold the folder with this slug. A dash in a slug can stand for a slash or for itself."""
    spellings = folder_of(entry), os.path.expanduser(entry)
    return any(fnmatchcase(f"-{slug}-", f"-{slug_of(each)}-*") for each in spellings)


def _match(entry: str, path: str, is_local: bool) -> Match:
    literal = folder_of(entry)
    if _holds(literal, path, is_local):
        return Match(depth(literal), is_literal=True)
    # A folder may really be called `[slug]`.
    if not _has_wildcard(entry) or (is_local and os.path.isdir(literal)):
        return Match()
    root, pattern = _split(entry)
    depths = [0]
    if _holds(root, path, is_local):
        depths.append(_deepest(pattern, path, len(_names(root)), is_local))
    if is_local and _ANY_DEPTH not in pattern and os.path.isdir(root):
        links = _link_targets(root, pattern, os.stat(root).st_mtime_ns)
        depths += [depth(target) for target in links if _holds(target, path, is_local)]
    return Match(max(depths))


def _split(entry: str) -> tuple[str, tuple[str, ...]]:
    """Split a pattern into the real folder before its first wildcard, and the names from there on."""
    names = os.path.expanduser(entry).rstrip("/").split("/")
    first = next(index for index, name in enumerate(names) if _has_wildcard(name))
    root = "/" if names[0] == _ANY_DEPTH else folder_of("/".join([*names[:first], ""]))
    pattern = [name for name in names[first:] if name]
    while pattern and pattern[-1] == _ANY_DEPTH:
        pattern.pop()  # An entry covers all beneath it anyway.
    return root, tuple(pattern)


def _deepest(pattern: tuple[str, ...], path: str, start: int, is_local: bool) -> int:
    """Return the depth of the deepest folder of `path` that the pattern matches from the name at `start`, or 0."""
    names, reached = _names(path), {start}
    for wanted in pattern:
        if wanted == _ANY_DEPTH and reached:
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and _fits(wanted, names[: at + 1], is_local)}
    return max(reached, default=-1) + 1


def _fits(wanted: str, names: list[str], is_local: bool) -> bool:
    """True if the last of a path's names matches. Case counts only where the disk tells it apart."""
    *parents, name = names
    if fnmatchcase(unicodedata.normalize("NFC", name), unicodedata.normalize("NFC", wanted)):
        return True
    if not (is_local and fnmatchcase(_folded(name), _folded(wanted))):
        return False
    return _is_same_folder(os.path.join("/", *names), os.path.join("/", *parents, name.swapcase()))


@lru_cache(maxsize=64)
def _link_targets(root: str, pattern: tuple[str, ...], _modified_at: int) -> tuple[str, ...]:
    """List where the links that a pattern matches lead, since harnesses report real paths."""
    import glob

    found = (os.path.join(root, name) for name in glob.glob("/".join(pattern), root_dir=root, include_hidden=True))
    return tuple(real for path in found if (real := os.path.realpath(path)) != path)


def _holds(root: str, path: str, is_local: bool) -> bool:
    """True if `path` begins with `root`, or with another name for it: a Mac ignores case and how accents are coded."""
    start = os.path.join("/", *_names(path)[: len(_names(root))])
    return start == root or (is_local and _folded(start) == _folded(root) and _is_same_folder(root, start))


def _is_same_folder(one: str, other: str) -> bool:
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFD", text).casefold()


def _has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def _names(path: str) -> list[str]:
    return [name for name in path.split("/") if name]
