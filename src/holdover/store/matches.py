"""What the text index is given, and what it can be asked for."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Phrase:
    text: str
    prefix: bool = False


@dataclass(frozen=True, slots=True)
class Combined:
    operator: Literal["AND", "OR", "NOT"]
    parts: tuple["Match", ...]


Match = Phrase | Combined
Row = tuple[int, str, int]
"""An entry's id, its text, and its project's id."""
