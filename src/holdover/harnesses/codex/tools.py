"""Codex's tool calls, as hooks and the rollouts of each generation report them."""

import json
import re
import shlex
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from holdover.events import Outcome, ToolCall
from holdover.harnesses.calls import Bodies, call_bodies, plan_bodies
from holdover.harnesses.fields import id_at, items_at, number_at, object_at, objects_at, result_text, text_at
from holdover.privacy.decode import decoded
from holdover.privacy.files import patched_files

_SHELLS = ("Bash", "exec_command", "shell", "shell_command", "local_shell", "container.exec")
# For a command that Codex itself ended, such as a server that still ran at its exit.
_STOPPED = -1
_EXITED = re.compile(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,4})$")
_RUNNING = re.compile(r"(?m)^(?:Process|Script) running with (session|cell) ID (\w+)$")
_HEADER = re.compile(r"(?:Command|Chunk ID|Exit code|Wall time): |Script (?:completed|failed|running)")
_REJECTED = re.compile(r"(?:exec command|patch) rejected by user|aborted by user")
_SCRIPTED = re.compile(r'\bcmd"?: ?("(?:[^"\\]|\\.)*")(?:,\s*"?workdir"?: ?("(?:[^"\\]|\\.)*"))?')


@dataclass(frozen=True, slots=True)
class Call:
    """A tool call as a hook or a rollout reports it."""

    id: str
    name: str
    arguments: dict[str, Any]
    cwd: str
    outcome: Outcome = "unknown"
    output: str = ""
    exit_code: int | None = None
    paths: tuple[str, ...] = ()

    def exited(self, code: int | None) -> "Call":
        """Return the call with the outcome that this exit code implies."""
        if code == _STOPPED:
            return replace(self, outcome="unknown")
        return self if code is None else replace(self, exit_code=code, outcome="failed" if code else "ok")

    def bodies(self, skipped: frozenset[str]) -> Bodies:
        call = ToolCall(self.name, "other", self.outcome, self.paths, self.arguments, self.output, self.exit_code)
        patch = text_at(self.arguments, "patch", "input") or command_of(self.arguments)
        if self.name == "update_plan":
            return plan_bodies(self.id, objects_at(self.arguments, "plan"), "step") if self.outcome == "ok" else []
        if self.name == "apply_patch" or (self.name in _SHELLS and patch.startswith("apply_patch")):
            paths = self.paths or tuple(patched_files(patch))
            call = replace(call, name="apply_patch", action="edit", paths=paths, arguments={"patch": patch})
        elif self.name in _SHELLS:
            call = replace(call, name="Bash", action="run", arguments={"command": command_of(self.arguments)})
        return call_bodies(self.id, call, self.cwd, skipped)


def command_of(record: dict[str, Any]) -> str:
    """Return a record's command as one line, without a wrapping `sh -c`."""
    words = [word for word in items_at(record, "command") if isinstance(word, str)]
    if len(words) == 3 and words[1] in ("-c", "-lc", "-Command"):
        return words[2]
    return " ".join(words) if words[:1] == ["apply_patch"] else shlex.join(words) or text_at(record, "cmd", "command")


def requested(item: dict[str, Any], cwd: str) -> Call:
    """Build a call from the model's request for it."""
    given = decoded(item.get("arguments")) if "arguments" in item else item.get("action", item.get("input"))
    arguments = given if isinstance(given, dict) else {"input": given}
    name, namespace = id_at(item, "name") or "local_shell", id_at(item, "namespace")
    name = f"{namespace.rstrip('_')}__{name}" if namespace.startswith("mcp__") else name
    return Call(id_at(item, "call_id", "id"), name, arguments, id_at(arguments, "workdir") or cwd)


def answered(call: Call, result: Any) -> tuple[Call, str]:
    """Return the call with the result that the model saw, and the name that polls use if it is still running."""
    wrapped = decoded(result)
    if isinstance(wrapped, dict) and "metadata" in wrapped:
        code = number_at(wrapped["metadata"], "exit_code")
        return replace(call, output=text_at(wrapped, "output")).exited(code), ""
    text, header = result_text(result), ""
    if _HEADER.match(text):
        header, _, text = text.partition("\nOutput:\n")
    call = replace(call, output=call.output + text)
    if running := _RUNNING.search(header):
        return call, " ".join(running.groups())
    if exited := _EXITED.search(header):
        return call.exited(int(exited[1])), ""
    if _REJECTED.match(text):
        return replace(call, outcome="rejected"), ""
    # Without a header, a command or a patch never ran.
    never_ran = call.name in (*_SHELLS, "apply_patch") and not header and not text.startswith("Success")
    return replace(call, outcome="failed" if never_ran or header.startswith("Script failed") else "ok"), ""


def polled(call: Call) -> str:
    """Return the name that `answered` gave to the earlier call that this one waits for, or "" if it is no poll."""
    kind = {"write_stdin": "session", "wait": "cell"}.get(call.name)
    return f"{kind} {call.arguments.get(f'{kind}_id')}" if kind else ""


def completed(item: dict[str, Any], cwd: str) -> Call | None:
    """Build a call from Codex's own record of a finished one. In code mode there is no other record."""
    call_id, status = id_at(item, "call_id", "id"), text_at(item, "status")
    failed = status == "failed" or item.get("success") is False
    outcome: Outcome = "rejected" if status == "declined" else "failed" if failed else "ok"
    match item.get("type"):
        case "CommandExecution" | "exec_command_end":
            place = id_at(item, "cwd")
            place = unquote(place.removeprefix("file://")) if place.startswith("file://") else place
            output = text_at(item, "aggregated_output", "stderr", "stdout")
            call = Call(call_id, "Bash", {"command": command_of(item)}, place or cwd, outcome, output)
            return call if outcome == "rejected" else call.exited(number_at(item, "exit_code"))
        case "FileChange" | "patch_apply_end":
            changes = object_at(item, "changes")
            patch = "\n".join(text_at(change, "unified_diff", "content") for change in changes.values())
            paths = (*changes, *(id_at(change, "move_path") for change in changes.values()))
            return Call(call_id, "apply_patch", {"patch": patch}, cwd, outcome, text_at(item, "stderr"), None, paths)
        case "McpToolCall" | "mcp_tool_call_end":
            asked, result = object_at(item, "invocation") or item, object_at(item, "result")
            name, answer = (
                f"mcp__{id_at(asked, 'server')}__{id_at(asked, 'tool')}",
                result.get("Ok", result) or item.get("error"),
            )
            outcome = "failed" if "Err" in result else outcome
            return Call(call_id, name, object_at(asked, "arguments"), cwd, outcome, result_text(answer))
    return None


def scripted(script: Call) -> list[Call]:
    """Return the commands written out in code mode's JavaScript, for versions that keep no record of each."""
    source, calls = text_at(script.arguments, "input"), list[Call]()
    for found in _SCRIPTED.finditer(source):
        command, cwd = (_literal(text) for text in found.groups('""'))
        if command:
            calls.append(Call(f"{script.id}:{len(calls)}", "Bash", {"command": command}, cwd or script.cwd))
    # What the script printed is a command's own only if it called nothing else.
    if len(calls) != 1 or source.count("tools.") != 1:
        return calls
    printed = decoded(script.output.strip())
    return [
        replace(calls[0], output=text_at(printed, "output") or script.output).exited(number_at(printed, "exit_code"))
    ]


def _literal(text: str) -> str:
    """Decode a JavaScript string literal. JavaScript lets any character be escaped; JSON does not."""
    plain = re.sub(r"\\(u[0-9a-fA-F]{4}|.)", lambda m: m[0] if len(m[1]) > 1 or m[1] in '"\\bfnrt' else m[1], text)
    return str(json.loads(plain, strict=False))
