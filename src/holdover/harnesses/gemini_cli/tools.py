"""Gemini CLI's tool calls. Hooks give them no id, so they are matched to the transcript's by their input."""

import re
from typing import Any

from holdover.events import Action, Outcome, Plan, ToolCall
from holdover.harnesses.calls import Bodies, call_bodies, plan_bodies
from holdover.harnesses.fields import id_at, objects_at

SHELL = "run_shell_command"
KINDS = (ToolCall.kind, Plan.kind)

_ACTIONS: dict[str, Action] = {"read_file": "read", "write_file": "edit", "replace": "edit", SHELL: "run"}
_WRAPPING = re.compile(r"\A<untrusted_context>\n?|\n?</untrusted_context>\s*\Z")
# What follows a command's output, in the lines that each version writes.
_TRAILER = re.compile(r"(?:Exit Code|Signal|Background PIDs|Process Group PGID): |Error: \(none\)")


def bodies(
    name: str, arguments: dict[str, Any], outcome: Outcome, output: str, cwd: str, skipped: frozenset[str]
) -> Bodies:
    """Return the event bodies for a tool call, without the wrapping that Gemini CLI puts around its output."""
    if name == "write_todos":
        return plan_bodies("", objects_at(arguments, "todos"), "description") if outcome == "ok" else []
    action, exit_code = _ACTIONS.get(name, "other"), None
    if output.endswith("</hook_context>"):
        output = output.rpartition("<hook_context>")[0].rstrip()
    output = _WRAPPING.sub("", output)
    if action == "run":
        lines, trailer = output.split("\n"), dict[str, str]()
        while lines and _TRAILER.match(lines[-1]):
            label, _, value = lines.pop().partition(": ")
            trailer.setdefault(label, value)
        output = "\n".join(lines).removeprefix("Output: ")
        code = trailer.get("Exit Code", "")
        exit_code = int(code) if re.fullmatch(r"[0-9]{1,3}", code) else None
        if exit_code or trailer.get("Signal", "(none)") != "(none)":
            outcome = "failed"
        elif outcome == "ok" and arguments.get("is_background"):
            outcome = "unknown"
    paths = (id_at(arguments, "file_path", "absolute_path"),) if action in ("read", "edit") else ()
    return call_bodies("", ToolCall(name, action, outcome, paths, arguments, output, exit_code), cwd, skipped)
