"""Queries the commits that are stored. Each is a row of `memories`, with its hash as `source_id`."""

import re

from sqlalchemy import Connection, select, text

from holdover.store import memories, schema
from holdover.store.memories import GIT_HISTORY, Memory

SHORTEST_HASH = 4
"""Git's own limit for an abbreviation."""

_COLUMN = schema.memories.c
# Spelled as in the index that serves it.
_IS_COMMIT = text("kind = 'commit'")


def by_hash(connection: Connection, prefix: str) -> list[Memory]:
    """List the commits whose hash starts so. A commit that two projects have is listed for each."""
    if not re.fullmatch(f"[0-9a-f]{{{SHORTEST_HASH},64}}", prefix := prefix.lower()):
        return []
    return memories.where(connection, _IS_COMMIT, _COLUMN.source_id >= prefix, _COLUMN.source_id < prefix + "g")


def hashes(connection: Connection, project_id: int) -> set[str]:
    """Return the hashes of a project's commits."""
    query = select(_COLUMN.source_id).where(_COLUMN.project_id == project_id, _COLUMN.source_type == GIT_HISTORY)
    return set(connection.scalars(query))


def of_project(connection: Connection, project_id: int, since: int = 0) -> list[Memory]:
    """List a project's commits from a time on, in the order in which they were stored."""
    ours = _COLUMN.project_id == project_id, _COLUMN.source_type == GIT_HISTORY
    return memories.where(connection, *ours, _COLUMN.created_at >= since)


def revert_of(connection: Connection, commit: Memory) -> Memory | None:
    """Return the commit that reverted this one, unless that was itself reverted."""
    found = by_hash(connection, commit.details.get("reverted_by", ""))
    return next((each for each in found if each.project_id == commit.project_id), None)
