"""Writes the whole store as a stream of records, for `export`, and reads such a stream back."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import Connection

from holdover.access import agents
from holdover.archive import collab_records, memories
from holdover.archive.collab_records import DocumentRecord, ExportedCollabRecord, MessageRecord, TaskRecord, VaultRecord
from holdover.archive.memories import LinkRecord, MemoryRecord
from holdover.events import DEFAULT_AGENT
from holdover.privacy.scrub import Scrubber
from holdover.sessions import exchange, fingerprints, markers, masks, projects, records
from holdover.sessions.exchange import EventRecord, MarkerRecord, SessionRecord, Text, Time
from holdover.sessions.journal import Journal
from holdover.sessions.lines import Lines
from holdover.sessions.transcripts import Reading
from holdover.state import checkpoints
from holdover.store.database import Database
from holdover.store.memories import link

log = logging.getLogger(__name__)

_BATCH = 50


class CheckpointRecord(BaseModel):
    """A checkpoint as a line of an export."""

    record: Literal["checkpoint"] = "checkpoint"
    id: Text
    session_key: Text
    agent: Text
    harness: Text
    project: Text
    project_normalized: Text
    trigger: checkpoints.Trigger
    digest: str
    prompt_count: int = Field(ge=0, lt=1 << 31)
    memory_queries: str | None
    recent_remembers: str | None
    created_at: Time


class AgentRecord(BaseModel):
    """An agent's read policy and label as a line of an export."""

    record: Literal["agent"] = "agent"
    name: Text
    read_policy: agents.Policy
    label: Text = ""


Record = (
    AgentRecord
    | MarkerRecord
    | SessionRecord
    | EventRecord
    | CheckpointRecord
    | MemoryRecord
    | LinkRecord
    | VaultRecord
    | ExportedCollabRecord
)


def export(connection: Connection) -> Iterator[Record]:
    """Yield every record of the store. Markers come first, so that whoever reads the rest knows what to keep out."""
    yield from exchange.marker_records(connection)
    labels = agents.labels(connection)
    for name, policy in agents.policies(connection).items():
        if name != DEFAULT_AGENT or policy != "shared" or labels[name]:
            yield AgentRecord(name=name, read_policy=policy, label=labels[name])
    yield from collab_records.vault_records(connection)
    for session in reversed(records.latest_first(connection)):
        yield from exchange.session_records(connection, session)
        yield from (
            CheckpointRecord(**asdict(each)) for each in reversed(checkpoints.listing(connection, session=session))
        )
    yield from memories.records(connection)
    yield from collab_records.records(connection)


def is_export(row: dict[str, Any]) -> bool:
    """True if a file's row is a record of an export."""
    return isinstance(row.get("record"), str)


def read_export(database: Database, journal: Journal, lines: Lines, progress: Callable[[int], None]) -> Reading:
    """Import an export in small commits. A line that cannot be understood is counted and skipped."""
    reading, found = Reading(), _records(lines)
    while batch := list(islice(found, _BATCH)):
        with database.write() as connection:
            for record in batch:
                _adopt(connection, journal, record, reading)
        progress(lines.bytes_done)
    reading.broken = lines.broken
    return reading


def _records(lines: Lines) -> Iterator[Record]:
    codec: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="record")])
    for row in lines.objects():
        try:
            record = codec.validate_python(row)
            if isinstance(record, EventRecord):
                record.event()
            yield record
        except ValueError:
            lines.skip("it is not a record that this version of Holdover knows")


def _adopt_agent(connection: Connection, record: AgentRecord) -> None:
    """Import an agent's label and policy. An isolation or a label that was set here stands."""
    label = masks.by_fingerprints(record.label, markers.forgotten_names(connection, 0))
    agents.set_label(connection, record.name, agents.labels(connection).get(record.name) or label)
    if record.read_policy == "isolated":
        agents.set_policy(connection, record.name, record.read_policy)


def _adopt(connection: Connection, journal: Journal, record: Record, reading: Reading) -> None:
    """Import one record, unless its project is off or it was forgotten, and count it in `reading`."""
    match record:
        case AgentRecord():
            _adopt_agent(connection, record)
        case VaultRecord():
            collab_records.adopt_vault(connection, record)
        case TaskRecord() | MessageRecord() | DocumentRecord():
            reading.collab_records[record.kind.noun] += collab_records.adopt(connection, journal, record)
        case MarkerRecord():
            markers.adopt(connection, record.marker())
        case SessionRecord() if journal.projects.records(record.folder):
            exchange.adopt_session(connection, record)
            if record.project and (session := records.find(connection, record.key, record.agent)):
                projects.note_other_uid(connection, session.project_id, record.project)
        case MemoryRecord():
            reading.memories += memories.adopt(connection, journal, record)
        case LinkRecord() if not fingerprints.is_in(record.relation, markers.forgotten_names(connection, 0)):
            link(connection, record.source, record.target, Scrubber().text(record.relation))
        case EventRecord():
            reading.count(journal.record(connection, journal.scrub([record.event()])))
        case CheckpointRecord() if session := records.find(connection, record.session_key, record.agent):
            fields = Scrubber().json({name: value for name, value in record if name != "record"})
            # A digest does not say which events it retells.
            gone = markers.may_retell_forgotten(connection, session)
            said = "\n".join(filter(None, (record.digest, record.memory_queries, record.recent_remembers)))
            gone = gone or markers.ForgottenMemories(connection, session.agent).covers("", said, record.created_at)
            if journal.projects.records(session.folder) and not gone:
                checkpoints.adopt(connection, session, checkpoints.Checkpoint(**fields))
