"""Gemini CLI's hook payloads.

Nothing is injected at SessionStart. That text would be glued to the first prompt, and Gemini CLI then leaves the
whole message out when the session is resumed. The first BeforeAgent makes up for it, as later hooks do for a
compaction, of which there is no event.
"""

import json
import os
from dataclasses import replace
from typing import Any

from holdover.events import Prompt, Reply
from holdover.harnesses import lifecycle
from holdover.harnesses.base import Hooked, Stamp
from holdover.harnesses.calls import Bodies
from holdover.harnesses.fields import content_text, id_at, object_at, text_at
from holdover.harnesses.gemini_cli import tools
from holdover.hook.names import flattened, typed_in_gemini

NAME = "gemini-cli"

# Not PreCompress, which fires before every model request.
TIMEOUTS_MS = {
    "SessionStart": 10_000,
    "BeforeAgent": 5000,
    "BeforeTool": 5000,
    "AfterTool": 5000,
    "AfterAgent": 5000,
    "SessionEnd": 5000,
}
BEFORE_SHELL = ("BeforeTool", tools.SHELL)
_MAKES_UP = {"BeforeAgent": ("startup", "resume", "clear", "compact"), "AfterTool": ("compact",)}
_NOT_TYPED = ("<session_context>", "System: Please continue.")


def parse(payload: dict[str, Any], stamp: Stamp, skipped: frozenset[str]) -> Hooked:
    hooked = _DIALECT.parse(flattened(payload), stamp, skipped)
    events = [replace(event, known_by_input=event.body.kind in tools.KINDS) for event in hooked.events]
    # AfterAgent joins all that was said in the turn. The transcript has each reply by itself.
    if hooked.ends_turn and any(map(os.path.isfile, hooked.catch_up)):
        events = [replace(event, body=Reply("")) for event in events]
    makes_up = _MAKES_UP.get(hooked.name, ())
    return replace(hooked, events=tuple(events), injects=bool(makes_up), makes_up=makes_up)


def reply(name: str, text: str, notice: str) -> str:
    """Format a hook's output. Only a denial differs from Claude Code's."""
    if name == "BeforeTool" and text:
        return json.dumps({"decision": "deny", "reason": text}, ensure_ascii=False)
    return lifecycle.reply(name, text, notice)


def prompt_from(text: str) -> Prompt | None:
    text = typed_in_gemini(text)
    return Prompt(text) if text and not text.startswith(_NOT_TYPED) else None


def _tool(payload: dict[str, Any], cwd: str, skipped: frozenset[str]) -> Bodies:
    response = object_at(payload, "tool_response")
    output = text_at(response.get("error"), "message") or content_text(response.get("llmContent"))
    name, arguments = id_at(payload, "tool_name"), object_at(payload, "tool_input")
    failed = response.get("isError") or (name == tools.SHELL and response.get("exitCode"))
    return tools.bodies(name, arguments, "failed" if failed else "ok", output, cwd, skipped)


_DIALECT = lifecycle.Dialect(
    NAME,
    (*TIMEOUTS_MS, "PreCompress"),
    _tool,
    prompt_from,
    {"BeforeAgent": "UserPromptSubmit", "BeforeTool": "PreToolUse", "AfterTool": "PostToolUse", "AfterAgent": "Stop"},
    (tools.SHELL,),
)
