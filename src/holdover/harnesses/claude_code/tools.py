"""Turns Claude Code's finished tool calls into event bodies: the call itself, a plan, or words of the user's."""

import posixpath
import re
from dataclasses import dataclass
from typing import Any

from holdover.events import Action, Body, Outcome, Plan, Prompt, Step, ToolCall
from holdover.harnesses.calls import Bodies, call_bodies
from holdover.harnesses.claude_code.prompts import without_reminders
from holdover.harnesses.fields import as_json, content_text, id_at, object_at, objects_at, text_at

_ACTIONS: dict[str, Action] = {
    "Read": "read",
    "NotebookRead": "read",
    "Edit": "edit",
    "MultiEdit": "edit",
    "Write": "edit",
    "NotebookEdit": "edit",
    "FileSave": "edit",
    "Bash": "run",
    "PowerShell": "run",
}
_REJECTED = "The user doesn't want to proceed with this tool use"
_REASON = re.compile(r"(?:the user said|the following reason for the rejection):\s*")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,3})\b\n?")
_ANSWER = re.compile(r'"([^"]{1,2000})"="(.{1,4000}?)"(?=, "|\. [A-Z]|\.?$)', re.DOTALL)


@dataclass(frozen=True, slots=True)
class Call:
    """A tool call as a hook or a transcript reports it."""

    id: str
    name: str
    arguments: dict[str, Any]
    cwd: str
    outcome: Outcome = "unknown"
    response: Any = None
    """The tool's structured result, where the source has it."""
    text: str = ""
    """The result as the model saw it, where the source has that."""


def bodies(call: Call, skipped: frozenset[str]) -> Bodies:
    """Return the event bodies for a call, including the user's answers or reason for rejecting it."""
    outcome, reason = _rejection(call)
    plan = _plan(call) if outcome == "ok" else None
    found: list[tuple[str, Body]] = [("plan", plan)] if plan else []
    if outcome == "ok" and call.name == "AskUserQuestion":
        answers = enumerate(_answers(call))
        found += [(f"answer{n}", Prompt(answer, "answer", about=question)) for n, (question, answer) in answers]
    if reason:
        target = posixpath.basename(text_at(call.arguments, "file_path"))
        found.append(("rejection", Prompt(reason, "rejection", about=f"{call.name} {target}".strip())))
    itself = [] if plan else call_bodies(call.id, _tool_call(call, outcome), call.cwd, skipped)
    return itself + [(f"{kind}:{call.id}" if call.id else None, body) for kind, body in found]


def _rejection(call: Call) -> tuple[Outcome, str]:
    """Return the call's outcome, and the user's reason if they rejected it."""
    # An MCP server writes its own error text, so there only the harness's flag is believed.
    worded = call.outcome == "failed" and not call.name.startswith("mcp__")
    if (worded or call.outcome == "rejected") and call.text.startswith(_REJECTED):
        reason = "".join(_REASON.split(without_reminders(call.text), maxsplit=1)[1:])
        return "rejected", reason.partition("\n\nNote: ")[0]
    return call.outcome, call.text if call.outcome == "rejected" else ""


def _tool_call(call: Call, outcome: Outcome) -> ToolCall:
    action = _ACTIONS.get(call.name, "other")
    path = id_at(call.arguments, "file_path", "notebook_path", "path") if action in ("read", "edit") else ""
    output, exit_code = "", None
    if outcome == "ok" and action != "edit":
        output = _response_text(call.response) if call.response is not None else without_reminders(call.text)
    elif outcome == "failed":
        output = without_reminders(call.text).removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
        if action == "run" and (exited := _EXIT_CODE.match(output)):
            output, exit_code = output[exited.end() :], int(exited[1])
    # What a command started in the background, or one that was interrupted, came to is not known.
    unsettled = isinstance(call.response, dict) and (
        call.response.get("interrupted") or call.response.get("backgroundTaskId")
    )
    return ToolCall(call.name, action, "unknown" if unsettled else outcome, (path,), call.arguments, output, exit_code)


def _response_text(response: Any) -> str:
    if not isinstance(response, dict):
        return content_text(response) or (as_json(response) if response else "")
    if "stdout" in response:
        streams = ("" if response.get("isImage") else text_at(response, "stdout"), text_at(response, "stderr"))
        return "\n".join(filter(None, streams))
    if "file" in response:
        return text_at(response["file"], "content")
    return content_text(response.get("content")) or content_text(response.get("filenames")) or as_json(response)


def _plan(call: Call) -> Plan | None:
    arguments = call.arguments
    match call.name:
        case "TodoWrite":
            todos = enumerate(objects_at(arguments, "todos"), 1)
            return Plan(tuple(Step(str(n), text_at(todo, "content"), id_at(todo, "status")) for n, todo in todos))
        case "TaskCreate":
            numbered = re.match(r"Task #(\w+)", call.text)
            step = id_at(object_at(call.response, "task"), "id") or (numbered[1] if numbered else call.id)
            return Plan((Step(step, text_at(arguments, "subject"), "pending"),), whole=False)
        case "TaskUpdate":
            step = id_at(arguments, "taskId") or ascii(arguments.get("taskId"))[:20]
            return Plan((Step(step, text_at(arguments, "subject"), id_at(arguments, "status")),), whole=False)
        case "ExitPlanMode" if document := text_at(call.response, "plan") or text_at(arguments, "plan"):
            return Plan(whole=False, document=document)
    return None


def _answers(call: Call) -> list[tuple[str, str]]:
    """Return the pairs of question and answer from an AskUserQuestion call."""
    answers = object_at(call.response, "answers") or dict(_ANSWER.findall(call.text[:20_000]))
    return [(question, text) for question, answer in answers.items() if (text := content_text(answer))]
