"""Judges the words that describe a piece of work: a request, a task's title or a commit's message."""

import re
from typing import Literal

from holdover.analysis.rules import Rule

Kind = Literal["refactor", "bugfix", "feature"]

KINDS: dict[Kind, Rule] = {
    "refactor": Rule(
        "refactoring",
        r"(?i)\b(?:refactor|rename|extract|simplif|restructur|clean ?up|de-?duplicat|inline|tidy)",
        ("Simplify the cart",),
        ("Fix the cart",),
    ),
    "bugfix": Rule(
        "fix of a bug",
        r"(?i)\b(?:fix(?:e[sd])?|bugs?|broken|crash(?:es)?|regression|failing|fails)\b",
        ("The cart is broken",),
        ("Add a fixture",),
    ),
    "feature": Rule(
        "feature",
        r"(?i)\b(?:add|implement|create|support|introduce|feat|feature|build)\b",
        ("feat: coupons",),
        ("Change the address",),
    ),
}
TEST_NAME = Rule(
    "name of a test", r"\b(?:test_\w+|Test[A-Z]\w+)\b(?![./]\w)", ("Fix test_total",), ("Split test_cart.py",)
)
MAKE_PASS = Rule(
    "asks to make it pass",
    r"(?i)^(?:fix|repair)\b|^(?:make|get)\b.*\b(?:pass(?:es|ing)?|green)\b",
    ("Make test_total pass",),
    ("Speed up test_total",),
)
UNFINISHED = Rule(
    "unfinished",
    r"(?i)\b(?:wip|work in progress|partial\w*|part of|towards?|start(?:s|ed)?|begin|prepare|refs?|see|todo|draft"
    r"|unblock\w*|blocked|follow.?up|depends|leaves|remain\w*)\b|(?:\bnot|n['’]t) (?:yet )?(?:fix|clos|finish|complet)",
    ("WIP: coupons", "This does not fix t3"),
    ("Close t3",),
)
_BEFORE_AN_ID = (
    r"(?<!\w)[(\[#]|\b(?:(?:clos|fix|resolv|complet|finish|implement)\w*|task|done|for):? (?:t\d+(?:,|,? and) )*"
)


def kind_of_work(text: str) -> Kind | None:
    """Return the kind of work that the first telling word of the text names."""
    found = [(match.start(), kind) for kind, rule in KINDS.items() if (match := rule.search(text))]
    return min(found)[1] if found else None


def hedges_in(text: str) -> set[str]:
    """Return, in lower case, the words with which a text says that the work is not finished."""
    return {hedge.lower() for hedge in UNFINISHED.regex.findall(text)}


def holds_id(text: str, short_id: str) -> bool:
    """Return whether a task's short id stands in the text as a word of its own, and not within a path."""
    return bool(re.search(rf"(?i)(?<![\w./-]){short_id}(?![\w/-]|\.\w)", text))


def marks_as_task(text: str, short_id: str) -> bool:
    """Return whether the text marks a short id as a task's, as "closes t1" and "[t1]" do."""
    return bool(re.search(rf"(?i)(?:{_BEFORE_AN_ID}){short_id}\b|\b{short_id}(?::|(?: is)? done\b)", text))
