"""Prompts that mean nothing without what came before them."""

import re

_GO_ON = (
    r"continue|go on|go ahead|carry on|keep going|proceed|resume|pick (?:it |this )?up|finish (?:it|up|this)"
    r"|where (?:were|are) we|where did (?:we|you|i) (?:leave off|stop|get to)|what were (?:we|you) (?:doing|working on)"
    r"|what(?:'s| is) (?:next|left)|catch me up|weiter|continuer?|continúa|继续|続けて|続き"
)
_TAIL = (
    r"please|pls|now|then|again|here|at|on|with|from|where|we|you|i|left|off|were|stopped|it|that|this|the|our|your|my"
    r"|work|working|task|plan|session|conversation|last|previous|earlier|yesterday|yesterday's|time|night|to|do|doing|what"
)
_CONTINUE = re.compile(
    rf"(?:(?:ok|okay|so|yes|hi|hey|hello|good morning|right|now|please|let's|lets|can you|can we|could you)\W+)*"
    rf"(?:{_GO_ON})(?:\W+(?:{_TAIL}|{_GO_ON}))*\W*"
)
_ASSENT = re.compile(
    r"(?:(?:yes|yeah|yep|yup|y|ok|okay|sure|fine|good|great|right|alright|no|nope|thanks|thank|you|do|it|that|this|go|on"
    r"|ahead|for|please|continue|proceed|sounds|looks|perfect|lgtm|let's|lets|and|then|with|the|plan|to|me|so|all|of"
    r"|them|both|keep|going|carry|option|\w|try|again|exactly|agreed|makes|sense|a|idea|as|suggested|proposed)\b\W*)+"
)


def _plain(text: str) -> str:
    return " ".join(text[:200].lower().replace("’", "'").split())


def asks_to_continue(text: str) -> bool:
    return len(text) <= 100 and bool(_CONTINUE.fullmatch(_plain(text)))


def is_bare(text: str) -> bool:
    """Whether it only agrees, as "yes, go on" does."""
    return len(text) <= 100 and (bool(_ASSENT.fullmatch(_plain(text))) or asks_to_continue(text))


def stands_alone(text: str) -> bool:
    """Whether it is likely to make sense to someone who has not read the conversation. "Push it" does not."""
    return len(text.encode()) >= 40 and not is_bare(text)
