"""Converts memories and their links to the records of an export, and back."""

import re
from collections.abc import Iterator
from dataclasses import asdict, fields, replace
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator
from sqlalchemy import Connection, select

from holdover.access import agents
from holdover.events import DEFAULT_AGENT, LOCAL_OWNER
from holdover.forgetting.selection import written_in
from holdover.memory import saving
from holdover.memory.requests import Share
from holdover.privacy.scrub import Scrubber
from holdover.sessions import projects
from holdover.sessions.exchange import InProject, Text, Time
from holdover.sessions.journal import Journal
from holdover.sessions.markers import ForgottenMemories, SessionMarkers
from holdover.store import memories, schema
from holdover.store.memories import DEFAULT_IMPORTANCE, RULES, SIGNAL, Memory
from holdover.store.schema import events, links, sources


class MemoryRecord(InProject):
    """A memory, observation or summary as a line of an export."""

    record: Literal["memory"] = "memory"
    id: Text
    kind: Literal["memory", "observation", "summary"] = "memory"
    content: str
    type: Text = "fact"
    details: dict[str, Any] = Field(default_factory=dict)
    importance: Share = DEFAULT_IMPORTANCE
    confidence: Share = 1.0
    pinned: bool = False
    private: bool = False
    tags: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    agent: Text = DEFAULT_AGENT
    origin: Text = ""
    owner: Text = LOCAL_OWNER
    who: str = ""
    made_by: Text = ""
    source_type: str = "manual"
    source_id: str | None = None
    session_key: Text | None = None
    idempotency_key: str | None = None
    sources: tuple[Text, ...] = ()
    superseded_by: Text | None = None
    created_at: Time
    by_person: bool = False
    pinned_by_person: bool = False

    @model_validator(mode="after")
    def _attribute(self) -> Self:
        """Work out whose a record is that does not say. A person's command or page sets none of a client's fields."""
        if "by_person" not in self.model_fields_set:
            of_client = self.made_by or self.who or self.session_key or self.source_id or self.idempotency_key
            of_user = self.agent == DEFAULT_AGENT or self.owner != LOCAL_OWNER
            by_hand = self.source_type == "manual" and of_user and not of_client
            self.by_person = by_hand or self.source_type == memories.SIGNAL
        if "pinned_by_person" not in self.model_fields_set:
            self.pinned_by_person = self.pinned and (self.by_person or bool(self.made_by))
        return self


class LinkRecord(BaseModel):
    """A link between two records as a line of an export."""

    record: Literal["link"] = "link"
    source: Text
    target: Text
    relation: Text


_SHARED = (set(MemoryRecord.model_fields) & {column.name for column in fields(Memory)}) - {"id"}
_WRITTEN = ("content", "details", "tags", "entities", "who", "source_type", "source_id", "idempotency_key")


def records(connection: Connection) -> Iterator[MemoryRecord | LinkRecord]:
    """Yield a record for every memory and then for every link, leaving out what is read from a source on disk."""
    column = schema.memories.c
    ours = memories.MEMORIES.where(column.kind.not_in(memories.EVIDENCE)).order_by(column.id)
    for memory in map(memories.from_row, connection.execute(ours)):
        yield as_record(connection, memory, projects.exported(connection, memory.project_id))
    evidence = select(column.uid).where(column.kind.in_(memories.EVIDENCE))
    between_ours = select(links).where(links.c.source.not_in(evidence), links.c.target.not_in(evidence))
    yield from (LinkRecord(**row._asdict()) for row in connection.execute(between_ours))


def as_record(connection: Connection, memory: Memory, project: dict[str, str]) -> MemoryRecord:
    """Convert a memory to an exported record. `project` is the fields from `projects.exported`."""
    known: dict[str, Any] = {name: value for name, value in asdict(memory).items() if name in _SHARED} | project
    evidence = select(events.c.uid).join(sources, sources.c.event_id == events.c.id)
    cites = memory.made_by or memory.source_type == memories.CHECKPOINT
    uids = connection.scalars(evidence.where(sources.c.memory_id == memory.id)).all() if cites else ()
    return MemoryRecord(id=memory.uid, sources=tuple(uids), **known)


def as_memory(record: MemoryRecord) -> Memory:
    """Convert an exported record to a scrubbed memory that is in no project yet."""
    given = record.model_dump(mode="json", include=_SHARED)
    given |= {name: Scrubber().json(given[name]) for name in _WRITTEN}
    # A learned rule's `key` is Holdover's own hash of its words, which looks like a secret.
    if record.source_type == SIGNAL and re.fullmatch(r"[0-9a-f]{1,40}", str(key := record.details.get("key"))):
        given["details"]["key"] = key
    given |= {"tags": tuple(given["tags"]), "entities": tuple(given["entities"]), "created_at": record.created_at}
    return Memory(record.id, **given)


def adopt(connection: Connection, journal: Journal, record: MemoryRecord) -> bool:
    """Import a memory, and return whether it is new here.

    It is left out if its project is off, if it was forgotten or hidden, or if an event that it cites is missing.
    """
    if not journal.projects.records(record.repository) and record.repository:
        return False
    known = memories.named(connection, record.id)
    if record.superseded_by and ForgottenMemories(connection, record.agent).covers(record.superseded_by, "", 0):
        record = record.model_copy(update={"superseded_by": None})
    # Rules here may have made it from the same events already. A model's work, or a pin, takes its place.
    if known and known.made_by == RULES and not known.pinned and (record.made_by != RULES or record.pinned):
        record = record.model_copy(update={"superseded_by": known.superseded_by or record.superseded_by})
        saving.erase(connection, known)
    elif known:
        if record.superseded_by and not known.superseded_by:
            saving.change(connection, known, replace(known, superseded_by=record.superseded_by))
        return False
    evidence = [connection.scalar(select(events.c.id).where(events.c.uid == uid)) for uid in record.sources]
    hidden = record.session_key and SessionMarkers(connection, record.session_key, record.agent).hides(
        record.created_at
    )
    memory = as_memory(record)
    if (
        hidden
        or None in evidence
        or ForgottenMemories(connection, record.agent).covers(record.id, written_in(memory), record.created_at)
    ):
        return False
    # A session start looks for memories among the agents that are known.
    agents.register(connection, record.agent)
    memory = replace(memory, project_id=record.adopt_project(connection))
    return bool(memory.content.strip()) and saving.save(connection, memory, evidence)[1]
