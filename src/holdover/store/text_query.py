"""Defines the rows that the text index is given, and the queries that it can be asked."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Phrase:
    """Words that must stand together. With `prefix`, the last may be the start of a word."""

    text: str
    prefix: bool = False


@dataclass(frozen=True, slots=True)
class Combined:
    """Several queries joined by one operator."""

    operator: Literal["AND", "OR", "NOT"]
    parts: tuple["Match", ...]


Match = Phrase | Combined
Row = tuple[int, str, int]
"""An entry's id, its text, and its project's id."""
