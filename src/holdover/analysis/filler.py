"""Recognises the statements of a reply that tell a person nothing, and those that give a reason."""

from holdover.analysis.passages import ANNOUNCES, CONCLUDES, EXCLAIMS, TRIES
from holdover.analysis.replies import TAKES_BACK
from holdover.analysis.rules import Rule
from holdover.text.sentences import split_sentences

INTRODUCES_SUMMARY = Rule(
    "introduces a summary",
    r"(?i)\A\W*(?:here(?:['’]s| is| are)|let me (?:create|provide|give|summari[sz]e))\b[^`.]{0,70}[:.]\Z"
    r"|\A(?:(?:final|key|implementation|all) )?"
    r"(?:summary|changes|overview|what (?:was|i|i['’]ve) \w+|what changed|files)"
    r"(?: (?:of|the|all|changes|made|modified|changed|updated|fixes))*:\Z"
    r"|\A[^`]{0,16}(?:摘要|總結|总结)(?:一下)?[^`]{0,8}[:：]\Z",
    ("Here's a summary of the changes:", "Changes Made:", "Summary of Changes:", "修改摘要:"),
    ("Here's what changed in `cart.py`:", "Root cause:", "Changes to the cart are cached."),
)
COURTESY = Rule(
    "courtesy",
    r"(?i)\A\W*(?:(?:good|great|excellent|nice|fair) (?:question|catch|point|call|idea|observation)|sure|absolutely"
    r"|now i (?:see|understand|have)(?: (?:the|a|full|complete|clear|whole|picture|issue|problem|it))*"
    r"|i (?:see|found|understand) the (?:issue|problem|bug)(?: now)?)\W*\Z",
    ("Great question!", "Now I have the full picture.", "I see the issue."),
    ("Good, the tests pass.", "I found the bug in the tax."),
)
GIVES_REASON = Rule(
    "gives a reason",
    r"(?i)\b(?:because|so that|in order to|to (?:avoid|prevent|ensure|keep)|otherwise|instead of|rather than|root cause"
    r"|the (?:issue|problem|bug|cause|reason) (?:is|was))\b|, (?:since|so) |因為|因为|原因|避免",
    ("I round once, since errors add up.", "It waits so that the lock is free."),
    ("It has failed since Monday.",),
)
LOOKS_INTO = Rule(
    "says what it will look into",
    r"(?i)\A\W*(?:(?:ok(?:ay)?|now|next|first|but|and)\W+)*(?:let me|let's|i'll|i will|i need to)"
    r"(?: (?:also|now|first|just|quickly|start by))* (?:(?:double-)?check|read|look|see|search|find|verify|examine"
    r"|explore|investigate|understand|inspect|review)(?:ing)?\b",
    ("Now let me check why it fails.", "I'll start by reading the tests."),
    ("I'll store cents as integers.", "I checked the tests."),
)
LEADS_UP = Rule(
    "leads up to a tool call",
    r"(?i)\A(?:now|next)\b.{0,90}:\Z|\A(?:現在|现在|接下來|接下来)?(?:讓我|让我|我來|我来)",
    ("Now update the tests:", "現在讓我看看。"),
    ("Now it rounds once.", "Root cause:"),
)


def is_filler(statement: str) -> bool:
    """Return whether a statement is a courtesy, or only announces what the agent says or does next."""
    if ANNOUNCES.matches(statement) and statement.lower().startswith(("let me", "now let")):
        return not (CONCLUDES.matches(statement) or GIVES_REASON.matches(statement))
    return any(rule.matches(statement) for rule in (INTRODUCES_SUMMARY, COURTESY, EXCLAIMS))


def is_narration(passage: str) -> bool:
    """Return whether an agent's passage only says what comes next, with no finding, reason or attempt."""
    return all(map(_narrates, split_sentences(passage.replace("’", "'"))))


def _narrates(sentence: str) -> bool:
    if LOOKS_INTO.matches(sentence):
        return True
    if any(rule.matches(sentence) for rule in (TRIES, TAKES_BACK, GIVES_REASON)):
        return False
    return is_filler(sentence) or (LEADS_UP.matches(sentence) and not CONCLUDES.matches(sentence))
