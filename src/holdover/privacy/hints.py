"""Finds which of many words a text holds, so that only the patterns which need one of them are tried on it."""

from collections.abc import Callable, Iterable
from functools import cached_property


class Hints:
    """A set of strings to look for, each of which may overlap another in the text."""

    def __init__(self, hints: Iterable[str]) -> None:
        self._hints = tuple(dict.fromkeys(hints))

    def found_in(self, text: str) -> set[str]:
        """Return the hints that the text holds."""
        return self._search(text)

    def one_by_one(self, text: str) -> set[str]:
        """Return the same as `found_in`, with the standard library alone."""
        return {hint for hint in self._hints if hint in text}

    @cached_property
    def _search(self) -> Callable[[str], set[str]]:
        try:
            from ahocorasick_rs import BytesAhoCorasick, Implementation
        except ImportError:  # A plugin's first hooks run on a bare Python, and a new Python has no build of it.
            return self.one_by_one
        automaton = BytesAhoCorasick([hint.encode() for hint in self._hints], implementation=Implementation.DFA)

        def in_one_pass(text: str) -> set[str]:
            # For `bytes` it would release the interpreter's lock, and then wait for it behind a busy thread.
            data = bytearray(text, "utf-8", "surrogatepass")
            return {self._hints[index] for index, _, _ in automaton.find_matches_as_indexes(data, overlapping=True)}

        return in_one_pass
