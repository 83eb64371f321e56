"""Turns OpenCode's tool calls into event bodies: the call itself, a plan, or words of the user's."""

import posixpath
from typing import Any

from holdover.events import Action, Outcome, Prompt, ToolCall
from holdover.harnesses.calls import Bodies, call_bodies, plan_bodies
from holdover.harnesses.fields import content_text, id_at, items_at, number_at, object_at, objects_at, text_at
from holdover.privacy.files import patched_files
from holdover.privacy.scrub import valid_text

_ACTIONS: dict[str, Action] = {
    "read": "read",
    "edit": "edit",
    "multiedit": "edit",
    "write": "edit",
    "apply_patch": "edit",
    "bash": "run",
}
_REJECTED = "The user rejected permission"


def bodies(part_id: str, name: str, state: dict[str, Any], cwd: str, skipped: frozenset[str]) -> Bodies:
    """Return the event bodies for a tool call.

    A call goes by the id of its part, since some providers use a call's id again.
    """
    arguments = {"command" if key == "patchText" else key: value for key, value in object_at(state, "input").items()}
    action, metadata = _ACTIONS.get(name, "other"), object_at(state, "metadata")
    outcome = _outcome(state, action)
    if name == "todowrite":
        return plan_bodies(part_id, objects_at(arguments, "todos"), "content") if outcome == "ok" else []
    if name == "question":
        answers = zip(
            objects_at(arguments, "questions"), map(content_text, items_at(metadata, "answers")), strict=False
        )
        return [
            (f"answer{n}:{part_id}", Prompt(answer, "answer", about=text_at(question, "question")))
            for n, (question, answer) in enumerate(answers)
        ]
    paths = [id_at(arguments, "filePath")] if action in ("read", "edit") else []
    if name == "apply_patch":
        paths = patched_files(valid_text(text_at(arguments, "command")))
    output = "" if outcome == "rejected" else text_at(state, "error", "output")
    call = ToolCall(name, action, outcome, tuple(paths), arguments, output, number_at(metadata, "exit") or None)
    # The setting has Claude Code's spelling, such as `Skill`.
    found = call_bodies(part_id, call, cwd, frozenset(map(str.lower, skipped)) | skipped)
    if outcome == "rejected" and (reason := text_at(state, "error").partition("following feedback: ")[2]):
        about = " ".join([name, *map(posixpath.basename, paths[:1])]).strip()
        found.append((f"rejection:{part_id}", Prompt(reason, "rejection", about=about)))
    return found


def _outcome(state: dict[str, Any], action: Action) -> Outcome:
    status, metadata = text_at(state, "status"), object_at(state, "metadata")
    if status == "error" and not metadata.get("interrupted"):
        return "rejected" if text_at(state, "error").startswith(_REJECTED) else "failed"
    if status != "completed":
        return "unknown"
    if action != "run":
        return "ok"
    # A command that was stopped, or that the user ran, has no exit code.
    exit_code = number_at(metadata, "exit")
    return "unknown" if exit_code is None else "failed" if exit_code else "ok"
