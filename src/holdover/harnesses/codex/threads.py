"""Tells from a rollout's header who drives its thread, and finds where a fork's copy of its parent ends."""

import uuid
from typing import Any

from holdover.events import Sender
from holdover.harnesses.fields import object_at, text_at
from holdover.privacy.decode import decoded

_HEADER_BYTES = 1 << 20


def sender_of(meta: dict[str, Any]) -> Sender | None:
    """Return who sends a thread's prompts, or None for one of Codex's own helpers, such as its approval reviewer."""
    source = meta.get("source")
    if isinstance(source, dict) and ("subagent" in source or "internal" in source):
        does_work = source.get("subagent") == "review" or "thread_spawn" in object_at(source, "subagent")
        return "agent" if does_work else None
    if source in (None, "cli", "vscode"):
        return "user"
    if source == "exec":
        # Codex's SDK runs `codex exec`, and a person may be typing into the app that is built on it.
        return "program" if "sdk" in text_at(meta, "originator") else "script"
    return "agent" if source == "mcp" else "program"


def header_of(rollout: str) -> dict[str, Any]:
    """Return the payload of a rollout's first row. It is empty if the file has not been written yet."""
    try:
        with open(rollout, "rb") as file:
            return object_at(decoded(file.readline(_HEADER_BYTES).decode(errors="replace")), "payload")
    except (OSError, ValueError):
        return {}


def began_before(turn: str, thread: str) -> bool | None:
    """Return whether a turn is older than its thread, and so a copy. Returns None unless both ids hold a time."""
    try:
        turn_id, thread_id = uuid.UUID(turn), uuid.UUID(thread)
    except ValueError:
        return None
    if turn_id.version != 7 or thread_id.version != 7:
        return None
    return turn_id.bytes[:6] < thread_id.bytes[:6]  # These are the milliseconds.
