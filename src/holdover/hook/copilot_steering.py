"""Finds private text in the messages that steer a running turn of Copilot CLI, of which only its transcript tells."""

import os
import re
from collections.abc import Mapping

HARNESS = "copilot-cli"
HOME_VARIABLE = "COPILOT_HOME"
FILES = "session-state/*/events.jsonl"
KEY = re.compile(r"[\w-]{1,100}")
HOOKS_AFTER_STEERING = ("PostToolUse", "PostToolUseFailure", "SubagentStop")
"""The hooks whose payload may hold what the agent did at such a message."""

_STEERING = re.compile(rb'"delivery": ?"steering"')
_PRIVATE = re.compile(rb"(?:<|\\u003c)private", re.IGNORECASE)


def transcript_of(key: str, environment: Mapping[str, str]) -> str:
    """Return where a session's transcript is, given its hook's environment. Return "" for what is no session's id."""
    home = environment.get(HOME_VARIABLE) or os.path.expanduser("~/.copilot")
    return os.path.join(home, FILES.replace("*", key)) if KEY.fullmatch(key) else ""


def has_private_message(transcript: str) -> bool:
    """Return whether any steering message in the transcript has a private span."""
    try:
        with open(transcript, "rb") as file:
            return any(_STEERING.search(line) and _PRIVATE.search(line) for line in file)
    except OSError:
        return False  # The first prompt has not been written yet.
