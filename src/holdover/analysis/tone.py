"""Judges what a passage of a conversation does: lay down a rule, steer the work, or only narrate it."""

from typing import Literal

from holdover.analysis.prompts.purpose import purpose_of
from holdover.analysis.rules import Rule
from holdover.text.sentences import split_sentences

Tone = Literal["", "policy", "steering", "narration"]

_MAX_NARRATION_CHARS = 300
_MAX_POLICY_CHARS = 300
_MAX_CHORE_CHARS = 80

POLICY = Rule(
    "how things are done here",
    r"(?i)\bwe (?:only|never|always|usually) (?!\w{2,30}ed\b)|\bwe (?:don'?t|do not) (?:use|do|allow|support)\b"
    r"|(?:^|[,;:] ?|\b(?:please|also|should|must|you) )(?:always|never) (?!mind\b)\w"
    r"|\b(?:and|but) (?:always|never) (?!mind\b|\w{1,30}[^e\W]ed\b)\w"
    r"|\b(?:keep in mind|from now on|going forward|as a rule|our (?:convention|policy|rule) is)\b"
    r"|以后|以後|永远|永遠|一律|今後",
    ("we are prerelease, we only do patch", "keep in mind, tests need the VPN", "Never squash a release."),
    ("It always fails on CI.", "never mind", "we need a test", "so far we only added it there"),
)
ENQUIRES = Rule(
    "asks to be told something, with or without a question mark",
    r"(?i)\A(?:(?:(?:can|could|would) you |please ){1,2}(?:summari[sz]e|explain|describe|tell me|show me|list)"
    r"|(?:why|how|what|which|where) (?:do|does|did|is|are|was|were))\b",
    ("Could you explain the cache", "why is it slow"),
    ("Can you add a test", "What we need is a test", "Explain your changes, always."),
)
BY_THE_WAY = Rule(
    "agrees or adds something, and does not correct what went before",
    r"(?i)\A\W*(?:yes|yeah|yep|sure|ok(?:ay)?|great|good|nice|perfect|thanks|also|btw|by the way|one more thing)\b"
    r"(?!\W+(?:but|however|although)\b)",
    ("Yes, go ahead. Keep in mind that tests need the VPN.", "btw, we never squash"),
    ("ok, but we only do patch releases", "No, we always rebase."),
)
STEERS = Rule(
    "correction or wish",
    r"(?i)^(?:no|nope|wait|actually)\b|\b(?:instead|rather than|not what i|make sure|needs? to|has to|must"
    r"|should(?:n'?t)?|don'?t|do not|i (?:want|prefer|allow|meant)|(?:go|stick) with)\b|不要|應該|应该|改成",
    ("it needs to run with bun instead of npm", "No, below the header.", "I allow you to skip the hook"),
    ("commit this", "the build is red"),
)
NARRATES = Rule(
    "announces the next step",
    r"(?i)\b(?:let me|let's|i'll|i will|i need to|i'm going to)\b|^now\b|:\Z|讓我|让我",
    ("Let me check the logs.", "Now the tests:"),
    ("The port was taken.",),
)
BOOKKEEPING = Rule(
    "only reports a commit, a push or a pull request",
    r"(?i)\A(?:(?:all )?done|perfect|great)?\W{0,6}(?:(?:all )?changes (?:have been |are )?)?"
    r"(?:committed|pushed|(?:the )?(?:pr|pull request)\b[^.\n]{0,20}\b(?:created|opened|merged|is up)"
    r"|(?:created|opened) (?:the |a )?(?:pr|pull request))\b",
    ("Committed and pushed as 1a2b3c4.", "Done! PR created: #12"),
    ("The hook committed it twice.",),
)
EXPLAINS = Rule(
    "gives a reason or a finding",
    r"(?i)\b(?:because|since|so that|due to|root cause|turns out"
    r"|the (?:\w+ )?(?:issue|problem|bug|cause|fix) (?:is|was))\b",
    ("The real issue is the cache. Let me clear it.",),
    ("Let me look at the issue.",),
)
REVISES = Rule(
    "changes an earlier decision",
    r"(?i)\b(?:amend(?:ment|ed|ing)|supersed\w+|overrul\w+|revers(?:e[ds]?|ing|al)|scratch that|from now on"
    r"|(?:we|should|must) no longer|chang(?:e|ed|ing) (?:of plan|(?:my|our) minds?"
    r"|(?:to )?(?:the|our) \w* ?(?:rule|policy))"
    r"|(?:new|updated|revised|corrected) (?:rule|policy|decision)|(?:switch|go|going|went)(?:ed|ing)? back to"
    r"|(?:replac|overrid|revis)(?:e[ds]?|ing) (?:the|our) (?:earlier|previous|original|old) (?:\w+ )?(?:rule|policy"
    r"|decision))\b",
    ("Amendment to the merge rule", "We no longer keep the newest.", "I changed my mind: use bun."),
    ("Settled: the newest record wins.", "Run git commit --amend"),
)


def of_user(text: str) -> Tone:
    """Return the tone of the user's own words. A question decides nothing, and a short chore tells nothing."""
    sentences = split_sentences(text.replace("’", "'"))
    statements = [each for each in sentences if not each.endswith(("?", "？"))]
    # Within a long or questioning passage, such wording is mostly a part of a design that is being discussed.
    is_questioning = statements != sentences or any(map(ENQUIRES.matches, sentences))
    if len(text) <= _MAX_POLICY_CHARS and not is_questioning and any(map(POLICY.matches, statements)):
        return "policy"
    if any(map(STEERS.matches, statements)):
        return "steering"
    return "narration" if len(text) <= _MAX_CHORE_CHARS and purpose_of(text) == "chore" else ""


def of_reply(text: str) -> Tone:
    """Return "narration" for a whole reply that only says what the agent is about to do, or that it has committed."""
    if len(text) > _MAX_NARRATION_CHARS or EXPLAINS.matches(text):
        return ""
    return "narration" if NARRATES.matches(text.strip()) or BOOKKEEPING.matches(text) else ""
