"""Says what a prompt is about, in a few of its own words."""

import re

from holdover.analysis.prompts import continuation
from holdover.analysis.prompts.authorship import own_sentences
from holdover.analysis.prompts.imperatives import directive_rule
from holdover.analysis.rules import Rule

_SENTENCES = 6

PLEASANTRY = Rule(
    "opening pleasantry",
    r"(?i)^(?:(?:ok|okay|alright|so|now|yes|yeah|and|also|then|please|hmm+|thanks"
    r"|(?:can|could|would) (?:you|we)|let'?s)\b\W*)+",
    ("ok, can you fix the cart",),
    ("Fix the cart",),
)
_BEFORE_CLAUSE = re.compile(r"(?=[,;(] ?| [-–—] | but | and | without )")


def topic_of(text: str) -> str:
    """Return the first clause that asks for some work. It is never an instruction, since later sessions see it."""
    for sentence in own_sentences(text)[:_SENTENCES]:
        clause = PLEASANTRY.regex.sub("", _task_in(sentence))
        if len(clause.split()) >= 2 and not continuation.is_bare(clause):
            return clause
    return ""


def _task_in(sentence: str) -> str:
    """Return the sentence up to the first clause that says how to work."""
    kept = ""
    for clause in _BEFORE_CLAUSE.split(sentence[:400]):
        if directive_rule(clause.lstrip(",;( -–—")):
            break
        kept += clause
    return "" if directive_rule(kept) else kept
