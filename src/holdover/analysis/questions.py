"""Judges what was typed into a search: whether it is a question, a literal, or about a date."""

import calendar
import re

from holdover.analysis.rules import Rule

MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_name) if name}
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"

QUESTION = Rule(
    "question",
    r"(?i)\A(?:\s*(?:what|when|where|which|who|why|how|did|does|do|is|are|was|were)\b|.*\?\s*$)",
    ("why does it time out", "the port of staging?"),
    ("staging port",),
)
ASKS_WHEN = Rule(
    "asks when",
    r"(?i)\A\s*(?:(?:since )?when|how long|(?:in |on )?(?:what|which) (?:year|month|week|day|date))\b",
    ("When did we move to Postgres?",),
    ("What happens when it fails?",),
)
LITERAL = Rule(
    "literal",
    r"""\A(?:"[^"]+"|`[^`]+`|(?=\S*?(?:[\d_/\\]|\w[.:]+\w|[a-z][A-Z][a-z]|-\w+-))[!-~]+)\Z""",
    ('"exact words"', "src/cart.py", "totalPrice"),
    ("cart", "the file cart.py"),
)
DATE = Rule(
    "month or day",
    rf"(?i)\b(?:{_DAY} (?:of )?)?({'|'.join(MONTHS)})\b(?: {_DAY}\b)?(?:,? ?((?:19|20)\d\d))?",
    ("the outage on 3rd of March, 2026",),
    ("the marching order",),
)
_BETWEEN_PARTS = re.compile(r"[,;?]| and | or ")


def parts_of(query: str) -> list[str]:
    """Return the parts of a query that asks about several things."""
    return [part.strip() for part in _BETWEEN_PARTS.split(query)]
