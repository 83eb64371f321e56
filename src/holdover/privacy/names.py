"""Finds the names in a text that tell of a secret, such as `DB_PASSWORD` and `apiKey`."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from holdover.privacy.hints import Hints
from holdover.privacy.rules import compiled


class Kind(IntEnum):
    """How surely a name's value is a secret."""

    ORDINARY = 0
    TELLING = 1
    """It may be one, if it is long and random."""
    SECRET = 2
    PASSWORD = 3
    """It is one even if it is short, or a word."""


class Name(NamedTuple):
    """A name that tells of a secret, and where it stands in the text."""

    text: str
    kind: Kind
    start: int
    end: int


# Every name that is not ordinary holds one of these.
_STEMS = (
    "pass",
    "pw",
    "secret",
    "token",
    "key",
    "cred",
    "auth",
    "_pat",
    "salt",
    "signature",
    "contrase",
    "hmac",
    "psk",
    "密码",
    "sonar.login",
    "nonce_",
)
_ANY_STEM = Hints(_STEMS)
_FIRST_WORDS = ("api ", "secret ", "access ")
"""These make one name with a "key" that follows, as in "API key"."""
_REST_OF_NAME = r"[\wñ-]{0,40}+(?![\w-])"
_NAME_BACKWARDS = r"(?:(?![ntr]\\|2200u\\|[\da-fA-F]{2}%)[\w.-]){0,60}"
_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-zñ]+|\d+|密码"

# These are matched against a name's words, joined by spaces.
_QUALIFIERS = r"(?: (?:\d+|v \d|prod|production|staging|dev|test|live|old|new|value|base 64|b 64|plain|raw))*"
_PASSWORD = (
    r"(?:pass ?(?:word|wd|phrase)|passwort|密码|\bpsk|contrase[nñ]a"
    r"|\w (?:pass|pwd|pw)|(?:store|key|require|ssh|db|bind)pass)"
)
_SECRET = (
    r"(?:secret(?: ?key(?: ?base)?| string)?|token|credentials?|masterauth|rediscli auth|client key data"
    r"|sonar login|(?:auth|nonce|logged in) (?:salt|key)"
    r"|(?:api|access|private|priv|auth|signing|encryption|master|account|license|service|app|session|storage"
    r"|subscription|jwt|hmac|aes|admin|deploy|consumer|application|functions|preshared|pre shared|webhook) ?key)"
)
_TELLING = (
    r"\b(?:\w*(?:secret|token|password|passwd|apikey)s?|keys?|pwd?|creds?|credentials?|auth|authorization|pat|salt"
    r"|signature|hmac)\b"
)
# A name with one of these words is about a secret, or about a key that is none.
_HARMLESS = (
    r"\b(?:public|pub|publishable|site|(?<!secret )ids?|uuid|hash|sha|digest|checksum|fingerprint|commit"
    r"|path|file|dir|url|name|cache|idempotency|primary|foreign|partition|sort|row|object|page|cursor|continuation"
    r"|address|host|chars|alphabet|gpg|thought)\b"
)


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind:
    """Classify a name by its words, however they are joined."""
    lower = name.lower()
    if not any(stem in lower for stem in _STEMS):
        return Kind.ORDINARY
    words = " ".join(compiled(_WORD).findall(name)).lower()
    if compiled(rf"{_PASSWORD}{_QUALIFIERS}$").search(words) or name == "Pwd":
        # `firstPass` and `--first-pass` are steps of some work.
        is_step = words.endswith(" pass") and not re.search(r"(?i)[_.]pass$|(?:db|smtp|user|admin)-?pass$", name)
        return Kind.ORDINARY if is_step else Kind.PASSWORD
    if re.search(r"(?:page|continuation|next|sync|cancellation|public|existing) (?:api )?(?:token|key|secret)$", words):
        return Kind.ORDINARY
    if compiled(rf"{_SECRET}{_QUALIFIERS}$").search(words) or name in ("pass", "pwd", "pw", "_auth"):
        return Kind.SECRET
    if name.isupper() and name.endswith("_PAT"):
        return Kind.SECRET
    if compiled(_TELLING).search(words) and not compiled(_HARMLESS).search(words):
        return Kind.TELLING
    return Kind.ORDINARY


def find(text: str, lower: str) -> Iterator[Name]:
    """Yield the names that are not ordinary, in order. `lower` is the text in lower case, and of the same length."""
    starts: dict[int, int] = {}
    for stem in sorted(_ANY_STEM.found_in(lower), key=_STEMS.index):
        for match in compiled(stem + _REST_OF_NAME).finditer(lower):
            starts[match.end()] = match.start()
    for end, start in sorted(starts.items()):
        before = compiled(_NAME_BACKWARDS).match(text[max(start - 61, 0) : start][::-1])
        first = start - (before.end() if before else 0)
        if lower.endswith(_FIRST_WORDS, 0, first) and lower[first:end] == "key":
            first -= len(next(word for word in _FIRST_WORDS if lower.endswith(word, 0, first)))
        is_system_file = text.endswith("/etc/passwd", 0, end)
        if (kind := kind_of(text[first:end])) and not is_system_file:
            yield Name(text[first:end], kind, first, end)
