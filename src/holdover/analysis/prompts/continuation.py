"""Recognises prompts that lean on what came before them, such as "go on", "finish the rounding" and "yes, do it"."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

from holdover.analysis.prompts import going_on
from holdover.analysis.rules import Rule, first_match
from holdover.text.words import STOP_WORDS, stem, words

LEAST_SHARE = 0.6
"""The share of a topic's terms that a text must have to be about it."""

_MAX_BARE_CHARS = 100
_LEAST_BYTES_ALONE = 40
# A wish to go on opens its prompt, or follows a short explanation.
_OPENING_CHARS = 400
_OPENING_CLAUSES = 4
_MAX_OBJECT_WORDS = 3
_MAX_LATE_VERB_CHARS = 45

_CLAUSE_END = re.compile(r"(?<![.!?,;:…])[.!?,;:…]++(?:\s|\Z)|[\n。、،]|(?<=[^\x00-\x7f])[!?,;:]|\s[-–—]+\s")
_TRAILING = r"[\s.!?)~*\U0001f300-\U0001faff\u2600-\u27bf\ufe0f]"
_DECORATION = re.compile(rf"\A[^\w`\"/@#<-]+|(?<!{_TRAILING}){_TRAILING}++\Z")
_NEXT_REQUEST = re.compile(r"(?:\A| )(?:and|but|then|und|aber|pero|mais) ")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_FILLER = frozenset(words(" ".join(going_on.FILLER)))

ASSENT = Rule(
    "only agrees",
    r"\A(?:(?:yes|yeah|yep|yup|y|ok|okay|sure|fine|good|great|right|alright|no|nope|thanks|thank|you|do|it|that|this|go"
    r"|on|ahead|for|please|continue|proceed|sounds|looks|perfect|lgtm|lets|and|then|with|the|plan|to|me|so|all|of|its"
    r"|thats|them|both|keep|going|carry|option|\w|try|again|exactly|agreed|makes|sense|a|idea|as|suggested|proposed)"
    r"\b\W*)+\Z",
    ("yes, do it", "option 2"),
    ("yes, and add a test",),
)

_CUES = (
    going_on.GO_AHEAD,
    going_on.GO_ON,
    going_on.ASKS_WHERE_IT_STANDS,
    going_on.GO_ON_IN_OTHER_LANGUAGES,
    going_on.FINISH,
    going_on.GO_ON_ANYWHERE,
)


@dataclass(frozen=True, slots=True)
class Wish:
    """A prompt's wish to go on with earlier work."""

    rule: str
    """The name of the rule that found it."""
    is_certain: bool
    """False for a wording such as "finish the export", which counts only if some session was about its topic."""
    topic: frozenset[str] = frozenset()
    """The terms by which it names the work."""
    is_bare: bool = False
    """Whether the prompt says nothing else."""
    names_other_session: bool = False
    """Whether it speaks of another agent or session, and so cannot mean the conversation in which it is typed."""
    agent: str = ""
    """The coding agent that it names, such as `codex`."""
    session: str = ""
    """The session's id or key, if it gives one."""

    def is_about(self, text: str) -> bool:
        """Return whether the text has enough of the topic's terms to be about the same work."""
        return self.share_in(text) >= LEAST_SHARE

    def share_in(self, text: str) -> float:
        """Return the share of the topic's terms that the text has."""
        return len(self.topic & topic_terms(text)) / len(self.topic) if self.topic else 0


@lru_cache(64)
def wish_to_go_on(prompt: str) -> Wish | None:
    """Return the prompt's wish to go on with earlier work, or None if it starts something new."""
    opening, is_short = plain(prompt[:_OPENING_CHARS]), len(prompt) <= _OPENING_CHARS
    clauses = [
        clause
        for clause in map(_without_lead_in, _clauses(opening))
        if clause and not going_on.SMALL_TALK.matches(clause)
    ]
    if not clauses or going_on.NAMES_A_CONTROL.matches(_without_lead_in(opening)):
        return None
    for number, clause in enumerate(clauses[:_OPENING_CLAUSES]):
        if (rule := first_match(_CUES, clause)) is None:
            continue
        rest = _NEXT_REQUEST.split(rule.regex.sub(" ", clause, count=1).strip())[0]
        topic, is_alone = topic_terms(rest), len(clauses) == 1 and is_short
        is_certain = _is_certain(rule, clause, rest, is_alone=is_alone, introduces=f"{clause}:" in opening)
        if is_certain is None:
            continue
        earlier = " ".join(clauses[:number])
        if earlier and not going_on.WAS_CUT_OFF.matches(earlier):
            # "The rounding is half done, carry on" names its work. "Run the tests, then continue" names none.
            is_certain = False
            if not topic and going_on.IS_UNFINISHED.matches(earlier):
                topic = topic_terms(going_on.IS_UNFINISHED.regex.sub(" ", earlier))
        if not (is_certain or topic):
            continue
        without_id = going_on.SESSION_ID.regex.sub(" ", clause)
        says_no_more = is_alone and is_certain and not topic_terms(rule.regex.sub(" ", without_id, count=1))
        return _with_names(Wish(rule.name, is_certain, topic, is_bare=says_no_more), opening)
    # Whatever its wording, a prompt that has no topic of its own means nothing without the work that it points to.
    if is_short and going_on.LOOKS_BACK.matches(opening) and not topic_terms(" ".join(clauses)):
        return _with_names(Wish(going_on.LOOKS_BACK.name, is_certain=True, is_bare=True), opening)
    return None


def _with_names(wish: Wish, opening: str) -> Wish:
    """Add the agent or the session that the prompt names."""
    other, session = going_on.OTHER_SESSION.search(opening), going_on.SESSION_ID.search(opening)
    return replace(
        wish,
        names_other_session=bool(other or session),
        agent=(other["before"] or other["after"] or "") if other else "",
        session=session[0] if session else "",
    )


def _is_certain(rule: Rule, clause: str, rest: str, *, is_alone: bool, introduces: bool) -> bool | None:
    """Judge a clause in which the rule found its cue, by the `rest` of it. Return None if it is no wish at all.

    `is_alone` says that the prompt has no other clause, and `introduces` that a colon follows this one.
    """
    topic = topic_terms(rest)
    if rule is going_on.GO_AHEAD:
        return True if is_alone else None
    if rule is going_on.GO_ON_ANYWHERE:
        return None if going_on.DESCRIBES_SOFTWARE.matches(clause) else len(clause) <= _MAX_LATE_VERB_CHARS
    if not topic:
        return not (rule is going_on.FINISH and introduces)
    if going_on.SESSION_ID.matches(clause):
        return True
    if going_on.DESCRIBES_SOFTWARE.matches(rest):
        return False if going_on.LINKS_TO_WORK.matches(rest) else None
    if rule is going_on.FINISH:
        return False
    if going_on.LINKS_TO_WORK.matches(rest):
        return True
    if rule is going_on.GO_ON_IN_OTHER_LANGUAGES:
        return len(topic) <= _MAX_OBJECT_WORDS
    # "Resume the upload" and "pick up the new config" are as likely to be new work.
    return going_on.NAMES_A_THING.matches(rest) and clause.startswith("cont") and len(topic) <= _MAX_OBJECT_WORDS


def topic_terms(text: str) -> frozenset[str]:
    """Return the terms by which a text can name work: stems, and pairs of characters in scripts without spaces."""
    runs = _UNSPACED.findall(text)
    pairs = {run[start : start + 2] for run in runs for start in range(len(run) - 1)}
    spaced = (word for word in words(_UNSPACED.sub(" ", text)) if word not in STOP_WORDS and word not in _FILLER)
    return frozenset(pairs | {stem(word) for word in spaced if len(word) > 2 or not word.isdecimal()})


def plain(text: str) -> str:
    """Normalise a text for the rules: lower case, no apostrophes, and single spaces within each line."""
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "").replace("'", "")
    return "\n".join(" ".join(line.split()) for line in text.strip().splitlines())


def _clauses(text: str) -> list[str]:
    return [_DECORATION.sub("", clause) for clause in _CLAUSE_END.split(text)]


def _without_lead_in(clause: str) -> str:
    return going_on.LEAD_IN.regex.sub("", clause).strip()


def is_small_talk(text: str) -> bool:
    """Return whether the prompt only greets, or checks that the agent is there."""
    return len(text) <= _MAX_BARE_CHARS and all(map(going_on.SMALL_TALK.matches, filter(None, _clauses(plain(text)))))


def is_question(text: str) -> bool:
    """Return whether the prompt asks something, rather than asking for work."""
    return going_on.QUESTION.matches(_without_lead_in(plain(text)))


def asks_to_continue(text: str) -> bool:
    """Return whether the prompt asks to go on with earlier work, and says nothing else."""
    wish = wish_to_go_on(text) if len(text) <= _MAX_BARE_CHARS else None
    return wish is not None and wish.is_bare


def is_bare(text: str) -> bool:
    """Return whether the prompt only agrees or asks to go on, as "yes, go on" does."""
    return len(text) <= _MAX_BARE_CHARS and (ASSENT.matches(plain(text)) or asks_to_continue(text))


def stands_alone(text: str) -> bool:
    """Return whether the prompt is likely to make sense without the conversation. "Push it" does not."""
    return len(text.encode()) >= _LEAST_BYTES_ALONE and not is_bare(text)
