"""Reads how a command that ran in the background ended, which Claude Code reports long after the call itself."""

import re
from dataclasses import dataclass, replace
from typing import Any

from holdover.events import OUTPUT_NOT_SEEN, Event, ToolCall
from holdover.harnesses.fields import id_at, number_at, object_at, text_at

_NOTIFICATION = re.compile(r"(?s)<task-notification>(.{1,4000}?)</task-notification>")
# The description in the summary is the agent's own text, so only the summary's end is believed.
_SUMMARY = re.compile(r"(?s)Background command .*?(?:exit code (\d{1,3})\)?)?")
_MAX_NOTIFICATIONS = 50


@dataclass(frozen=True, slots=True)
class Report:
    """The end of one background command. Older versions name only the task, and not the call that started it."""

    task_id: str
    call_id: str
    result: ToolCall
    """It has no name, which marks it as the late result of a call that is stored already."""

    def event(self, around: Event) -> Event:
        """Return the event that completes the stored call, which keeps its place: it checked the code of that time."""
        ref = f"tool:{self.call_id}"
        return replace(around, body=self.result, ref=ref, requires=ref, row=None)


def notified(text: str) -> list[Report]:
    """Return the reports in a message that the harness sent in the user's place."""
    if not text.lstrip().startswith("<task-notification>"):
        return []
    reports = []
    for notification in _NOTIFICATION.findall(text)[:_MAX_NOTIFICATIONS]:
        if summary := _SUMMARY.fullmatch(_field("summary", notification)):
            exit_code = int(summary[1]) if summary[1] else None
            ids = _field("task-id", notification), _field("tool-use-id", notification)
            reports += _report(*ids, _field("status", notification), exit_code, OUTPUT_NOT_SEEN)
    return reports


def fetched(response: Any) -> list[Report]:
    """Return the report in the result of `TaskOutput`, with which the agent asks for a background command's output."""
    task = object_at(response, "task")
    if task.get("task_type") != "local_bash":
        return []
    return _report(
        id_at(task, "task_id"), "", id_at(task, "status"), number_at(task, "exitCode"), text_at(task, "output")
    )


def _report(task_id: str, call_id: str, status: str, exit_code: int | None, output: str) -> list[Report]:
    """Return one report, or none for a command that still runs or was stopped, which tells nothing."""
    if status not in ("completed", "failed"):
        return []
    has_failed = status == "failed" or bool(exit_code)
    return [Report(task_id, call_id, ToolCall("", "run", "failed" if has_failed else "ok", (), {}, output, exit_code))]


def _field(tag: str, notification: str) -> str:
    return notification.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
