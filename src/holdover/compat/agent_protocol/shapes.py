"""Shapes memories and tasks in the protocol's words."""

from typing import Any

from holdover.collab.tasks import Task
from holdover.compat.agent_protocol.requests import grade
from holdover.events import to_iso
from holdover.store.memories import Memory
from holdover.text.quoting import clip

SUMMARY_CHARS = 120


def of_memory(memory: Memory, *, summary_only: bool = False, stale: str = "") -> dict[str, Any]:
    names = {"id": memory.uid, "shortId": memory.alias, "memoryType": memory.type, "agentId": memory.agent}
    shown = names | {"importance": grade(memory.importance), "createdAt": to_iso(memory.created_at)}
    shown |= {"content": memory.content} | ({"stale": stale} if stale else {})
    if memory.saved_by:
        shown["savedBy"] = memory.saved_by
    if memory.pinned:
        shown["pinnedBy"] = "person" if memory.is_protected else "agent"
    if summary_only:
        return _clipped(shown, "content")
    return shown | {
        "confidence": grade(memory.confidence),
        "entities": list(memory.entities),
        "tags": list(memory.tags),
    }


def of_task(task: Task, *, summary_only: bool) -> dict[str, Any]:
    return _clipped(task.shown(), "title", "description") if summary_only else task.shown()


def _clipped(shown: dict[str, Any], *fields: str) -> dict[str, Any]:
    long = {field: clip(shown[field], SUMMARY_CHARS) for field in fields if len(shown.get(field, "")) > SUMMARY_CHARS}
    return shown | long | ({"clipped": True} if long else {})
