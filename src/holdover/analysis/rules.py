"""A rule is data: a name, a pattern, and the examples that show what it does and does not match."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Rule:
    """One named judgement of text.

    The pattern is searched for, so a rule about the start or the whole of a text anchors itself. Flags go inline, as in
    `(?i)`. One test walks every rule that a module of `analysis` holds, alone or in a tuple, list or dictionary, and
    checks its examples.
    """

    name: str
    pattern: str
    examples: tuple[str, ...]
    counter_examples: tuple[str, ...]

    @cached_property
    def regex(self) -> re.Pattern[str]:
        """Return the pattern, compiled on first use so that importing a table of rules costs little."""
        return re.compile(self.pattern)

    def search(self, text: str) -> re.Match[str] | None:
        """Return the first match anywhere in the text."""
        return self.regex.search(text)

    def matches(self, text: str) -> bool:
        """Return whether the rule applies to the text."""
        return self.regex.search(text) is not None


def first_match(rules: Iterable[Rule], text: str) -> Rule | None:
    """Return the first of the rules that applies to the text."""
    return next((rule for rule in rules if rule.matches(text)), None)
