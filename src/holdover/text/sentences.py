"""Cuts text into sentences. Everything that needs sentences gets them here."""

import re

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)(?<!vs\.)(?<!\s\.)\s+|(?<=[。！？])|\n")
_SEMICOLON = re.compile(r"(?<=;)\s+")
_WRAP = re.compile(r"\n(?![^\S\n]*(?:[-*#>]|\d+\.|\n|[A-Z]))")


def split_sentences(text: str, *, at_semicolons: bool = False) -> list[str]:
    """Return the sentences of a text, stripped. A line break ends one too, and an abbreviation such as "e.g." does not.

    With `at_semicolons`, the statements that a semicolon joins count as sentences of their own.
    """
    pieces = _SENTENCE_END.split(text)
    if at_semicolons:
        pieces = [statement for piece in pieces for statement in _SEMICOLON.split(piece)]
    return [piece.strip() for piece in pieces if piece.strip()]


def unwrap(markdown: str) -> str:
    """Join the lines of hard-wrapped Markdown, so that a sentence that runs over two lines stays one."""
    return _WRAP.sub(" ", markdown)
