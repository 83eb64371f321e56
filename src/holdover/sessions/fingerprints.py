"""Recognises a forgotten text when it comes again, without storing it. It matches whole words in any spelling."""

import hashlib
import os
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from holdover.sessions import spellings

# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")


def strings(value: Any) -> Iterator[str]:
    """Yield every string in a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def said_in(body: dict[str, Any]) -> list[str]:
    """Return the strings of an event's body that came from outside, leaving out its field names and fixed words."""
    free = [value for name, value in body.items() if name not in ("via", "action", "outcome", "phase", "after", "to")]
    return [*strings(free), *_keys(body.get("arguments"))]


def _keys(value: Any) -> Iterator[str]:
    """Yield the keys of a JSON value, at every depth."""
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _keys(item)


def fingerprint(text: str) -> str | None:
    """Return a salted hash of the text's words, with hints on where to try it. Return None if it has no words."""
    if not (words := _words(text)):
        return None
    longest, salt = max(words, key=len), os.urandom(8).hex()
    return f"{_anchor(longest)}:{words.index(longest)}:{len(words)}:{salt}:{_hash(words, salt)}"


def is_in(text: str, fingerprints: Iterable[str]) -> bool:
    """True if the text contains any of the texts that have these fingerprints."""
    wanted: dict[str, list[list[str]]] = {}
    for anchor, *rest in (each.split(":") for each in fingerprints):
        if len(rest) == 4 and rest[0].isdecimal() and rest[1].isdecimal():
            wanted.setdefault(anchor, []).append(rest)
    return bool(wanted) and any(_has_one(_words(reading), wanted) for reading in spellings.readings(text))


def _has_one(words: list[str], wanted: dict[str, list[list[str]]]) -> bool:
    anchors = {word: wanted[anchor] for word in set(words) if (anchor := _anchor(word)) in wanted}
    if not anchors:
        return False
    for n, word in enumerate(words):
        for offset, count, salt, expected in anchors.get(word, ()):
            start = n - int(offset)
            if start >= 0 and _hash(words[start : start + int(count)], salt) == expected:
                return True
    return False


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFC", text).casefold())


def _anchor(word: str) -> str:
    """Hash a word to ten bits, which is enough to rule most words out and too few to give one away."""
    return str(zlib.crc32(word.encode(errors="replace")) % 1024)


def _hash(words: list[str], salt: str) -> str:
    return hashlib.blake2b(f"{salt} {' '.join(words)}".encode(errors="replace"), digest_size=12).hexdigest()
