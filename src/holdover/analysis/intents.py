"""Tells which of the agent's stated intents a later reply has taken back or overtaken."""

import re
from collections.abc import Iterable

from holdover.analysis.filler import LOOKS_INTO
from holdover.analysis.passages import ANNOUNCES, TRIES
from holdover.analysis.replies import NAMES_CAUSE, TAKES_BACK
from holdover.analysis.rules import Rule
from holdover.text.sentences import split_sentences
from holdover.text.words import terms

INTENDS = Rule(
    "states an intent",
    r"(?i)\b(?:let me|let['’]s|(?:i|we)(?:['’]ll| will| should| need to)|i['’]m going to|the (?:plan|fix) is to"
    r"|(?:can|should|will) be (?:removed|deleted|dropped))\b|\Anow [a-z]+ (?:the |`)|讓我|让我|我來|我来",
    ("It is unused, so I'll remove it.", "Now remove `tax`.", "The helper can be deleted."),
    ("I removed the helper.",),
)
ASKS_WHETHER = Rule(
    "leaves it open",
    r"(?i)\b(?:if|whether|what|which|when|why|verify|check)\b[^,;]{0,80}\bstill\b|[?？]\Z",
    ("Let me see if `tax` is still needed.", "Shall I keep it?"),
    ("`tax` is still needed.",),
)
CODE_NAME = Rule(
    "name in the code",
    r"\b[A-Za-z][a-z\d]{0,40}(?:[A-Z_]\w{1,60})\b|(?<=`)[\w./-]{2,80}(?=(?:\(\))?`)",
    ("totalPrice", "total_price", "`tax()`"),
    ("the total price",),
)

_JUDGED_CHARS = 800
_KEPT_CHARS = 240
_CLAUSE_END = re.compile(r"[,;:.—]\s| (?:and|but|so|for|since|because|before|after|as|by|in|to) ")
_VAGUE_WORDS = "change fix approach code import one earlier previous last good actually instead"
# Each match of `TAKES_BACK` has one of these. Few replies do, and the others are spared its slow pattern.
_HINTS = (
    *("still", "after all", "thought", "cratch that", "mind", "decided", "I won", "I will not", "I shouldn", "o need"),
    *("I can't", "I can’t", "keep", "leave", "revert", "undo", "I kept", "I left", "I restored"),
    *("保留", "仍然", "改回"),
)


def retraction_in(reply: str) -> str:
    """Return the sentences with which a reply takes back an intent, or an empty string."""
    opening = reply[:_JUDGED_CHARS]
    if not any(hint in opening for hint in _HINTS) or not TAKES_BACK.matches(opening):
        return ""
    sentences = (each for each in split_sentences(opening) if TAKES_BACK.matches(each))
    return " ".join(each for each in sentences if not ASKS_WHETHER.matches(each))[:_KEPT_CHARS]


def is_taken_back(statement: str, retractions: Iterable[str]) -> bool:
    """Return whether a statement tells an intent to change something, which one of these later retractions names."""
    if not INTENDS.matches(statement) or LOOKS_INTO.matches(statement) or TAKES_BACK.matches(statement):
        return False
    return any(_is_about(statement, retraction) for retraction in retractions)


def without_closing_intent(reply: str) -> str:
    """Return a reply without the announcement with which it ends, however long that is.

    It is for a reply after which the agent only looked around and then spoke again. What promises no change
    stays, as do a cause and an attempt.
    """
    reply = reply.rstrip()
    for sentence in reversed(split_sentences(reply.rpartition("\n")[2])):
        stays = any(rule.matches(sentence) for rule in (NAMES_CAUSE, TRIES, TAKES_BACK, LOOKS_INTO))
        if stays or not (ANNOUNCES.matches(sentence.replace("’", "'")) and INTENDS.matches(sentence)):
            break
        reply = reply.removesuffix(sentence).rstrip()
    return reply


def _is_about(statement: str, retraction: str) -> bool:
    """Return whether a statement has a retraction's subject: its first name from the code, or the words at its cue."""
    if name := CODE_NAME.search(retraction):
        return name[0] in CODE_NAME.regex.findall(statement)
    clause = next(filter(TAKES_BACK.matches, _CLAUSE_END.split(retraction)), "")
    subject = terms(TAKES_BACK.regex.sub(" ", clause)) - terms(_VAGUE_WORDS)
    return bool(subject) and subject <= terms(statement)
