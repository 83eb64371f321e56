"""What stands when a task or a message was changed on two machines at once. No clock of another user decides it."""

from dataclasses import replace

from holdover.agents.messages import Message
from holdover.agents.tasks import Task

_WORDS = (*Task.written, "edited_at", "edited_in")
_FIXED = ("id", "origin", "owner", "agent", "harness", "by_person", "project_id", "session_key", "created_at")


def task(first: Task, second: Task) -> Task:
    """`first` reached the server first, so its claim stands. But work that was done is done, and new words are kept."""
    state = second if second.status == "done" != first.status else first
    return reworded(state, second if second.edited_at > first.edited_at else first)


def reworded(task: Task, like: Task) -> Task:
    return replace(task, **{name: getattr(like, name) for name in _WORDS})


def as_update(known: Task, arrived: Task) -> Task:
    return replace(arrived, **{name: getattr(known, name) for name in _FIXED})


def message(known: Message, arrived: Message) -> Message:
    """Its first reader stays its reader."""
    return known if known.read_at else replace(known, read_at=arrived.read_at, read_by=arrived.read_by)
