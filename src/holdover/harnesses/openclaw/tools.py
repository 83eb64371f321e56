"""Turns the finished tool calls of OpenClaw, and of pi, into event bodies."""

import re
from typing import Any

from holdover.events import Action, Outcome, ToolCall
from holdover.harnesses.calls import Bodies, call_bodies, plan_bodies
from holdover.harnesses.fields import content_text, id_at, number_at, object_at, objects_at, text_at
from holdover.privacy.files import patched_files

UNRECORDED = ("gateway", "secrets")
"""The tools that read and write OpenClaw's settings and keys."""

_ACTIONS: dict[str, Action] = {
    "read": "read",
    "edit": "edit",
    "write": "edit",
    "apply_patch": "edit",
    "exec": "run",
    "bash": "run",
}
_EXITED = re.compile(r"\(?Command exited with code (\d{1,3})\)?\s*\Z")
_FAILED = ("error", "failed", "timeout", "blocked")
_UNSETTLED = ("running", "approval-pending")


def bodies(
    call_id: str, name: str, arguments: dict[str, Any], result: Any, cwd: str, skipped: frozenset[str]
) -> Bodies:
    """Return the event bodies for a tool call.

    `result` has `content`, `details` and `isError`, as in a transcript. It is None for a call that has none.
    """
    if name == "tool_call" and (wrapped := id_at(arguments, "id")):  # How a tool from OpenClaw's catalogue is called.
        name, arguments = wrapped.rpartition(":")[2], object_at(arguments, "args")
    if name in UNRECORDED:
        return []
    action, details = _ACTIONS.get(name, "other"), object_at(result, "details")
    output = content_text(result.get("content") if isinstance(result, dict) else result)
    exit_code = number_at(details, "exitCode") if action == "run" else None
    is_error = isinstance(result, dict) and result.get("isError") is True
    # Without either sign, the line may be the end of what a command that passed has printed.
    if action == "run" and (exit_code or is_error) and (exited := _EXITED.search(output)):
        output, exit_code = output[: exited.start()].rstrip(), int(exited[1])
    outcome: Outcome = "failed" if is_error or exit_code or details.get("status") in _FAILED else "ok"
    if result is None or details.get("status") in _UNSETTLED or (is_error and output.endswith("Command aborted")):
        outcome = "unknown"
    if name in ("update_plan", "progress_card") and outcome != "failed" and (steps := objects_at(arguments, "plan")):
        return plan_bodies(call_id, steps, "step")
    paths = [id_at(arguments, "path", "file_path")] if action in ("read", "edit") else []
    if name == "apply_patch":
        paths = patched_files(text_at(arguments, "input"))
    call = ToolCall(name, action, outcome, tuple(paths), arguments, output, exit_code or None)
    return call_bodies(call_id, call, cwd, skipped)
