"""Matches the text that a request to forget asks for."""

import re
import unicodedata

from holdover.errors import HoldoverError
from holdover.sessions import spellings

_MIN_BYTES = 3
_SIEVE_CHARS = 100
# A space becomes a plus in a query, and a hyphen or an underscore in a name.
_SPACE = "[ +_-]"


class TextMatcher:
    """A text that matches in any case, with its accents encoded in any way, and however a tool has escaped it."""

    def __init__(self, text: str) -> None:
        plain = _plain(text)
        if len(plain.encode()) < _MIN_BYTES:
            raise HoldoverError("text: it is too short to be safe" if plain else "text: it is empty")
        self._pattern = re.compile(_SPACE.join(map(re.escape, plain.split(" "))))
        runs = re.findall(r"[A-Za-z0-9]+", unicodedata.normalize("NFC", text))
        self.sieve: str = max(runs, key=len, default="")[:_SIEVE_CHARS]
        """A part that every spelling has, for the database to search: it ignores the case of ASCII letters only."""

    def is_in(self, *texts: str | None) -> bool:
        """True if any of the texts contains this one, in any spelling."""
        readings = (reading for text in texts if text for reading in spellings.readings(text))
        return any(self._pattern.search(_plain(reading)) for reading in readings)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
