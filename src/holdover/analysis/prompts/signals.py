"""Tells whether an English sentence is a preference, constraint, correction, decision or fact, and if it lasts."""

import re
from dataclasses import dataclass

from holdover.analysis.prompts import keys
from holdover.analysis.prompts.imperatives import directive_rule, straighten, taking_back_rule
from holdover.analysis.prompts.stance import FOR_GOOD, REASON, core, stance
from holdover.analysis.rules import Rule
from holdover.text.words import terms

KINDS = ("preference", "correction", "decision", "constraint", "fact")
_MAX_CHARS = 400
_QUOTED = re.compile(r'"[^"]*"|“[^“”]*”|`[^`]*`')
_ANY_MORE = re.compile(r"(?i)\bany ?more\b")
_FILLER = r"(?:(?:please|ok|okay|so|and|also|but|yes|yeah|alright|well|then|btw|just|oh)\b\W*)*"
_VAGUE = terms("happen again ever way like one sure mind always never")

# How long and where a sentence holds.
LASTING = Rule(
    "said to last",
    rf"(?i)\b(?:{FOR_GOOD}|every time|each time|whenever)\b"
    r"|^\W*(?:\w+,? ){0,2}?remember\b|,? remember (?:this|that)\W*$"
    r"|(?:^\W*|[,;:–—-] ?|\b(?:please|and|but|also|so|to|must|should|you|we|i|ok|okay|btw|way|just|oh|then) )"
    r"(?:always|never|don'?t ever)\b"
    r"|以后|永远|始终|记住|今後|常に",
    ("From now on use yarn.", "please never push to main"),
    ("The build always fails on CI.", "Use yarn."),
)
YES_OR_NO = Rule("yes or no", r"(?i)^(?:yes|yeah|yep|no|nope|ok|okay|sure)\b", ("Yes, please",), ("Node 22",))
ASKS_LEAVE = Rule(
    "asks leave to act",
    r"(?i)\b(?:(?:should|shall|can|may) I|(?:want|like) me to|ready to|ok(?:ay)? to|proceed)\b",
    ("Shall I delete the branch?",),
    ("Should amounts be stored in cents?",),
)
ASKS_WHAT_NEXT = Rule(
    "asks what to do next",
    r"(?i)\b(?:how|what)\b[^.?]{0,40}\b(?:proceed|continue|to do|(?:do|work on|tackle) (?:next|now|first))\b",
    ("How would you like to proceed?",),
    ("How should prices be rounded?",),
)
ANSWER_OF_THE_MOMENT = Rule(
    "answer of the moment",
    r"(?i)^(?:(?:yes|no|ok|okay|sure)\W{1,3})?(?:go ahead|proceed|continue|skip|cancel|not now"
    r"|(?:remove|delete|keep|leave|fix|do|commit|push|merge|include|update|add|run)"
    r" (?:it|them|this|that|these|both|all))\b|^(?:yes|no)\W{1,3}\w+ (?:it|them)\W*$|\b(?:for now|this time)\b",
    ("Yes, remove it", "Skip", "SQLite for now"),
    ("PostgreSQL", "Keep amounts in cents"),
)
HEADING = Rule(
    "heading of lasting rules",
    rf"(?i)\A\W*(?:\w+,? ){{0,2}}?(?:{FOR_GOOD}|remember(?: \w+){{0,3}}):\Z",
    ("From now on:",),
    ("From now on: use tabs",),
)
AFTERWORD = Rule(
    "afterword",
    r"(?i)\A(?:(?:and|please) )*(?:remember th(?:is|at)(?: for \w+ ?\w*)?|always)(?:,? please)?\W*\Z",
    ("Remember that.", "Always."),
    ("Remember that releases are cut on Fridays",),
)
FOR_NOW = Rule(
    "for now",
    r"(?i)\b(?:yet|for now|right now|for the moment|hold off|this time|this once|today|tonight"
    r"|at the moment|temporarily"
    r"|(?:in|for|on|during) th(?:is|at) (?:one|session|task|chat|conversation|pr|branch|change|commit|case|step"
    r"|run|file|review|test|function))\b",
    ("Always ask me first in this session.",),
    ("Use tabs in this repo.",),
)
HABITUAL = Rule("habitual", r"(?i)\b(?:always|never)\b", ("Never merge until CI passes.",), ("Wait until it passes.",))
ORDERS_A_CHANGE = Rule(
    "opens with a change to be made",
    rf"(?i)\A{_FILLER}(?:(?:can|could) you |let'?s )?"
    r"(?:change|update|modify|refactor|rewrite|rework|replace|rename|move|remove|fix|make(?! sure))\b",
    ("Change the report to CSV", "ok, let's rewrite the parser"),
    ("Don't change the lock file", "Make sure you use pnpm"),
)
EVERYWHERE = Rule(
    "for every project",
    r"(?i)\b(?:in|for|across) (?:all|every|any)(?: my| of my)? (?:repo|project|codebase)",
    ("In all my projects, use tabs.",),
    ("In this project, use tabs.",),
)
NEEDS_CONTEXT = Rule(
    "points at the conversation",
    r"(?i)(?:^\W*|[,:] )(?:\w+,? )?(?:it|this|that|these|those|they)(?:'s| (?:should|must|is|are|was|will|can))\b"
    r"|\b(?:do|use|with|like|make|keep|touch|change|call|leave|put|add) (?:it|this|that|these|those|them)\b"
    r"(?=\W*$| (?:again|way|instead|here|one|like|for|in|as)\b)|\boption \w\b"
    r"|\b(?:prefer|hate|dislike) (?:it|this|that|these|those)\b"
    r"|\bthe (?:first|second|third|last|other) (?:one|option)\b"
    r"|\b(?:above|the (?:former|latter))\b|^\W*like (?!i (?:said|told)\b)|\bif\b[^.]{1,200}\bany ?more\b",
    (
        "never do that again",
        "I prefer the second option.",
        "Like there should always be a row",
        "If set, don't ask anymore",
    ),
    ("I prefer tabs.",),
)

# What kind of sentence it is.
PREFERS = Rule(
    "preference",
    rf"(?i)\A{_FILLER}(?:i|we) (?:really |generally |usually |strongly |much )?"
    r"(?:prefer|(?:always|never) (?:use|want|like|write)|like .+ (?:over|better than|more than)|hate|dislike)\b",
    ("I prefer tabs over spaces.",),
    ("I like it.",),
)
DECIDES = Rule(
    "decision",
    rf"(?i)\A{_FILLER}(?:(?:we|i)(?:'ve| have)? (?:decided|agreed|settled on|chose|chosen)\b|decision:"
    r"|(?:let'?s|we'll|we will|we're going to) (?:go with|stick with|switch to|standardi[sz]e on|use)\b"
    r"|we(?:'re| are) (?:going with|switching to|moving to)\b)",
    ("We decided to store prices as cents.", "Let's go with Postgres."),
    ("Have we decided?",),
)
SUGGESTS = Rule("suggestion", r"(?i)let'?s use", ("let's use a set",), ("we'll use Postgres",))
CORRECTS = Rule(
    "correction",
    r"(?i)\A(?:(?:no|nope|actually|wrong|correction|that'?s (?:wrong|incorrect|not (?:right|correct|true)))"
    r"[,:.!–—-]+ *)+",
    ("No, the port is 8443.",),
    ("No tests fail.",),
)
STATES = Rule(
    "this, not that",
    r"(?i)\A(?:the|our|my|[\w`./-]+) (?>.*?\b(?:is|are|lives?|runs?|listens?|uses?)\b).+, not \S",
    ("the API listens on port 8443, not 8080.",),
    ("try again",),
)
TO_KNOW = Rule(
    "fact to remember",
    rf"(?i)\A{_FILLER}(?:remember(?: that|[:,])|remember(?= (?:the|our|my|we) .*\b(?:is|are|uses?|runs?|lives?)\b)"
    r"|for future reference[:,]?) +(?=\S+ \S+ \S)",
    ("Remember that releases are cut on Fridays",),
    ("Do you remember what we did?",),
)
BARE_NO = Rule("bare ban under a mark", r"(?i)\Ano \w", ("no semicolons",), ("no, thanks",))
FORBIDS = Rule(
    "forbids",
    r"(?i)\b(?:never|not|no|must|only|avoid|stop)\b|n't\b|不要|禁止|必须",
    ("never push to main",),
    ("Always use pnpm.",),
)
LIFTS = Rule(
    "lifts for good",
    r"(?i)\b(?:now|again|after all|no longer|any ?more|forget|ignore|disregard|scratch)\b",
    ("You can push to main now",),
    ("You can push to main",),
)
CHANGES_COURSE = Rule(
    "changes course", r"(?i)\b(?:stop|quit|actually|changed my mind)\b", ("Stop using pnpm",), ("Don't use pnpm",)
)
MODAL = Rule(
    "modal word",
    r"(?i)\b(?:always|never|must|should|shall|remember|prefers?|required?s?|ignore)\b",
    ("Agents should push to main.",),
    ("The cart was empty.",),
)


@dataclass(frozen=True, slots=True)
class Signal:
    """A sentence of the user's that may be worth keeping beyond its session."""

    kind: str
    text: str
    rule: str
    """The name of the rule that decided its kind."""
    is_instruction: bool = False
    lasts: bool = False
    """Whether it holds beyond its session by its own words."""
    could_last: bool = False
    """Whether it would make sense there, so that it is kept if it is said again."""
    everywhere: bool = False
    """Whether it holds in all of the user's projects."""
    lifts: bool = False
    """Whether it takes back an instruction for good."""

    @property
    def overrules(self) -> bool:
        """Whether it says what is to be done from here on. A bare "don't run the tests" is only an exception."""
        return self.lifts or CHANGES_COURSE.matches(self.text) or bool(stance(core(self.text)).asked)

    @property
    def key(self) -> str:
        """The key that two wordings of it share."""
        return keys.instruction_key(self.text) if self.is_instruction else keys.statement_key(self.text)


def is_a_rule(sentence: str) -> bool:
    """Return whether anyone could take the sentence for a standing order."""
    said = straighten(sentence)
    return MODAL.matches(said) or LASTING.matches(said) or directive_rule(said) is not None


def of_answer(question: str, answer: str) -> Signal:
    """Return the decision that the user made by answering the agent's question."""
    text = " ".join(f"{question} → {answer}".split())
    is_go_ahead = YES_OR_NO.matches(answer) and ASKS_LEAVE.matches(question)
    is_of_the_moment = is_go_ahead or ANSWER_OF_THE_MOMENT.matches(answer) or ASKS_WHAT_NEXT.matches(question)
    lasts = bool(question) and len(text) <= _MAX_CHARS and (LASTING.matches(answer) or not is_of_the_moment)
    return Signal("decision", text, "answer to a question", lasts=lasts)


def of_sentence(sentence: str, *, is_marked: bool, rejects_a_call: bool) -> Signal | None:
    """Return the signal in a sentence, if it has one. `is_marked` says that a neighbour calls it lasting."""
    if len(sentence) > _MAX_CHARS or HEADING.matches(sentence) or AFTERWORD.matches(sentence):
        return None
    said = _QUOTED.sub("x", straighten(sentence))
    order = directive_rule(sentence)
    if said.rstrip(" )").endswith("?") and not order:
        return None
    content = terms(core(sentence)) - _VAGUE
    could_last = bool(content) and not _is_passing(said) and not NEEDS_CONTEXT.matches(said)
    everywhere = EVERYWHERE.matches(said)
    if taking_back := taking_back_rule(sentence):
        if could_last and LIFTS.matches(said):
            return Signal("correction", sentence, taking_back.name, is_instruction=True, lifts=True)
        return None
    if PREFERS.matches(said):
        return _instruction("preference", sentence, PREFERS, said_to_last=True, could_last=could_last, said=said)
    if DECIDES.matches(said) and not LASTING.matches(said):
        is_settled = not SUGGESTS.matches(said) and len(content) >= 3
        return Signal("decision", sentence, DECIDES.name, lasts=could_last and is_settled)
    if order or (is_marked and BARE_NO.matches(said)):
        kind = "constraint" if FORBIDS.matches(said) else "preference"
        said_to_last = is_marked or _says_that_it_lasts(said)
        could_last = could_last and any(stance(core(sentence)))  # "Don't make any changes" has no subject.
        return _instruction(
            kind, sentence, order or BARE_NO, said_to_last=said_to_last, could_last=could_last, said=said
        )
    if is_marked or TO_KNOW.matches(said):
        return Signal("fact", sentence, TO_KNOW.name, lasts=could_last and len(content) >= 2, everywhere=everywhere)
    if corrects := CORRECTS.search(said):
        return Signal(
            "correction", sentence, CORRECTS.name, lasts=could_last and STATES.matches(said[corrects.end() :])
        )
    return Signal("correction", sentence, "reason for a rejection") if rejects_a_call else None


def _says_that_it_lasts(said: str) -> bool:
    if ORDERS_A_CHANGE.matches(said):
        # These words then tell what the changed code is to stop doing, and not the agent.
        said = _ANY_MORE.sub("", said)
    return LASTING.matches(REASON.regex.sub("", said))


def _is_passing(said: str) -> bool:
    return FOR_NOW.matches(said) or ("until" in said.lower() and not HABITUAL.matches(said))


def _instruction(kind: str, sentence: str, rule: Rule, *, said_to_last: bool, could_last: bool, said: str) -> Signal:
    lasts, everywhere = could_last and said_to_last, EVERYWHERE.matches(said)
    return Signal(kind, sentence, rule.name, True, lasts=lasts, could_last=could_last, everywhere=everywhere)
