"""Which tasks, messages and documents a request to forget covers, and which the markers keep out."""

from sqlalchemy import Connection

from holdover.collab.documents import PROTECTED, Document
from holdover.collab.messages import Message
from holdover.collab.records import CollabRecord
from holdover.collab.tasks import Task
from holdover.sessions.markers import ForgottenMemories, SessionMarkers

KINDS: tuple[type[CollabRecord], ...] = (Task, Message, Document)


def owned_by(connection: Connection, agent: str | None, project_id: int | None) -> list[CollabRecord]:
    """None for any agent's, or any project's."""
    found: list[CollabRecord] = []
    for kind in KINDS:
        within = [] if project_id is None else [kind.table.c.project_id == project_id]
        found += kind.where(connection, *within)
    return [each for each in found if may_forget(agent, each)]


def named(connection: Connection, name: str, agent: str | None) -> CollabRecord | None:
    found = filter(None, (kind.named(connection, name) for kind in KINDS))
    return next((each for each in found if may_forget(agent, each)), None)


def may_forget(agent: str | None, posting: CollabRecord) -> bool:
    """Forgetting a version would be a way for an agent to change the soul."""
    is_protected = isinstance(posting, Document) and posting.by_person and posting.name in PROTECTED
    return agent is None or (posting.agent == agent and not is_protected)


def was_forgotten(connection: Connection, posting: CollabRecord) -> bool:
    if ForgottenMemories(connection, posting.agent).covers(posting.uid, posting.text, posting.writings[-1][1]):
        return True
    return any(key and SessionMarkers(connection, key, posting.agent).hides(at) for key, at in posting.writings)


def has_forgotten_evidence(connection: Connection, task: Task) -> bool:
    return ForgottenMemories(connection, task.agent).covers("", task.evidence, task.evidence_at)
