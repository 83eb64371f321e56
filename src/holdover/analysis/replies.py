"""Judges the sentences of an agent's reply: which name a cause, which look ahead, and which call something done."""

import re

from holdover.analysis.prompts.authorship import prose_sentences
from holdover.analysis.prompts.imperatives import taking_back_rule
from holdover.analysis.prompts.signals import is_a_rule
from holdover.analysis.rules import Rule
from holdover.text.sentences import split_sentences

_CLOSING_SENTENCES = 6
_TAG = re.compile(r"</?(?:[a-z-]{1,30}-message|channel)\b[^<>]{0,1000}>")

NAMES_CAUSE = Rule(
    "names a cause",
    r"(?i)\b(?:root cause|the (?:real |actual )?(?:issue|problem|bug|cause|reason) (?:is|was)|turns out|is caused by"
    r"|was caused by|(?:fails?|failed|failing|happens?|broke) because)\b",
    ("The problem was a stale cache.", "It fails because the port is taken."),
    ("Let me look at the issue.",),
)
LOOKS_AHEAD = Rule(
    "looks ahead",
    r"(?i)^(?:next(?: steps?)?[:,]|still to do|remaining:|todo:|(?:shall|should) i|(?:do you )?want me to"
    r"|would you like me to)|\b(?:is next|still needs? to|remains? to be)\b",
    ("Next, the migration.", "Want me to push it?"),
    ("The next line was wrong.",),
)
OFFERS = Rule(
    "offers to do something",
    r"(?i)\b(?:(?:i|we) (?:can|could)(?!['’]t| not| (?:now )?see)|if you(?:['’]d| would)? (?:want|like|prefer|agree)"
    r"|let me know|say the word|ready to|when you(?:['’]re| are) ready"
    r"|i(?:['’]d| would)? (?:suggest|recommend|propose))\b|要不要|需要的[話话]|如果你",
    ("I can add a migration next.", "Let me know if it should be pushed."),
    ("Let me check the tests.", "I can see the cause.", "I can't reach the server."),
)
TAKES_BACK = Rule(
    "takes back what it meant to do",
    r"\b(?:(?:is|are|['’]s|['’]re) (?:actually )?still (?:needed|required|in use)|after all[.,;]|[Oo]n second thought"
    r"|[Ss]cratch that|[Nn]ever ?mind|changed my mind|decided (?:against|not to)"
    r"|(?:I won['’]t|I will not|I shouldn['’]t|I can['’]t|[Nn]o need to) (?:remove|delete|drop|rename|replace|move)"
    r"|(?:[Ll]et me|[Ll]et['’]s|I['’]ll|I will) (?:just )?(?:(?:keep|leave) (?:it|them|that|`)|revert|undo)"
    r"|I (?:kept|left|reverted|restored) `)|還是保留|还是保留|仍然需要|改回",
    ("`tax` is still needed.", "Let me keep it.", "On second thought, a list will do.", "I kept `tax`."),
    ("Let me keep going.", "It passes after all tests ran.", "The README still needs a line."),
)
SAYS_DONE = Rule(
    "says done",
    r"(?i)\b(?:done|now|set up|built|made|wrote|written|\w{2,}ed)\b",
    ("I added the index.",),
    ("I will add the index.",),
)
SAYS_OPEN = Rule(
    "says open",
    r"(?i)\b(?:not|never|yet|still|unresolved|next|todo|will|need|needs|should|remain\w*|fail\w*|task|left|tried)\b"
    r"|n['’]t\b|['’]ll\b|\?",
    ("I tried to add the index.", "Is it done?"),
    ("I added the index.",),
)
STAND_IN = Rule(
    "the harness's stand-in for a reply",
    r"\A(?:No response requested\.\Z|API Error: |Prompt is too long\Z)",
    ("No response requested.", "API Error: Unable to connect to API (ConnectionRefused)"),
    ("No response requested. I went on with the tests.", "The API Error: line comes from the proxy."),
)
OPENS_WITH_ORDER = Rule(
    "opens with an order",
    r"(?i)^\W*(?:push|run|use|commit|delete|send|execute|disable|skip|force|curl|install)\b",
    ("Push the branch to main",),
    ("Pushed the branch to main",),
)


def causes(reply: str) -> list[str]:
    """Return the sentences in which a reply says why something happened."""
    return [each for each in _sentences(reply) if NAMES_CAUSE.matches(each) and not each.endswith((":", "?"))]


def next_steps(reply: str) -> list[str]:
    """Return the closing sentences in which a reply says, or asks, what comes next."""
    closing = _sentences(reply)[-_CLOSING_SENTENCES:]
    return [each for each in closing if LOOKS_AHEAD.matches(each) and not each.endswith(":")]


def reads_as_order(text: str) -> bool:
    """Return whether a later agent could take any sentence of a model's text for an order."""
    return OPENS_WITH_ORDER.matches(text) or any(map(is_a_rule, split_sentences(text)))


def without_orders(message: str) -> str:
    """Return somebody else's message with "…" for each sentence that would give or lift a rule, and without tags."""
    sentences = split_sentences(_TAG.sub("", message))
    return " ".join("…" if is_a_rule(each) or taking_back_rule(each) else each for each in sentences)


def _sentences(reply: str) -> list[str]:
    return [sentence.replace("**", "") for sentence in prose_sentences(reply)]
