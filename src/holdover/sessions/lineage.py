"""Infers which session started a sub-agent, where the harness does not say."""

import re

from sqlalchemy import Connection

from holdover.sessions import liveness, records
from holdover.sessions.records import Session

_OPENCLAW = re.compile(r"(?P<before>agent:[^:]+(?P<nested>:subagent:.+)?):subagent:[^:]+")


def parent_by_key(key: str) -> str | None:
    """Return the parent's key that a sub-agent's key implies, if any.

    OpenClaw's `agent:NAME:subagent:ID` is a child of `agent:NAME:main`.
    """
    found = _OPENCLAW.fullmatch(key.removeprefix("session:"))
    return found and found["before"] + ("" if found["nested"] else ":main")


def parent_by_activity(connection: Connection, child: Session, at: int) -> str | None:
    """Return the key of the same harness's latest live session in the child's project, if any."""
    for other in records.in_project(connection, child.project_id or -1, child.agent, 20):
        if (
            other.id != child.id
            and other.harness == child.harness
            and not other.parent_key
            and liveness.is_live(other, at)
        ):
            return other.key
    return None
