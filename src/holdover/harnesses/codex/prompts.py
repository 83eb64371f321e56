"""Tells what a person typed from what Codex sends in their name."""

import re

from holdover.events import Prompt
from holdover.privacy.tags import CODEX_REQUEST

_ADDED = re.compile(
    r"<(?:environment_context|user_instructions|user_shell_command|user_action|subagent_notification|turn_aborted"
    r"|recommended_plugins|hook_prompt|goal_context|codex_internal_context|skill|/?image)\b"
    r"|# AGENTS\.md instructions|Warning: (?:apply_patch was requested|The maximum number of unified exec)"
)


def prompt_from(*blocks: str) -> Prompt | None:
    """Return the prompt in a message's blocks of text, or None if Codex added all of them."""
    text = "\n".join(block for block in blocks if not _ADDED.match(block.lstrip())).strip()
    if text.startswith("# ") and CODEX_REQUEST in text:
        text = text.partition(CODEX_REQUEST)[2].strip()
    return Prompt(text) if text else None
