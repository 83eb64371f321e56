"""Tells what a person typed from what Claude Code sends in their name."""

import re

from holdover.events import Prompt

_SYNTHETIC = re.compile(
    r"<(?:task-notification|local-command-|bash-(?:input|stdout|stderr)|system-reminder|user-prompt-submit-hook"
    r"|teammate-message|channel |tick>|user-memory-input)|\[Request interrupted by user|Caveat: The messages below"
    r"|\w{0,20} ?hook (?:feedback|blocking error):|This session is being continued from a previous conversation"
)
_ADDED_TAGS = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics")
_LOCAL_COMMAND = re.compile(
    r"/(?:add-dir|agents|bashes|bug|clear|compact|config|context|copy|cost|doctor|effort|exit|export|fast|feedback|help"
    r"|hooks|ide|login|logout|mcp|memory|model|output-style|permissions|plugins?|quit|release-notes|rename|resume"
    r"|rewind|sandbox|skills|stats|status|tasks|theme|todos|upgrade|usage|vim)(?:\s|$)"
)
# Sent in the user's name when they approve a plan and clear the context.
_APPROVED_PLAN = "Implement the following plan:"


def prompt_from(text: str) -> Prompt | None:
    """Return the prompt in a text, or None if no person said it.

    A hook's text and the transcript's give the same prompt.
    """
    for tag in _ADDED_TAGS:
        text = _without(tag, text)
    text = text.strip()
    if text.startswith(("<command-name>", "<command-message>")):
        text = f"{_inside('command-name', text)} {_inside('command-args', text)}".strip()
    if not text or _SYNTHETIC.match(text) or _LOCAL_COMMAND.match(text):
        return None
    return Prompt(text, own_words=not text.startswith(_APPROVED_PLAN))


def without_reminders(text: str) -> str:
    return _without("system-reminder", text)


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _without(tag: str, text: str) -> str:
    first, *spans = text.split(f"<{tag}>")
    closing = f"</{tag}>"
    return first + "".join(span.partition(closing)[2] if closing in span else f"<{tag}>{span}" for span in spans)
