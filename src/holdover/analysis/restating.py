"""Tells whether a document, such as an agent's instruction file, already says what a memory says."""

import re
from collections.abc import Sequence
from functools import lru_cache

from holdover.analysis.rules import Rule
from holdover.text.sentences import split_sentences, unwrap
from holdover.text.words import terms

_SHARE_OF_TERMS = 0.8

NEGATED = Rule("negated", r"(?i)\b(?:not|never|no|avoid|without)\b|n['’]t\b", ("Don't use yarn",), ("Use yarn",))


def is_said_in(documents: Sequence[str], content: str) -> bool:
    """Return whether one sentence of the documents says the same as `content`, in much the same words."""
    if not documents:
        return False
    wanted, negated = _terms(content), NEGATED.matches(content)
    numbers = {term for term in wanted if term[0].isdecimal()}
    return bool(wanted) and any(
        _plain(content) in _plain(document)
        or any(
            len(wanted & said) >= _SHARE_OF_TERMS * len(wanted) and numbers <= said and negated == denies
            for said, denies in _sentences(document)
        )
        for document in documents
    )


@lru_cache(256)
def _plain(text: str) -> str:
    return " ".join(re.sub(r"[`*_]", "", text).casefold().split()).rstrip(".")


@lru_cache(1024)
def _terms(content: str) -> set[str]:
    return terms(content)


@lru_cache(16)
def _sentences(document: str) -> list[tuple[set[str], bool]]:
    """Return the terms of each sentence, and whether it is negated."""
    sentences = split_sentences(unwrap(document), at_semicolons=True)
    return [(terms(sentence), NEGATED.matches(sentence)) for sentence in sentences]
