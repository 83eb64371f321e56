"""Decides which tasks, messages and documents a request to forget covers, and which the markers keep out."""

from sqlalchemy import Connection

from holdover.collab.documents import PROTECTED, Document
from holdover.collab.messages import Message
from holdover.collab.records import CollabRecord
from holdover.collab.tasks import Task
from holdover.sessions.markers import ForgottenMemories, SessionMarkers

KINDS: tuple[type[CollabRecord], ...] = (Task, Message, Document)


def owned_by(connection: Connection, agent: str | None, project_id: int | None) -> list[CollabRecord]:
    """List the records in a project that an agent may forget. None stands for any agent, or any project."""
    found: list[CollabRecord] = []
    for kind in KINDS:
        within = [] if project_id is None else [kind.table.c.project_id == project_id]
        found += kind.where(connection, *within)
    return [each for each in found if may_forget(agent, each)]


def named(connection: Connection, name: str, agent: str | None) -> CollabRecord | None:
    """Return the task, message or document with this id, if the agent may forget it."""
    found = filter(None, (kind.named(connection, name) for kind in KINDS))
    return next((each for each in found if may_forget(agent, each)), None)


def may_forget(agent: str | None, collab_record: CollabRecord) -> bool:
    """True if the agent may forget the record. None stands for the user, who may forget any.

    A person's version of a protected document is refused, since forgetting it would let an agent change the soul.
    """
    is_protected = isinstance(collab_record, Document) and collab_record.by_person and collab_record.name in PROTECTED
    return agent is None or (collab_record.agent == agent and not is_protected)


def was_forgotten(connection: Connection, collab_record: CollabRecord) -> bool:
    """True if a marker covers the record's id, its text, or a moment at which a session wrote it."""
    if ForgottenMemories(connection, collab_record.agent).covers(
        collab_record.uid, collab_record.text, collab_record.writings[-1][1]
    ):
        return True
    return any(
        key and SessionMarkers(connection, key, collab_record.agent).hides(at) for key, at in collab_record.writings
    )


def has_forgotten_evidence(connection: Connection, task: Task) -> bool:
    """True if the output that a task quotes contains a forgotten text."""
    return ForgottenMemories(connection, task.agent).covers("", task.evidence, task.evidence_at)
