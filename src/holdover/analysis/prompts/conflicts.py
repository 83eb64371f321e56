"""Tells whether later words end an instruction, within its session or for good."""

import re
from functools import lru_cache

from holdover.analysis.prompts.imperatives import PERMISSION, RETRACTION, straighten, taking_back_rule, without_filler
from holdover.analysis.prompts.stance import NEGATION, core, general_verbs, stance, subject_terms
from holdover.analysis.rules import Rule
from holdover.text.words import terms

TEMPORARY = Rule(
    "temporary", r"(?i)\b(?:yet|for now|until|for the moment|hold off)\b", ("Don't commit yet.",), ("Never commit.",)
)
CHANGE_OF_MIND = Rule("now allowed", r"(?i)\b(?:now|again|after all)\b", ("you can push now",), ("you can push",))
NEEDS_LEAVE = Rule(
    "conditional", r"(?i)\b(?:without|unless|until|before)\b", ("Never push without asking",), ("Never push",)
)
TOOL_FOR_PURPOSE = Rule(
    "tool for a purpose",
    r"(?i)\b(?:use|prefer) (?P<tool>.{1,200}?) (?:for|as|to) (?P<purpose>.+)",
    ("Use loguru for logging",),
    ("Use loguru",),
)

# To ask for one of a group is to ask not to have the others.
_RIVALS = [
    terms(group)
    for group in (
        "npm pnpm yarn bun",
        "pip uv poetry pipenv conda pdm",
        "tabs spaces",
        "curl httpie wget",
        "jest vitest mocha",
        "pytest unittest",
        "single double",
        "rebase merge squash",
        "black ruff yapf",
        "prettier biome",
        "british american",
        "docker podman",
        "main master develop trunk",
        "english french german spanish italian portuguese dutch russian chinese japanese korean",
    )
]
_IMPLIED = terms("indent indentation")
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_BEFORE_VERB = re.compile(r"(?i)\A(?:now |let's )*")


def retires(later: str, earlier: str, *, is_instruction: bool) -> bool:
    """Return whether a sentence ends an earlier instruction of its session. It may be an instruction itself."""
    later = straighten(later)
    if later.endswith("?") and not is_instruction:
        return False
    retraction, permission = _takings_back(later)
    if retraction:
        asked, banned = stance(earlier)
        what = set(subject_terms(retraction["what"]))
        return bool(what) and what <= set(asked).union(*banned)
    if permission:
        return _permits(permission, earlier)
    return _reverses(later, earlier) if is_instruction else _orders_what_was_put_off(later, earlier)


@lru_cache(1)
def _takings_back(sentence: str) -> tuple[re.Match[str] | None, re.Match[str] | None]:
    """Search a sentence once, although it is held against every instruction that stands."""
    return RETRACTION.search(sentence), PERMISSION.search(sentence)


def _is_about(said: list[str], subject: list[str]) -> bool:
    """Return whether the terms name the subject. Leave to push to a feature branch is not leave to push to main."""
    shared = set(said) & set(subject)
    return bool(subject) and (shared == set(subject) or (len(shared) >= 2 and shared == set(said)))


def _permits(permission: re.Match[str], earlier: str) -> bool:
    allowed = subject_terms(NEGATION.regex.split(permission["what"] or permission["subject"] or "")[0])
    if not allowed:
        return False
    may_be_loose = TEMPORARY.matches(earlier) or CHANGE_OF_MIND.matches(permission.string)
    return any(
        _is_about(allowed, ban) or (may_be_loose and set(allowed[:2]) <= set(ban)) for ban in stance(earlier).banned
    )


def _reverses(later: str, earlier: str) -> bool:
    """Return whether one instruction asks for what the other bans."""
    verbs, old_verbs = general_verbs(later), general_verbs(earlier)
    if verbs and old_verbs and verbs.isdisjoint(old_verbs):
        return False  # "Always run the tests" leaves "don't touch the tests" standing.
    new, old = stance(later), stance(earlier)
    asks_for_banned = any(
        set(ban) == set(new.asked) or (_is_about(new.asked, ban) and len(new.asked) <= len(ban) + 1)
        for ban in old.banned
    )
    return asks_for_banned or any(set(ban) == set(old.asked) for ban in new.banned)


def _orders_what_was_put_off(later: str, earlier: str) -> bool:
    """Return whether it is like "commit it", which ends "don't commit yet" but is an exception to "never commit"."""
    if not TEMPORARY.matches(earlier):
        return False
    verb = subject_terms(_BEFORE_VERB.sub("", without_filler(later)).partition(" ")[0])
    return verb == stance(later).asked[:1] and any(verb == ban[:1] for ban in stance(earlier).banned)


def goes_against(later: str, earlier: str) -> bool:
    """Return whether a later instruction contradicts one that was to outlast its session."""
    new, old = core(later), core(earlier)
    if taking_back_rule(new):
        # "You can push now" is the very leave that "never push without asking" asks for.
        gives_leave = NEEDS_LEAVE.matches(old) and not NEEDS_LEAVE.matches(new) and "forget" not in new.lower()
        return not gives_leave and retires(f"{new} now", old, is_instruction=False)
    if retires(new, old, is_instruction=True):
        return True
    asked, banned = stance(new)
    old_asked = set(stance(old).asked)
    if any(set(ban) <= old_asked and old_asked - set(ban) <= set(asked) for ban in banned):
        return True
    return _chooses_otherwise(new, old)


def _chooses_otherwise(new: str, old: str) -> bool:
    """Return whether the two choose different numbers or tools for one purpose."""
    wanted, was_wanted = _wanted(new), _wanted(old)
    if not wanted or not was_wanted:
        return False
    numbers, old_numbers = _NUMBER.findall(new), _NUMBER.findall(old)
    if numbers and old_numbers and numbers != old_numbers and wanted == was_wanted:
        return True
    for rivals in _RIVALS:
        chosen, was_chosen = wanted & rivals, was_wanted & rivals
        # For the same purpose, or for any: tabs in Makefiles are no argument against spaces elsewhere.
        if chosen and was_chosen and chosen.isdisjoint(was_chosen) and wanted - rivals <= was_wanted - rivals:
            return True
    if (one := TOOL_FOR_PURPOSE.search(new)) and (other := TOOL_FOR_PURPOSE.search(old)):
        purpose = terms(one["purpose"])
        return bool(purpose) and purpose == terms(other["purpose"]) and terms(one["tool"]) != terms(other["tool"])
    return False


def _wanted(instruction: str) -> set[str]:
    """Return the terms of what it asks for, without numbers."""
    asked = terms(" ".join(stance(instruction, reduce=str).asked))
    return {term for term in asked if not term.isdecimal()} - _IMPLIED
