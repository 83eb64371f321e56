"""Keeps the unusual words of a private span out of the rest of its session, where the agent may repeat them.

The words are never stored. Each session has a file of keyed digests, which the hook, the daemon and the commands all
read and add to, so the redaction holds whether or not the daemon is up. The key goes with the file.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import time
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any
from urllib.parse import quote

from holdover.privacy.common_words import PARTICLES, is_common
from holdover.privacy.secrets import REDACTED
from holdover.privacy.tags import private_spans

FOLDER = "private-words"

# Chinese and Japanese have no spaces, so each of their characters is a word.
_UNSPACED = "\u3040-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f])+")
_CHUNK = re.compile(r"\S+")
_PASSWORD = re.compile(r"""(?i)\b(?:password|passphrase|passwd|pwd?|pin)(?: is |[:=] ?)["'`]?(\w{4,40})(?! \w)\b""")
# The most words that one secret is made of, as `p@ss!w0rd` is of three.
_MAX_PARTS = 8
# A word of this length is also found where it is joined to another, as in `-pSECRET` or an escaped `\nSECRET`.
_JOINED_LENGTH = 6
_MAX_UNTYPED_SPAN = 1000
_TOUCH_SECONDS = 3600


def unusual_words(span: str) -> set[str]:
    """Return the passwords, names and numbers of a span, in the form in which they are compared."""
    found: set[str] = set()
    for chunk in span.split():
        words = [_normal(word) for word in _WORD.findall(chunk)]
        joined = "".join(words)
        found.update(word for word in words if _is_unusual(word))
        found.update(_unspaced_pairs(words))
        is_compound = 1 < len(words) <= _MAX_PARTS and not all(is_common(word) or len(word) == 1 for word in words)
        if is_compound or (len(joined) > 3 and joined.isdecimal()):
            found.add(joined)
            found.add("".join(_WORD.findall(quote(chunk.strip("\"'`.,"), safe="", errors="replace"))).casefold())
    # A password may be an everyday word.
    found.update(_normal(password) for password in _PASSWORD.findall(span))
    return {word for word in found if len(word) > 2 or not word.isascii()}


def spans_in(value: Any, *, typed: bool) -> list[str]:
    """Return the private spans of a text or a JSON value.

    In what the user has not `typed`, a long or unclosed span is more likely a file that speaks of the tag.
    """
    if isinstance(value, str):
        return [span for span in private_spans(value, unclosed=typed) if typed or len(span) <= _MAX_UNTYPED_SPAN]
    if not isinstance(value, dict | list | tuple):
        return []
    items = value.values() if isinstance(value, dict) else value
    return [span for item in items for span in spans_in(item, typed=typed)]


def _is_unusual(word: str) -> bool:
    return len(word) > 2 and not is_common(word)


def _unspaced_pairs(words: list[str]) -> Iterator[str]:
    for first, second in pairwise(words):
        if all("\u3040" <= word[0] <= "\u9fff" and word not in PARTICLES for word in (first, second)):
            yield first + second


def _normal(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFC", word).casefold()


class PrivateWords:
    """The digests of one session's private words, ready to redact with. It is false if there are none."""

    def __init__(self, digests: Iterable[tuple[str, int, str]] = (), folder: str = "") -> None:
        """Take each digest as its key, the length of its word, and the digest itself.

        The session's `folder` is recorded in any case, and stays whole so that the paths below it can be found.
        """
        self._folder = folder if len(folder) > 1 else ""
        self._by_length: dict[int, dict[str, set[str]]] = {}
        for key, length, digest in digests:
            self._by_length.setdefault(length, {}).setdefault(key, set()).add(digest)
        self._longest = max(self._by_length, default=0)
        self._redacted: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._by_length)

    def redact(self, text: str) -> str:
        """Replace each private word, in any case, and whatever punctuation stands inside it."""
        if not self:
            return text
        pieces = text.split(self._folder) if self._folder else [text]
        return self._folder.join(_CHUNK.sub(self._redact_chunk, piece) for piece in pieces)

    def redact_json(self, value: Any, *, names: bool = True) -> Any:
        """Redact every string and number in a JSON value. With `names` off, the outermost object keeps its keys."""
        if not self or value is None or isinstance(value, bool):
            return value
        if isinstance(value, dict):
            return {self.redact(name) if names else name: self.redact_json(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.redact_json(item) for item in value]
        redacted = self.redact(str(value))
        return value if redacted == str(value) else redacted

    def _redact_chunk(self, match: re.Match[str]) -> str:
        chunk = match[0]
        if chunk not in self._redacted:
            pieces: list[str] = []
            end = 0
            for start, stop in self._private_ranges(chunk):
                if start > end or not pieces:
                    pieces += [chunk[end:start], REDACTED]
                end = max(end, stop)
            self._redacted[chunk] = "".join(pieces) + chunk[end:]
        return self._redacted[chunk]

    def _private_ranges(self, chunk: str) -> Iterator[tuple[int, int]]:
        words = [(_normal(word[0]), word.start(), word.end()) for word in _WORD.finditer(chunk)]
        for index, (first, start, _) in enumerate(words):
            joined = ""
            for word, _, end in words[index : index + _MAX_PARTS]:
                joined += word
                if self._holds(joined) or self._ends_with_one(joined, len(first)):
                    yield start, end
                if len(joined) >= self._longest + len(first):
                    break
            if any(self._holds(first[:length]) for length in self._by_length if _JOINED_LENGTH <= length < len(first)):
                yield start, words[index][2]

    def _ends_with_one(self, joined: str, first_length: int) -> bool:
        """True if a private word begins inside the first word of `joined`, and runs to its end."""
        lengths = (length for length in self._by_length if length >= _JOINED_LENGTH)
        return any(self._holds(joined[-length:]) for length in lengths if 0 < len(joined) - length < first_length)

    def _holds(self, word: str) -> bool:
        return any(_digest(key, word) in digests for key, digests in self._by_length.get(len(word), {}).items())


class PrivateWordFiles:
    """The folder of a home that holds each session's digests. A line has a position, a key, a length and a digest."""

    def __init__(self, home: str) -> None:
        self._folder = os.path.join(home, FOLDER)

    def add(self, session: str, spans: Iterable[str], since: int) -> None:
        """Note the unusual words of these spans, which are private from the position `since` onwards."""
        if words := {word for span in spans for word in unusual_words(span)}:
            with self._appending(session) as (known, new):
                key = known[0].split()[1] if known else os.urandom(16).hex()
                new += [f"{since} {key} {len(word)} {_digest(key, word)}" for word in words]

    def inherit(self, session: str, parent: str | None) -> None:
        """Give a fork or a sub-agent its parent's words. Where the harness names no parent, it gets every session's."""
        paths = self._paths() if parent is None else [self._path(parent)]
        if lines := [line for path in paths if path != self._path(session) for line in _read(path)]:
            with self._appending(session) as (_, new):
                new += lines

    def words(self, session: str, position: int | None = None, folder: str = "") -> PrivateWords:
        """Return the words that are private in a session at a position, by default now."""
        path = self._path(session)
        lines = [line.split() for line in _read(path)]
        with contextlib.suppress(FileNotFoundError):  # It has just expired.
            if lines and time.time() - os.stat(path).st_mtime > _TOUCH_SECONDS:
                os.utime(path)
        in_force = (line for line in lines if position is None or int(line[0]) <= position)
        return PrivateWords(((key, int(length), digest) for _, key, length, digest in in_force), folder)

    def last_used(self) -> dict[str, float]:
        """Return when each session's words were last needed, to the hour, in seconds since 1970."""
        times = {}
        for path in self._paths():
            with contextlib.suppress(FileNotFoundError):  # Another process has just deleted it.
                times[bytes.fromhex(os.path.basename(path)).decode(errors="ignore")] = os.stat(path).st_mtime
        return times

    def delete(self, session: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._path(session))

    @contextlib.contextmanager
    def _appending(self, session: str) -> Iterator[tuple[list[str], list[str]]]:
        """Yield the file's lines and a list to fill with new ones. A word is added again only if it is now earlier."""
        os.makedirs(self._folder, 0o700, exist_ok=True)
        with open(self._path(session), "a", encoding="ascii", opener=_open_privately) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            known, new = _read(self._path(session)), list[str]()
            yield known, new
            earliest = {word: int(since) for since, _, word in (line.partition(" ") for line in known)}
            for line in new:
                since, _, word = line.partition(" ")
                if word not in earliest or int(since) < earliest[word]:
                    earliest[word] = int(since)
                    # The line break comes first, so that a line which a full disk cut short spoils no other.
                    file.write(f"\n{line}")

    def _path(self, session: str) -> str:
        return os.path.join(self._folder, session.encode(errors="replace")[:120].hex() or "00")

    def _paths(self) -> list[str]:
        names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        return [os.path.join(self._folder, name) for name in names if re.fullmatch(r"(?:[0-9a-f]{2})+", name)]


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _read(path: str) -> list[str]:
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            return re.findall(r"(?m)^-?[0-9]+ [0-9a-f]{32} [0-9]+ [0-9a-f]{16}$", file.read())
    except (FileNotFoundError, NotADirectoryError):
        return []


def _digest(key: str, word: str) -> str:
    return hashlib.blake2b(word.encode(errors="replace"), key=key.encode(), digest_size=8).hexdigest()
