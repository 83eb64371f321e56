"""Reduces an instruction to what it asks for and what it rules out, so that two can be compared."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from holdover.analysis.prompts.imperatives import NOT, straighten
from holdover.analysis.rules import Rule
from holdover.text.words import stem

FOR_GOOD = (
    r"from now on|going forward|from here on|in (?:the )?future|as a rule|for good|ever again|any ?more"
    r"|(?:^(?:in|for) this|(?:in|for) (?:all|every|any))(?: my| of my)? (?:repo(?:sitor(?:y|ies))?|project|codebase)s?"
)
NEGATION = Rule(
    "rules out what follows",
    rf"(?i)\b(?:{NOT}|not|no|avoid|stop|quit|refrain from|hold off|instead of|rather than|over|without|leave)\b",
    ("use httpie instead of curl",),
    ("write a note",),
)
CONDITION = Rule(
    "condition",
    r"(?i)\b(?:until|unless|before|without|because|since|while|yet|if|when)\b.*",
    ("Don't merge until CI passes",),
    ("Don't merge",),
)
REASON = Rule(
    "reason", r"(?i)\b(?:because|since|so that|otherwise|as it)\b.*", ("Use the mock because it is slow",), ("Use it",)
)
LASTING_MARK = Rule(
    "words that only say that it lasts",
    rf"(?i)\b(?:{FOR_GOOD}|in this (?:repo|project)|remember(?: to| that| this)?"
    r"|make sure(?: to| you)?|be sure to)\b[:,]?",
    ("From now on, use tabs", "Remember to lint"),
    ("Use tabs",),
)

_CLAUSE_END = re.compile(r"[,;]|\s[-–—]+\s|\bbut\b")
_FALSE_NEGATION = re.compile(r"(?i)don'?t forget to|^no\b[,!]")
_GENERAL_VERB = re.compile(r"\b(us(?=e\b|ing\b)|touch|edit|chang|modif|run|add)")
_WORD = re.compile(r"[^\W_]+")
_EMPTY_WORDS = frozenset(
    _WORD.findall(
        """a an the to of in on at for with from by and or but so it its this that these those them any anything all
        some my your our me you we i is are be do does please just now again also too ok okay yes yeah ever always only
        more use using touch edit editing change changes changing modify modifying make making run running add adding
        file files folder directory dir code then about prefer want let s alone anymore here there going forward instead
        actually can should must go ahead everything stuff things thing work up"""
    )
)


class Stance(NamedTuple):
    """The terms of what a sentence asks for, and those of each thing that it rules out."""

    asked: list[str]
    banned: list[list[str]]


def core(sentence: str) -> str:
    """Return an instruction without its reason, and without the words that only say that it is to last."""
    unmarked = LASTING_MARK.regex.sub("", REASON.regex.sub("", straighten(sentence)))
    return " ".join(unmarked.split()).strip(" ,:")


def subject_terms(text: str, reduce: Callable[[str], str] = stem) -> list[str]:
    """Return, in order, the stems of the words that say what an instruction is about."""
    return [reduce(word) for word in _WORD.findall(text.lower()) if word not in _EMPTY_WORDS]


def general_verbs(sentence: str) -> set[str]:
    """Return the roots of verbs such as "touch" and "run", which `subject_terms` leaves out."""
    return set(_GENERAL_VERB.findall(sentence.lower()))


@lru_cache(512)
def stance(sentence: str, reduce: Callable[[str], str] = stem) -> Stance:
    """Return what a sentence asks for and what it rules out, leaving its conditions aside."""
    asked: list[str] = []
    banned: list[list[str]] = []
    for clause in _CLAUSE_END.split(_FALSE_NEGATION.sub("", straighten(sentence))):
        wanted, *unwanted = NEGATION.regex.split(CONDITION.regex.sub("", clause))
        asked += subject_terms(wanted, reduce)
        banned += [ban for each in unwanted if (ban := subject_terms(each, reduce))]
    return Stance(asked, banned)
