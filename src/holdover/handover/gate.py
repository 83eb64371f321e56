"""Decides whether what a search found bears on a prompt, and which passages of it to quote. Pure.

A lookalike does more harm than silence, so the thresholds are set for few false alarms. `make eval` measures them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from holdover.analysis.prompts.purpose import Purpose
from holdover.search.ranking import Scored
from holdover.search.text import ASSISTANT, CHECKPOINT, PLAN, ROLES, SUBAGENT, SUMMARY, USER


@dataclass(frozen=True, slots=True)
class Gate:
    """How the strength of a match is measured, and how strong it must be."""

    per_word: float
    """What each rare word adds that is shared. A long prompt shares only a small part of its words with any passage."""
    least: float
    """The least strength that passes."""
    amendment: float
    """The least with which a later revision must match what it may revise."""
    least_similarity: float | None = None
    """None where there is no model."""

    def strength(self, found: Scored) -> float:
        """Return how strongly a passage matches, on a scale that does not depend on what else was found."""
        words = (found.own + found.coverage) / 2 + self.per_word * min(found.weight, _MOST_WORDS)
        if self.least_similarity is None:
            return words
        similarity = found.similarity or 0
        return words + similarity if similarity >= self.least_similarity else 0


WITH_MODEL = Gate(per_word=0.075, least=1.12, amendment=0.95, least_similarity=0.42)
BY_KEYWORDS = Gate(per_word=0.15, least=0.95, amendment=0.6)

_MOST_WORDS = 5.5
# How many rare words a prompt must share with a passage, at the opening of a session and later. Later prompts mostly
# speak of the conversation that they are in. A chore, and any prompt that is not listed, gets only the user's rules.
_LEAST_WORDS: dict[tuple[Purpose, bool], float] = {
    ("question about the past", True): 1.1,
    ("question about the past", False): 1.5,
    ("question", True): 1.4,
    ("problem", True): 1.8,
    ("problem", False): 5,
    ("work", True): 1.8,
}
# Whoever opens a session with a question wants an answer, while new work is easily led astray by old.
_AT_OPENING: dict[Purpose, float] = {"work": 0.12, "question": -0.1, "question about the past": -0.1}
_LEAST_SIMILARITY: dict[Purpose, float] = {"work": 0.58, "question": 0.5}
_OVER_OWN_WORDS = 1.1
_POLICY_OWN, _POLICY_COVERAGE, _POLICY_WORDS = 0.6, 0.45, 0.25
_SHARE_OF_BEST_SOURCE, _SOURCES = 0.9, 2
_SHARE_OF_BEST_PASSAGE, _AFTER_ECHO = 0.45, 0.2
_CONCLUSION_WORDS, _LEAST_USER_WORDS = 18, 4
_QUOTED_ROLES = (USER, ASSISTANT, PLAN, SUMMARY, CHECKPOINT, SUBAGENT)
_RETELLING_ROLES = (SUMMARY, SUBAGENT)


def gate_for(found: Sequence[Scored]) -> Gate:
    """Return the gate for a search's result, by whether the model took part."""
    return WITH_MODEL if any(each.similarity is not None for each in found) else BY_KEYWORDS


def policies(found: Sequence[Scored]) -> list[Scored]:
    """Return the user's own rules on the prompt's subject, the latest first. A short prompt can bring these."""
    rules = [
        each
        for each in found
        if each.passage.tone == "policy"
        and (each.own >= _POLICY_OWN or each.coverage - each.own / 2 >= _POLICY_COVERAGE)
        and each.coverage * each.asked_weight >= _POLICY_WORDS
    ]
    return sorted(rules, key=lambda each: each.passage.at, reverse=True)


def admits_evidence(purpose: Purpose, *, is_opening: bool) -> bool:
    """Return whether such a prompt can get more than the user's rules."""
    return (purpose, is_opening) in _LEAST_WORDS


def evidence(
    others: Sequence[Scored], own: Sequence[Scored], purpose: Purpose, *, is_opening: bool
) -> list[list[Scored]]:
    """Return the passages to quote of each session or memory that passes the gate, the best first.

    `own` is what the search found in the conversation that the prompt belongs to.
    """
    least_words, gate = _LEAST_WORDS[purpose, is_opening], gate_for([*others, *own])
    # What the agent itself has just said on the subject sets the bar, since the prompt most likely speaks of that.
    said = (gate.strength(each) * _OVER_OWN_WORDS for each in own if each.passage.speaker == ASSISTANT)
    least = max([gate.least + (_AT_OPENING.get(purpose, 0) if is_opening else 0), *said])
    if purpose in ("problem", "work"):
        # A sub-agent's survey of the code matches any work on that code, and is soon out of date.
        others = [each for each in others if each.passage.speaker not in _RETELLING_ROLES]
    strengths: dict[int, float] = {}
    for each in others:
        if each.weight >= least_words and not _is_lookalike(each, purpose) and gate.strength(each) >= least:
            strengths[each.passage.source] = max(gate.strength(each), strengths.get(each.passage.source, 0))
    best = max(strengths.values(), default=0)
    passing = [source for source, strength in strengths.items() if strength >= best * _SHARE_OF_BEST_SOURCE]
    return [quoted for source in passing if (quoted := to_quote(others, source))][:_SOURCES]


def _is_lookalike(found: Scored, purpose: Purpose) -> bool:
    """Return True for other work in similar words, and for an earlier request that is a stock phrase."""
    if found.similarity is not None and found.similarity < _LEAST_SIMILARITY.get(purpose, 0):
        return True
    if found.passage.speaker != USER or found.passage.steers:
        return False
    return purpose == "work" or (purpose == "problem" and found.own > 0.99 and found.weight < _MOST_WORDS)


def to_quote(found: Sequence[Scored], source: int) -> list[Scored]:
    """Return the passages of one source that are worth quoting, the best first and its conclusion second."""
    theirs = [each for each in found if each.passage.source == source]
    best = max(theirs, key=lambda each: each.match)
    telling = list(filter(_says_something, theirs))
    chosen = [each for each in telling if each.match >= best.match * _SHARE_OF_BEST_PASSAGE]
    answers = [each for each in chosen if each.passage.speaker != USER or each.passage.steers]
    if not answers:
        return []  # The same was asked before, and nothing came of it.
    # Where the best match is the user's request, all that follows answers it, in whatever words.
    is_echo = best.passage.speaker == USER and not best.passage.steers
    last = conclusion([each for each in telling if each.match >= best.match * _AFTER_ECHO] if is_echo else answers)
    ordered = [answers[0], *([last] if last else []), *answers, *chosen]
    return list(dict.fromkeys(ordered))


def conclusion(passages: Sequence[Scored]) -> Scored | None:
    """Return the last of a session's passages that is long enough to be its word on the subject."""
    full = [each for each in passages if each.passage.length >= _CONCLUSION_WORDS and each.passage.speaker == ASSISTANT]
    return max(full, key=lambda each: (each.passage.position, each.score), default=None)


def _says_something(found: Scored) -> bool:
    """Return False for narration, for the user's questions, and for what the user or a program only passed on."""
    passage = found.passage
    if passage.kind != "turn" or passage.steers:
        return True
    is_quoted = passage.speaker in _QUOTED_ROLES or passage.speaker not in ROLES
    is_empty = passage.speaker == USER and (passage.asks or passage.length < _LEAST_USER_WORDS)
    return is_quoted and passage.tone != "narration" and not is_empty
