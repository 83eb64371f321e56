"""Carries a person's corrections into a backup that is being restored, so that what they superseded stays so."""

from dataclasses import replace

from sqlalchemy import Connection

from holdover.access import agents
from holdover.memory import saving
from holdover.sessions import projects
from holdover.store import memories, schema
from holdover.store.memories import Memory

TABLES = ("memories", "projects", "project_aliases")
"""Those that `carry` reads."""


def carry(present: Connection, restored: Connection) -> int:
    """Supersede each of the backup's memories that a person has superseded since. Returns how many there were."""
    count = 0
    for old in memories.where(present, schema.memories.c.superseded_by.is_not(None)):
        corrections = [each for each in memories.successors(present, old) if each.by_person and not each.made_by]
        known = memories.named(restored, old.uid)
        if corrections and known and not known.superseded_by:
            saving.supersede(restored, known, _adopt(present, restored, corrections[-1]))
            count += 1
    return count


def _adopt(present: Connection, restored: Connection, correction: Memory) -> Memory:
    """Return the backup's copy of the correction, which is added if there is none."""
    if known := memories.named(restored, correction.uid):
        return known
    project = projects.described(present, correction.project_id)
    project_id = projects.adopt(restored, project) if project else None
    agents.register(restored, correction.agent)
    return saving.add(restored, replace(correction, project_id=project_id, superseded_by=None), ())
