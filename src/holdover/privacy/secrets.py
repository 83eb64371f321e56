"""Redacts credentials, which it finds by their shape, by where they stand, or by the name that they are assigned to."""

from collections.abc import Iterable

from holdover.privacy import assignments, places, tokens
from holdover.privacy.rules import Rule, Span, compiled
from holdover.privacy.values import REDACTED

__all__ = ["REDACTED", "RULES", "VERSION", "is_secret_field", "redact"]

VERSION = 2
"""Raise this when the rules learn a new shape. Each home then applies them to what it has stored."""

RULES = places.RULES + tokens.RULES

_SHORTEST = len("pw=abcd")
_PLACE_HINTS = [(hint, rule) for rule in places.RULES for hint in rule.hints]
_TOKEN_HINTS = [(hint, rule) for rule in tokens.RULES for hint in rule.hints]


def redact(text: str, *, guess: bool = True, removed: set[str] | None = None) -> str:
    """Replace each secret with `[REDACTED]`, and add it to `removed`.

    With `guess`, a long random value near a telling name counts as a secret too.
    """
    if len(text) < _SHORTEST:
        return text
    lower = _lower(text)
    redacted = text
    for rule in (*_hinted(_PLACE_HINTS, lower), *_token_rules(text)):
        redacted = _blank(redacted, rule.find(redacted), removed)
    if redacted != text:
        lower = _lower(redacted)
    return _blank(redacted, assignments.find(redacted, lower, guess=guess), removed)


def is_secret_field(name: str, value: str, *, guess: bool = True) -> bool:
    """True if a JSON member with this name and value is a secret."""
    return assignments.is_secret_field(name, value, guess=guess)


def _lower(text: str) -> str:
    """Return the text in lower case, with each character in its place. Only the dotted I would become two."""
    return text.replace("İ", "I").lower()


def _hinted(hints: list[tuple[str, Rule]], text: str) -> Iterable[Rule]:
    return {rule.name: rule for hint, rule in hints if hint in text}.values() if text else ()


def _token_rules(text: str) -> list[Rule]:
    """Return the rules for tokens that match. They are tried on the few words that could hold one, which is quick."""
    words = [word for word in text.split() if len(word) >= tokens.SHORTEST]
    candidates = " ".join(filter(compiled(tokens.SIGN).search, words))
    return [rule for rule in _hinted(_TOKEN_HINTS, candidates.lower()) if compiled(rule.pattern).search(candidates)]


def _blank(text: str, spans: Iterable[Span], removed: set[str] | None) -> str:
    kept, reached = [], 0
    for start, end in spans:
        kept.append(text[reached:start])
        reached = end
        if removed is not None:
            removed.add(text[start:end])
    return REDACTED.join([*kept, text[reached:]])
