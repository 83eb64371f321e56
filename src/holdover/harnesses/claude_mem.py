"""Turns what claude-mem's clients send, and what its database holds, into event bodies."""

import re
from typing import Any

from holdover.events import Body, Outcome
from holdover.harnesses.claude_code.tools import Call, bodies
from holdover.harnesses.fields import text_at

NAME = "claude-mem"
_HARNESSES = {"": "claude-code", "claude": "claude-code", "gemini": "gemini-cli"}


def harness_of(platform: str) -> str:
    """Return Holdover's name for the harness that claude-mem calls `platform`."""
    return _HARNESSES.get(platform, platform)


def tool_use(
    call_id: str, name: str, given: Any, response: Any, cwd: str, skipped: frozenset[str]
) -> list[tuple[str | None, Body]]:
    """Return the event bodies for a tool call. claude-mem does not say whether the call failed, so that is read from
    the response.
    """
    arguments = given if isinstance(given, dict) else {} if given is None else {"input": given}
    text = response if isinstance(response, str) else ""
    outcome: Outcome = "failed" if re.match(r"(?:Error: )?Exit code [1-9]", text) else "ok"
    if isinstance(response, dict) and any(response.get(flag) for flag in ("exit_code", "exitCode", "is_error")):
        outcome, text = "failed", "\n".join(text_at(response, part) for part in ("stdout", "stderr", "error")).strip()
    return bodies(Call(call_id, name, arguments, cwd, outcome, response, text), skipped)
