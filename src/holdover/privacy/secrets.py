"""Redacts credentials, which it finds by their shape, by where they stand, or by the name that they are assigned to."""

from collections.abc import Iterable, Sequence

from holdover.privacy import assignments, places, tokens
from holdover.privacy.hints import Hints
from holdover.privacy.rules import Rule, Span, compiled
from holdover.privacy.values import REDACTED

__all__ = ["REDACTED", "RULES", "VERSION", "is_secret_field", "redact"]

VERSION = 2
"""Raise this when the rules learn a new shape. Each home then applies them to what it has stored."""

RULES = places.RULES + tokens.RULES

_SHORTEST = len("pw=abcd")


class _RulesByHint:
    """Picks the rules whose hints a text holds."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._numbers: dict[str, list[int]] = {}
        for number, rule in enumerate(rules):
            for hint in rule.hints:
                self._numbers.setdefault(hint, []).append(number)
        self._hints = Hints(self._numbers)

    def worth_trying(self, lower: str) -> list[Rule]:
        """Return, in their order, the rules that may match a text which is given in lower case."""
        numbers = {number for hint in self._hints.found_in(lower) for number in self._numbers[hint]}
        return [self._rules[number] for number in sorted(numbers)]


_PLACES, _TOKENS = _RulesByHint(places.RULES), _RulesByHint(tokens.RULES)


def redact(text: str, *, guess: bool = True, removed: set[str] | None = None) -> str:
    """Replace each secret with `[REDACTED]`, and add it to `removed`.

    With `guess`, a long random value near a telling name counts as a secret too.
    """
    if len(text) < _SHORTEST:
        return text
    lower = _lower(text)
    redacted = text
    for rule in (*_PLACES.worth_trying(lower), *_token_rules(text)):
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


def _token_rules(text: str) -> list[Rule]:
    """Return the rules for tokens that match. They are tried on the few words that could hold one, which is quick."""
    words = {word for word in text.split() if len(word) >= tokens.SHORTEST}
    if not (candidates := " ".join(filter(compiled(tokens.SIGN).search, words))):
        return []
    return [rule for rule in _TOKENS.worth_trying(candidates.lower()) if compiled(rule.pattern).search(candidates)]


def _blank(text: str, spans: Iterable[Span], removed: set[str] | None) -> str:
    kept, reached = [], 0
    for start, end in spans:
        kept.append(text[reached:start])
        reached = end
        if removed is not None:
            removed.add(text[start:end])
    return REDACTED.join([*kept, text[reached:]])
