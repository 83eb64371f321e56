"""Defines what a rule for secrets is made of.

Every repeat in a pattern is bounded, or is possessive and cannot be entered again from within, so that redaction takes
linear time. Patterns are compiled when they are first needed, which keeps the hook's start short.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from holdover.privacy.values import is_literal

Span = tuple[int, int]

QUOTE = r"""(?:\\{0,7}["'`]|&quot;|\\{1,4}u0022)"""
"""A quotation mark, also in HTML, and in JSON that is quoted in JSON."""
NEW_LINE = r"(?:(?:\r?\n|\\{1,4}n)(?:[ ]{0,8}\d{1,6}[→\t:-])?[+-]?[ \t]{0,40}+)"
"""A line break, with the number that a tool puts before the next line, a diff's sign, and the indentation."""


class Rule(NamedTuple):
    """A secret that is known by its own shape, or by the command or the document around it."""

    name: str
    hints: tuple[str, ...]
    """The pattern runs only on text that holds one of these, in lower case."""
    pattern: str
    """Its group `s` is the secret; without one, the whole match."""
    examples: tuple[str, ...]
    """The secret stands between « and »."""
    counter_examples: tuple[str, ...]
    accept: Callable[[str], bool] = is_literal
    within: Callable[[re.Match[str]], Iterator[Span]] | None = None
    """For a match that holds several secrets, such as a table, this finds them."""

    @property
    def example(self) -> str:
        """Return the first example as plain text."""
        return self.examples[0].replace("«", "").replace("»", "")

    def find(self, text: str) -> Iterator[Span]:
        """Yield where the rule's secrets are, in order."""
        pattern = compiled(self.pattern)
        group = pattern.groupindex.get("s", 0)
        for match in pattern.finditer(text):
            for start, end in self.within(match) if self.within else [match.span(group)]:
                if self.accept(text[start:end]):
                    yield start, end


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern once."""
    return re.compile(pattern, re.ASCII)
