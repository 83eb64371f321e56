"""Entities, aliases and claims that a caller states outright.

Each is a memory whose details say what it states. So they are exported, rebuilt and forgotten like any other.
"""

from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, select

from holdover.access.callers import Caller
from holdover.analysis import entity_names
from holdover.errors import ConflictError, HoldoverError, NotFoundError
from holdover.events import LOCAL_OWNER
from holdover.memory import entities, protection, saving
from holdover.privacy.scrub import Scrubber
from holdover.store import memories, schema
from holdover.store.database import new_uid
from holdover.store.memories import STATED, Memory

ARCHIVED = "archived"
"""What an archived alias has in place of a successor's id."""


@dataclass(frozen=True, slots=True)
class Claim:
    """A value that a caller states for one aspect and key of an entity."""

    aspect: str
    key: str
    value: str
    group: str = "general"
    is_constraint: bool = False
    confidence: float = 1
    importance: float = 0.5


@dataclass(frozen=True, slots=True)
class Ontology:
    """Reads and writes one agent's stated entities, within one transaction."""

    connection: Connection
    agent: str
    origin: str
    at: int
    project_id: int | None = None

    def create(self, name: str, kind: str) -> Memory:
        """Return the memory that states this entity, adding it if there is none."""
        name = _clean("name", name)
        if known := self.stated(entities.uid_of(self.agent, name), "entity"):
            return known[0]
        return self._state(
            f"{name} ({kind})", {"states": "entity", "entity": name, "entity_type": kind}, importance=0.3
        )

    def claim(
        self, entity: str, kind: str, claim: Claim, *, replaces: bool, force: bool
    ) -> tuple[Memory, list[Memory]]:
        """State a claim, and return its memory and the memories that it superseded."""
        name = self.create(self._by_id(entity) or entity, kind).details["entity"]
        slot = {
            key: _clean(key, text)
            for key, text in (("aspect", claim.aspect), ("claim_key", claim.key), ("group_key", claim.group))
        }
        value = _clean("value", claim.value, has_words=False)
        rivals = [
            old
            for old in self.stated(entities.uid_of(self.agent, name), "claim")
            if all(
                entity_names.phrase(str(old.details.get(key))) == entity_names.phrase(text)
                for key, text in slot.items()
            )
        ]
        older = [old for old in rivals if old.details.get("value") != value] if replaces else []
        for old in older:
            protection.check_may_change(Caller(self.agent), old, "supersede")
        if not force and any(old.type == "constraint" for old in older):
            raise ConflictError("force: it is needed to replace a constraint")
        memory = self._state(
            f"{name}, {slot['aspect']}, {slot['claim_key'].replace('_', ' ')}: {value}",
            {"states": "claim", "entity": name, "value": value, **slot},
            type="constraint" if claim.is_constraint else "fact",
            confidence=claim.confidence,
            importance=claim.importance,
        )
        for old in older:
            saving.supersede(self.connection, old, memory)
        return memory, older

    def add_alias(self, entity_id: str, alias: str, confidence: float, source: str) -> Memory:
        name, alias = self.name_of(entity_id), _clean("alias", alias)
        if any(
            entity_names.phrase(str(old.details.get("alias"))) == entity_names.phrase(alias)
            for old in self.stated(entity_id, "alias")
        ):
            raise ConflictError("alias: the entity has it already")
        details = {"states": "alias", "entity": name, "alias": alias, "source": Scrubber().text(source)}
        return self._state(f"{name} is also known as {alias}", details, confidence=confidence, importance=0.3)

    def archive_alias(self, entity_id: str, alias_id: str) -> Memory:
        for alias in self.stated(entity_id, "alias", history=True):
            if alias.uid == alias_id:
                protection.check_may_change(Caller(self.agent), alias, "archive")
                archived = replace(alias, superseded_by=ARCHIVED)
                saving.change(self.connection, alias, archived)
                return archived
        raise NotFoundError("aliasId: the entity has no such alias")

    def name_of(self, entity_id: str) -> str:
        if name := self._by_id(entity_id):
            return name
        raise NotFoundError("id: there is no such entity")

    def stated(self, entity_id: str, what: str, *, history: bool = False) -> list[Memory]:
        """Return the memories that state an `entity`, a `claim` or an `alias`, with superseded ones if `history`."""
        table = schema.memories.c
        ours = table.project_id.is_not_distinct_from(self.project_id), table.agent == self.agent
        found = memories.where(self.connection, *ours, table.source_type == STATED, table.source_id == entity_id)
        return [
            memory for memory in found if memory.details.get("states") == what and (history or not memory.superseded_by)
        ]

    def _by_id(self, entity_id: str) -> str | None:
        table = schema.entities.c
        name: str | None = self.connection.scalar(
            select(table.name).where(table.uid == entity_id, table.agent == self.agent)
        )
        return name

    def _state(self, content: str, details: dict[str, str], **fields: Any) -> Memory:
        memory = Memory(new_uid(), content, self.at, origin=self.origin, owner=LOCAL_OWNER, agent=self.agent, **fields)
        source = entities.uid_of(self.agent, details["entity"])
        memory = replace(
            memory, project_id=self.project_id, details=dict(details), source_type=STATED, source_id=source
        )
        same = memories.duplicate_of(self.connection, memory)
        return same if same and same.details == memory.details else saving.add(self.connection, memory, ())


def _clean(field: str, text: str, *, has_words: bool = True) -> str:
    text = " ".join(Scrubber().text(text).split())
    if not text or (has_words and not entity_names.phrase(text)):
        raise HoldoverError(f"{field}: it is empty")
    return text
