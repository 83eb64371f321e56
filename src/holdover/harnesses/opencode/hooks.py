"""The payloads that `plugin.mjs` sends."""

from dataclasses import replace
from typing import Any

from holdover.events import Reply, Setting
from holdover.harnesses import lifecycle
from holdover.harnesses.base import Hooked, Stamp
from holdover.harnesses.calls import Bodies
from holdover.harnesses.fields import id_at, number_at, text_at
from holdover.harnesses.opencode import tools

NAME = "opencode"

_TEXT = "AssistantText"
_HOOKS = (
    "SessionStart",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    _TEXT,
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "StopFailure",
    "PreCompact",
    "PostCompact",
    "SessionEnd",
)


class _MidTurn(Hooked):
    """A reply after which the agent may work on. Only `Stop` ends the turn."""

    @property
    def ends_turn(self) -> bool:
        return False


def parse(payload: dict[str, Any], stamp: Stamp, skipped: frozenset[str]) -> Hooked:
    attended, pid = payload.get("attended"), number_at(payload, "pid")
    setting = Setting(
        folder=id_at(payload, "workspace"),
        pid=pid if pid and 0 < pid < 1 << 31 else None,
        attended=attended if isinstance(attended, bool) else None,
    )
    hooked = _DIALECT.parse(payload, stamp, skipped, setting)
    if hooked.name == _TEXT:
        ref = said_ref(id_at(payload, "part_id"))
        return _MidTurn(_TEXT, tuple(replace(e, ref=ref) if isinstance(e.body, Reply) else e for e in hooked.events))
    return replace(hooked, injects=payload.get("injects") is not False)


def said_ref(part_id: str) -> str | None:
    """Return the ref of a reply, which is the same from the plugin as from the database."""
    return f"said:{part_id}" if part_id else None


def _tool(payload: dict[str, Any], cwd: str, skipped: frozenset[str]) -> Bodies:
    """Read a tool call, after putting it back into the shape in which OpenCode stores it."""
    state = {
        "status": "completed" if payload.get("hook_event_name") == "PostToolUse" else "error",
        "input": payload.get("tool_input"),
        "output": text_at(payload, "tool_response"),
        "error": text_at(payload, "error"),
        "metadata": {
            "exit": payload.get("exit_code"),
            "answers": payload.get("answers"),
            "interrupted": payload.get("is_interrupt"),
        },
    }
    return tools.bodies(id_at(payload, "tool_use_id"), id_at(payload, "tool_name"), state, cwd, skipped)


_DIALECT = lifecycle.Dialect(NAME, _HOOKS, _tool, known_as={_TEXT: "Stop"})
