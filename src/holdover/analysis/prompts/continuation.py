"""Recognises prompts that mean nothing without what came before them, such as "go on" and "yes, do it"."""

from holdover.analysis.rules import Rule

_MAX_CHARS = 100
_LEAST_BYTES_ALONE = 40

_GO_ON = (
    r"continue|go on|go ahead|carry on|keep going|proceed|resume|pick (?:it |this )?up|finish (?:it|up|this)"
    r"|where (?:were|are) we|where did (?:we|you|i) (?:leave off|stop|get to)|what were (?:we|you) (?:doing|working on)"
    r"|what(?:'s| is) (?:next|left)|catch me up|weiter|continuer?|continúa|继续|続けて|続き"
)
_TAIL = (
    r"please|pls|now|then|again|here|at|on|with|from|where|we|you|i|left|off|were|stopped|it|that|this|the|our|your|my"
    r"|work|working|task|plan|session|conversation|last|previous|earlier|yesterday|yesterday's|time|night|to|do|doing|what"
)
CONTINUE = Rule(
    "asks to continue",
    r"\A(?:(?:ok|okay|so|yes|hi|hey|hello|good morning|right|now|please|let's|lets|can you|can we|could you)\W+)*"
    rf"(?:{_GO_ON})(?:\W+(?:{_TAIL}|{_GO_ON}))*\W*\Z",
    ("continue", "ok, pick it up where we left off"),
    ("continue with the invoice rounding",),
)
ASSENT = Rule(
    "only agrees",
    r"\A(?:(?:yes|yeah|yep|yup|y|ok|okay|sure|fine|good|great|right|alright|no|nope|thanks|thank|you|do|it|that|this|go"
    r"|on|ahead|for|please|continue|proceed|sounds|looks|perfect|lgtm|let's|lets|and|then|with|the|plan|to|me|so|all|of"
    r"|them|both|keep|going|carry|option|\w|try|again|exactly|agreed|makes|sense|a|idea|as|suggested|proposed)\b\W*)+\Z",
    ("yes, do it", "option 2"),
    ("yes, and add a test",),
)


def _plain(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").split())


def asks_to_continue(text: str) -> bool:
    """Return whether the prompt asks to go on with earlier work, and says nothing else."""
    return len(text) <= _MAX_CHARS and CONTINUE.matches(_plain(text))


def is_bare(text: str) -> bool:
    """Return whether the prompt only agrees or asks to go on, as "yes, go on" does."""
    return len(text) <= _MAX_CHARS and (ASSENT.matches(_plain(text)) or asks_to_continue(text))


def stands_alone(text: str) -> bool:
    """Return whether the prompt is likely to make sense without the conversation. "Push it" does not."""
    return len(text.encode()) >= _LEAST_BYTES_ALONE and not is_bare(text)
