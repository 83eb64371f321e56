"""Decides whether what a search found bears on a prompt, and which passages of it to quote. Pure.

A lookalike does more harm than silence, so the thresholds are set for few false alarms. `make eval` measures them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from holdover.analysis.prompts import authorship
from holdover.analysis.prompts.purpose import Purpose
from holdover.events import MINUTE
from holdover.search.ranking import RULE_WORDS, Scored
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
    exchange: float
    """How many rare words a few turns must share with a report, in a session that stands out from all others."""


WITH_MODEL = Gate(per_word=0.075, least=1.12, amendment=0.95, exchange=4.5)
BY_KEYWORDS = Gate(per_word=0.15, least=0.95, amendment=0.6, exchange=6)

_RELATED, _RELATED_EXCHANGE = 0.42, 0.48
# The share of the best source's match that the third may have. The second may be its amendment.
_SHARE_OF_THIRD = 0.62
_MOST_WORDS = 5.5
# How many rare words a prompt must share with a passage, at the opening of a session and later. Later prompts mostly
# speak of the conversation that they are in. A chore, and any prompt that is not listed, gets only the user's rules.
_LEAST_WORDS: dict[tuple[Purpose, bool], float] = {
    ("question about the past", True): 1.1,
    ("question about the past", False): 1.5,
    ("question", True): 1.4,
    ("problem", True): 2.2,
    ("problem", False): 5,
    ("work", True): 2.2,
}
# Whoever opens a session with a question wants an answer, while new work is easily led astray by old.
_AT_OPENING: dict[Purpose, float] = {"work": 0.12, "question": -0.1, "question about the past": -0.1}
_LEAST_SIMILARITY: dict[Purpose, float] = {"work": 0.58, "question": 0.5}
# An answer needs fewer rare words if it is close in meaning and has many of the question's, or has nearly all of them.
_LEAST_WORDS_OF_ANSWER, _CLOSE, _OWN_OF_CLOSE, _OWN_OF_ALL = 0.9, 0.62, 0.45, 0.8
# A summary touches on all that its session did, and so matches more easily.
_FOR_RETELLING = 0.15
_OVER_OWN_WORDS = 1.1
_RULE_COVERAGE = 0.45
_ANSWERS = 3
_SHARE_OF_GATE = 0.9
_SAME_WORK = 20 * MINUTE
_WORDS_OF_OWN, _SHARE_OF_OWN, _LOOSELY_RELATED = 1.2, 0.25, 0.25
_FOR_WORK = ("problem", "work")
_SHARE_OF_BEST_SOURCE, _SOURCES = 0.9, 2
_SHARE_OF_BEST_PASSAGE, _AFTER_ECHO = 0.45, 0.2
_CONCLUSION_WORDS, _LEAST_USER_WORDS = 18, 4
_QUOTED_ROLES = (USER, ASSISTANT, PLAN, SUMMARY, CHECKPOINT, SUBAGENT)
_ANSWERING_ROLES = (ASSISTANT, PLAN, SUMMARY, CHECKPOINT, SUBAGENT)
_STOCK_ROLES = tuple(authorship.NAMES[author] for author in ("harness", "wrapper", "template"))
_RETELLING_ROLES = (SUMMARY, SUBAGENT)


def gate_for(found: Scored) -> Gate:
    """Return the gate for a passage. The model says nothing of one that is not embedded yet, as after an import."""
    return BY_KEYWORDS if found.similarity is None else WITH_MODEL


def strength(found: Scored) -> float:
    """Return how strongly a passage matches, on a scale that does not depend on what else was found."""
    words = (found.own + found.coverage) / 2 + gate_for(found).per_word * min(found.weight, _MOST_WORDS)
    if found.similarity is None:
        return words
    return words + found.similarity if found.similarity >= _RELATED else 0


def may_amend(found: Scored) -> bool:
    """Return whether a passage is near enough to the decision that was searched for to be a revision of it."""
    return strength(found) >= gate_for(found).amendment


def policies(found: Sequence[Scored]) -> list[Scored]:
    """Return the user's own rules on the prompt's subject, the latest first. A short prompt can bring these."""
    rules = [each for each in found if each.is_rule_on_subject or _answers_such_work(each)]
    return sorted(rules, key=lambda each: each.passage.at, reverse=True)


def _answers_such_work(found: Scored) -> bool:
    """Return whether a passage is a rule whose neighbours have the prompt's words. A correction seldom repeats them."""
    is_lent = found.coverage - found.own / 2 >= _RULE_COVERAGE and found.coverage * found.asked_weight >= RULE_WORDS
    return found.passage.tone == "policy" and is_lent


def admits_evidence(purpose: Purpose, *, is_opening: bool) -> bool:
    """Return whether such a prompt can get more than the user's rules."""
    return (purpose, is_opening) in _LEAST_WORDS


def evidence(
    others: Sequence[Scored], own: Sequence[Scored], purpose: Purpose, *, is_opening: bool
) -> list[list[Scored]]:
    """Return the passages to quote of each session or memory that passes the gate, the best first.

    `own` is what the search found in the conversation that the prompt belongs to.
    """
    # What the agent itself has just said on the subject sets the bar, since the prompt most likely speaks of that.
    said = max((strength(each) * _OVER_OWN_WORDS for each in own if each.passage.speaker == ASSISTANT), default=0)
    adjustment = _AT_OPENING.get(purpose, 0) if is_opening else 0
    for_work = purpose in _FOR_WORK
    # A sub-agent's survey of the code matches any work on that code, and is soon out of date.
    others = _answered([each for each in others if not (for_work and each.passage.speaker in _RETELLING_ROLES)])

    def passes(found: Scored) -> bool:
        extra = _FOR_RETELLING if found.passage.speaker in _RETELLING_ROLES else 0
        is_strong = strength(found) >= max(gate_for(found).least + adjustment + extra, said)
        return is_strong and _shares_enough(found, purpose, is_opening=is_opening) and not _is_lookalike(found, purpose)

    # The strongest passage of each source, in the order of the search.
    leads: dict[int, Scored] = {}
    for each in filter(passes, others):
        leads[each.passage.source] = max(leads.get(each.passage.source, each), each, key=strength)
    best = max(map(strength, leads.values()), default=0)
    passing = [lead for lead in leads.values() if strength(lead) >= best * _SHARE_OF_BEST_SOURCE]
    if not passing and is_opening and purpose == "problem":
        passing = _outstanding(others)
    quoted = (to_quote(others, lead, for_work=for_work) for lead in passing)
    return [passages for passages in quoted if passages][:_SOURCES]


def _answered(found: Sequence[Scored]) -> list[Scored]:
    """Leave out the sessions of which only prompts were found, and measure each match by the best that remains.

    Nothing of such a session is quoted. Its prompts may still match best, as the same report or one in the same
    wording does, and would then hide the session that has the answer.
    """
    sources = {each.passage.source for each in found if not _is_prompt(each)}
    kept = [each for each in found if each.passage.source in sources]
    best = max((each.match for each in kept), default=0)
    if not best or len(kept) == len(found):
        return kept
    scale = max(each.match for each in found) / best
    return kept if scale == 1 else [each._replace(match=each.match * scale) for each in kept]


def _is_prompt(found: Scored) -> bool:
    passage = found.passage
    return passage.kind == "turn" and passage.speaker in ROLES and passage.speaker not in _ANSWERING_ROLES


def _shares_enough(found: Scored, purpose: Purpose, *, is_opening: bool) -> bool:
    """Return whether a passage has enough rare words of the prompt. A question's answer may make up for a few."""
    least = _LEAST_WORDS[purpose, is_opening]
    if is_opening and purpose not in _FOR_WORK:
        is_close = (found.similarity or 0) >= _CLOSE and found.own >= _OWN_OF_CLOSE
        if is_close or (purpose == "question about the past" and found.own >= _OWN_OF_ALL):
            least = _LEAST_WORDS_OF_ANSWER
    return found.weight >= least


def _outstanding(found: Sequence[Scored]) -> list[Scored]:
    """Return the best match of a source that matches far better than the rest, if it is about a long report.

    A report and the talk that settled its subject often share their words only over several short turns.
    """
    matches: dict[int, float] = {}
    for each in sorted(found, key=lambda each: each.match, reverse=True):
        matches.setdefault(each.passage.source, each.match)
    if not matches or max(list(matches.values())[2:], default=0) > max(matches.values()) * _SHARE_OF_THIRD:
        return []
    source = next(iter(matches))
    theirs = [each for each in found if each.passage.source == source]
    is_related = any(each.similarity is None or each.similarity >= _RELATED_EXCHANGE for each in theirs)
    shares_words = any(each.in_exchange * each.asked_weight >= gate_for(each).exchange for each in theirs)
    return [best_match(found, source)] if is_related and shares_words else []


def best_match(found: Sequence[Scored], source: int) -> Scored:
    """Return the passage of a source that matches best."""
    return max((each for each in found if each.passage.source == source), key=lambda each: each.match)


def _is_lookalike(found: Scored, purpose: Purpose) -> bool:
    """Return True for other work in similar words, and for stock phrases, whether a program's or the user's."""
    if found.similarity is not None and found.similarity < _LEAST_SIMILARITY.get(purpose, 0):
        return True
    if found.passage.speaker in _STOCK_ROLES:
        return True
    if found.passage.speaker != USER or found.passage.steers:
        return False
    return purpose == "work" or (purpose == "problem" and found.own > 0.99 and found.weight < _MOST_WORDS)


def to_quote(found: Sequence[Scored], lead: Scored, *, for_work: bool) -> list[Scored]:
    """Return what is worth quoting of the source that `lead` is from, the best first and its conclusion second.

    A session goes on to other things, so each passage must be on the subject by itself, unless it answers a request
    that is. That is stricter `for_work`, where the proposals that the user went on to correct are left out too.
    """
    theirs = [each for each in found if each.passage.source == lead.passage.source]
    if all(each.passage.speaker == USER and each.passage.kind == "turn" for each in theirs):
        return []  # Nothing came of it, however firmly it was worded.
    telling = list(filter(_says_something, theirs))
    is_finding = lead.passage.speaker in _ANSWERING_ROLES and _stands_alone(lead, _SHARE_OF_GATE)
    if lead.passage.kind == "turn" and not is_finding:
        return _after_request(lead, telling, for_work=for_work)

    def belongs(found: Scored) -> bool:
        if for_work:
            return _stands_alone(found, _SHARE_OF_GATE)
        is_beside = found.passage.alias == lead.passage.alias
        return found.match >= lead.match * _SHARE_OF_BEST_PASSAGE and (is_beside or _has_words(found))

    chosen = [each for each in telling if each is lead or belongs(each)]
    if not (answers := [each for each in chosen if each.passage.speaker != USER or each.passage.steers]):
        return []
    # What matched may have been only a first proposal, so a weaker conclusion counts if it came soon after.
    soon = [each for each in telling if 0 < each.passage.at - lead.passage.at <= _SAME_WORK and _has_words(each)]
    last = conclusion([*answers, *soon])
    said = _users_answers(telling, min(answers, key=lambda each: each.passage.position), last) if for_work else []
    return list(dict.fromkeys([answers[0], *([last] if last else []), *said, *chosen]))


def _stands_alone(found: Scored, share: float) -> bool:
    """Return whether a passage is on the prompt's subject whatever is around it: it has this share of the gate."""
    return strength(found) >= gate_for(found).least * share


def _users_answers(telling: Sequence[Scored], first: Scored, last: Scored | None) -> list[Scored]:
    """Return what the user said on the subject between two passages."""
    between = range(first.passage.position + 1, last.passage.position if last else 0)
    said = [each for each in telling if each.passage.speaker == USER and each.passage.position in between]
    return [each for each in said if each.match >= _SHARE_OF_BEST_PASSAGE and _has_words(each)][:_ANSWERS]


def _has_words(found: Scored) -> bool:
    """Return whether a passage has something of the prompt itself, and not only by its neighbours."""
    is_related = found.similarity is None or found.similarity >= _LOOSELY_RELATED
    return is_related and (found.weight >= _WORDS_OF_OWN or found.own >= _SHARE_OF_OWN)


def _after_request(request: Scored, telling: Sequence[Scored], *, for_work: bool) -> list[Scored]:
    """Return what came of an earlier request or a weak match: an answer, the conclusion, and the user's part in it."""
    telling = [each for each in telling if each.passage.position >= request.passage.position or _stands_alone(each, 1)]
    chosen = [each for each in telling if each.match >= request.match * _SHARE_OF_BEST_PASSAGE]
    answers = [each for each in chosen if each.passage.speaker != USER or each.passage.steers]
    if not answers:
        return []  # The same was asked before, and nothing came of it.
    last = conclusion([each for each in telling if each.match >= request.match * _AFTER_ECHO and _has_words(each)])
    if not (for_work and last):
        return list(dict.fromkeys([answers[0], *([last] if last else []), *answers, *chosen]))
    said = _users_answers(telling, request, last)
    corrected_at = max((each.passage.position for each in said if each.passage.steers), default=0)
    standing = [each for each in chosen if each.passage.position > corrected_at and _has_words(each)]
    findings = [each for each in answers if each.passage.speaker != USER and _stands_alone(each, 1)]
    return list(dict.fromkeys([*findings[:1], last, *said, *standing]))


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
