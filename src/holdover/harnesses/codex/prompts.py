"""Tells what a person typed from what Codex sends in their name."""

import logging
import re

from holdover.analysis.prompts import templates
from holdover.events import Prompt, Sender
from holdover.harnesses.base import folder
from holdover.privacy.tags import CODEX_REQUEST

log = logging.getLogger(__name__)

_ADDED = re.compile(
    r"<(?:environment_context|user_instructions|user_shell_command|user_action|subagent_notification|turn_aborted"
    r"|recommended_plugins|hook_prompt|goal_context|codex_internal_context|skill|/?image)\b"
    r"|# AGENTS\.md instructions|Warning: (?:apply_patch was requested|The maximum number of unified exec)"
)


def prompt_from(*blocks: str, sender: Sender = "user") -> Prompt | None:
    """Return the prompt in a message's blocks of text, or None if Codex added all of them."""
    text = "\n".join(block for block in blocks if not _ADDED.match(block.lstrip())).strip()
    if text.startswith("# ") and CODEX_REQUEST in text:
        text = text.partition(CODEX_REQUEST)[2].strip()
    if not text:
        return None
    if sender == "user" and (command := _command_behind(text)):
        return Prompt(text, about=command, sender="template")
    return Prompt(text, sender=sender)


def _command_behind(text: str) -> str:
    """Return the slash command that Codex expanded into this text, if one of the user's saved prompts fits it."""
    for path in sorted((folder("CODEX_HOME", "~/.codex") / "prompts").glob("*.md")):
        try:
            template = path.read_text("utf-8", errors="replace")
        except OSError as error:
            log.warning("could not read the saved prompt %s: %s", path, error.strerror)
            continue
        if (arguments := templates.arguments_for(template, text)) is not None:
            return " ".join([f"/prompts:{path.stem}", *arguments])
    return ""
