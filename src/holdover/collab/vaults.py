"""The vaults that somebody can reach, and how much of each it can see."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from holdover.access import grants
from holdover.access.grants import Role
from holdover.access.readers import Reader
from holdover.collab.actors import Actor
from holdover.store.schema import documents, memories, projects


@dataclass(frozen=True, slots=True)
class Vault:
    """A vault as one actor sees it: its role there, and the counts of what it can read."""

    project_id: int
    uid: str
    name: str
    role: Role
    memories: int
    notes: int
    documents: int

    def shown(self) -> dict[str, Any]:
        counts = {"noteCount": self.notes, "memoryCount": self.memories, "documentCount": self.documents}
        return {"id": self.uid, "name": self.name, "role": self.role, **counts}


def listing(connection: Connection, actor: Actor) -> list[Vault]:
    """Return the vaults that the actor can read: its own first, then the fullest.

    An agent does not learn the name of a vault that holds nothing for it.
    """
    current = (memories.c.kind == "memory") & memories.c.superseded_by.is_(None)
    reader = Reader(actor.agent, actor.reads_others, None, grants.closed(actor.roles))
    seen = current if actor.person else current & reader.memories_seen()
    by_type = select(memories.c.project_id, memories.c.type, func.count()).group_by("project_id", "type")
    kept, notes = Counter[int](), Counter[int]()
    for project, its_type, count in connection.execute(by_type.where(seen)):
        (notes if its_type == "note" else kept)[project] += count
    names = select(documents.c.project_id, documents.c.name).where(*actor.sees(documents)).distinct()
    written = Counter(row.project_id for row in connection.execute(names))
    found = [
        Vault(row.id, row.uid, row.name, actor.role(row.id), kept[row.id], notes[row.id], written[row.id])
        for row in connection.execute(select(projects).order_by(projects.c.name))
        if actor.may("read", row.id)
        and (actor.person or row.id in {actor.project_id, *actor.roles, *kept, *notes, *written})
    ]
    return sorted(found, key=lambda vault: (vault.project_id != actor.project_id, -vault.memories - vault.notes))
