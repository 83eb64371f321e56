"""English words: for the rules that compare one sentence with another, and for messages."""

import re
import unicodedata
from functools import lru_cache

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
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ments?|ings?|ed|es|(?<!s)s|e)$")
_DOUBLED = re.compile(r"(?<=\w)([a-z])\1$")
_ACCENT = re.compile(r"[\u0300-\u036f]")


def words(text: str) -> list[str]:
    """In lower case and without accents."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return _WORD.findall(text.casefold())


@lru_cache(8192)
def stem(word: str) -> str:
    """Rough: it only has to make "commits" and "committing" the same."""
    return _DOUBLED.sub(r"\1", _ENDING.sub("", word))


def terms(text: str) -> set[str]:
    """The stems of the words that carry its meaning."""
    return {stem(word) for word in words(text) if word not in STOP_WORDS}


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
