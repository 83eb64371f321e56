"""Decides which version wins when a record was changed on two machines at once. No other user's clock decides it."""

from dataclasses import replace

from sqlalchemy import Connection

from holdover.collab.messages import Message
from holdover.collab.tasks import Task
from holdover.memory import saving
from holdover.store import memories
from holdover.store.memories import Memory

_WORDS = (*Task.written, "edited_at", "edited_in")
_FIXED = ("id", "origin", "owner", "agent", "harness", "by_person", "project_id", "session_key", "created_at")


def memory(connection: Connection, known: Memory, arrived: Memory) -> Memory:
    """Return what arrived, less what would undo a correction or disown a person's words.

    A machine that derives a record again has not heard that it was superseded. Only forgetting the successor ends that.
    """
    if known.by_person and known.content == arrived.content:
        arrived = replace(arrived, by_person=True)
    if known.superseded_by and not arrived.superseded_by:
        is_corrected = memories.named(connection, known.superseded_by) and saving.is_corrected(connection, known)
        if is_corrected and not saving.is_restated(connection, known, arrived):
            return replace(arrived, superseded_by=known.superseded_by)
    return arrived


def task(first: Task, second: Task) -> Task:
    """Merge two versions of a task, of which `first` reached the server first.

    The first one's holder and status win, unless only the second is done. The later wording is kept.
    """
    state = second if second.status == "done" != first.status else first
    return reworded(state, second if second.edited_at > first.edited_at else first)


def reworded(task: Task, like: Task) -> Task:
    """Return the task with the wording of `like`."""
    return replace(task, **{name: getattr(like, name) for name in _WORDS})


def as_update(known: Task, arrived: Task) -> Task:
    """Return the arrived task with the fields that never change taken from the known one."""
    return replace(arrived, **{name: getattr(known, name) for name in _FIXED})


def message(known: Message, arrived: Message) -> Message:
    """Merge two versions of a message. Its first reader stays its reader."""
    return known if known.read_at else replace(known, read_at=arrived.read_at, read_by=arrived.read_by)
