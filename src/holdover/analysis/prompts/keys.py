"""Makes the key of a learned sentence, which is the same for two wordings of it. Its memory's id follows from it.

A key is a stored format and must never change. The marker of a forgotten rule holds only the id, and so do exports and
other machines, so under a new key the rule would come back and pins and supersessions would be lost. That is why words
are cut here by two fixed lists of endings, and not by the stemmer, whose stems differ from release to release.
"""

import hashlib
import re

from holdover.analysis.prompts.stance import CONDITION, core, general_verbs, stance, subject_terms
from holdover.text.words import STOP_WORDS, words


def instruction_key(sentence: str) -> str:
    """Return the key of an instruction: what it asks, what it bans, on what condition, and with which verbs."""
    said = core(sentence)
    asked, banned = stance(said, _cut_for_instruction)
    condition = [term for found in CONDITION.regex.findall(said) for term in subject_terms(found, _cut_for_instruction)]
    verbs = {"edit" if verb in ("touch", "chang", "modif") else verb for verb in general_verbs(said)}
    return _digest(repr((sorted(set(asked)), sorted(map(sorted, banned)), sorted(condition), sorted(verbs - {"us"}))))


def statement_key(sentence: str) -> str:
    """Return the key of a fact or a decision: its telling words, in any order."""
    return _digest(" ".join(sorted({_cut_for_statement(word) for word in words(sentence) if word not in STOP_WORDS})))


def _cut_for_instruction(word: str) -> str:
    return re.sub(r"(?<=\w)(\w)\1$", r"\1", re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", word))


def _cut_for_statement(word: str) -> str:
    return re.sub(r"(?<=\w)([a-z])\1$", r"\1", re.sub(r"(?<=\w{3})(?:ations?|ments?|ings?|ed|es|(?<!s)s|e)$", "", word))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()
