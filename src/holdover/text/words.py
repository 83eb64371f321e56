"""Cuts text into words and stems, for the rules that compare one sentence with another."""

import re
import threading
import unicodedata
from functools import lru_cache

import snowballstemmer

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about above after again against all also am an and any are as at be because been before being below between
        both but by can could d did didn do does doesn doing don down during each few for from further had has have
        having he her here hers herself him himself his how i if in into is isn it its itself just ll m me might more
        most my myself no nor not now of off on once only or other our ours out over own please re s same she should so
        some such t than that the their theirs them themselves then there these they this those through to too under
        until up us ve very was we were what when where which while who whom whose why will with would you your
        yours""",
    )
)

_WORD = re.compile(r"[^\W_]+")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_SHORTEST_PREFIX = 3

_STEMMER = snowballstemmer.stemmer("english")
_STEMMER_LOCK = threading.Lock()  # A stemmer keeps the word that it is working on.


def words(text: str) -> list[str]:
    """Return the words of a text, in lower case and without accents."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return _WORD.findall(text.casefold())


@lru_cache(8192)
def stem(word: str) -> str:
    """Return the Snowball stem of an English word in lower case, so that "commits" and "committing" are the same.

    Stems differ between releases of Snowball, so no id may be made of them.
    """
    with _STEMMER_LOCK:
        return str(_STEMMER.stemWord(word))


def stem_prefix(word: str) -> str:
    """Return the start that a word shares with its stem, with which its other forms can be found in plain text.

    The stem itself will not do: that of "retry" is "retri".
    """
    shared = stem(word)
    while not word.startswith(shared):
        shared = shared[:-1]
    return shared if len(shared) >= _SHORTEST_PREFIX else word


def terms(text: str) -> set[str]:
    """Return the stems of the words that carry a text's meaning."""
    return {stem(word) for word in words(text) if word not in STOP_WORDS}


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, as in "1 file" and "1,200 files"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
