"""Reads the title and the outline of a plan that is written in Markdown."""

from holdover.analysis.rules import Rule

_MAX_STEPS = 12

HEADING = Rule("heading", r"(?m)^#+ +(?:Plan: )?(.+)", ("# Plan: Add retries", "Intro\n## Retries"), ("#123 is open",))
STEP = Rule(
    "numbered step",
    r"(?m)^(?:#{2,4} (?:Step |Phase )?\d+[.):]|\d+[.)]|[-*] \[ \]) +(.{1,200})",
    ("## Step 1: Add the column", "2. Backfill it", "- [ ] Drop the old one"),
    ("## Context", "- [x] Done already"),
)
BULLET = Rule("bullet", r"(?m)^[-*] +(.{1,200})", ("- Add the column",), ("  - a detail", "**Bold** text"))


def title_of(plan: str) -> str:
    """Return the plan's first heading, or else its first line."""
    heading = HEADING.search(plan)
    return heading[1] if heading else plan.strip().partition("\n")[0]


def outline_of(plan: str) -> list[str]:
    """Return the plan's first steps: its numbered headings, or else its numbered lines, or else its bullets."""
    steps = list(STEP.regex.finditer(plan))
    headings = [step for step in steps if step[0].startswith("#")]
    outline = [step[1].replace("**", "") for step in headings or steps]
    return (outline or BULLET.regex.findall(plan))[:_MAX_STEPS]
