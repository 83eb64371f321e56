"""Defines the tables of the current schema. A change here needs a migration and a new `REVISION`.

`uid` is a record's global id and `id` its local alias. Times are microseconds since 1970, UTC.
A table whose ids people see has `sqlite_autoincrement`, so that none is given to a second row.
An index's `sqlite_where` holds on PostgreSQL too. What PostgreSQL has besides is in migration 0007.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

from holdover.store.compression import Packed

REVISION = "0011"

metadata = MetaData()

# SQLite makes only INTEGER the row id.
_Id = BigInteger().with_variant(Integer, "sqlite")

facts = Table(
    "facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

agents = Table(
    "agents",
    metadata,
    Column("name", Text, primary_key=True),
    Column("read_policy", Text, nullable=False),
    Column("label", Text, nullable=False, server_default=""),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("permissions", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("revoked_at", BigInteger),
)

projects = Table(
    "projects",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("uid", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("remote", Text, nullable=False),
)

project_aliases = Table(
    "project_aliases",
    metadata,
    Column("alias", Text, primary_key=True),
    Column("project_id", _Id, ForeignKey("projects.id"), nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("uid", Text, nullable=False, unique=True),
    Column("origin", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("harness", Text, nullable=False),
    Column("project_id", _Id, ForeignKey("projects.id")),
    Column("folder", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("branch", Text, nullable=False),
    Column("transcript", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("attended", Boolean),
    Column("pid", Integer),
    Column("pid_seen_at", BigInteger, nullable=False),
    Column("started_at", BigInteger, nullable=False),
    Column("active_at", BigInteger),
    Column("ended_at", BigInteger),
    Column("end_reason", Text, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("amendments", Integer, nullable=False),
    Column("prompts", Integer, nullable=False),
    Column("edits", Integer, nullable=False),
    Column("epoch", Integer, nullable=False),
    Column("checkpoint_at", BigInteger, nullable=False),
    Column("checkpoint_prompts", Integer, nullable=False),
    Column("previous_key", Text),
    Column("briefed", Boolean, nullable=False),
    Column("epoch_opened_by", Text, nullable=False, server_default=""),
    Column("erasures", Integer, nullable=False, server_default="0"),
    Column("undistilled_from", BigInteger),
    Column("stopped_at", BigInteger, nullable=False, server_default="0"),
    Column("parent_key", Text),
    Column("runtime_path", Text, nullable=False, server_default=""),
    Column("provider", Text, nullable=False, server_default=""),
    Column("claimed_at", BigInteger, nullable=False, server_default="0"),
    Column("seen_at", BigInteger, nullable=False, server_default="0"),
    Column("extracted_chars", BigInteger, nullable=False, server_default="0"),
    Column("filed_through", BigInteger, nullable=False, server_default="0"),
    Column("owed_start", Text, nullable=False, server_default=""),
    Column("owed_prompt", BigInteger, nullable=False, server_default="0"),
    Column("interrupted_at", BigInteger, nullable=False, server_default="0"),
    Index("sessions_to_distill", "started_at", sqlite_where=text("undistilled_from IS NOT NULL")),
    Index("sessions_still_open", "active_at", sqlite_where=text("ended_at IS NULL")),
    Index("sessions_by_key", "key", "agent", unique=True),
    Index("sessions_by_workspace", "workspace", "active_at"),
    Index("sessions_by_project", "project_id", "active_at"),
    Index("sessions_by_process", "pid"),
    sqlite_autoincrement=True,
)

events = Table(
    "events",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("uid", Text, nullable=False, unique=True),
    Column("session_id", _Id, ForeignKey("sessions.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("turn", Text),
    Column("subagent", Text),
    Column("ref", Text),
    Column("digest", Text),
    Column("delivery", Text),
    Column("source_row", Text),
    Column("cwd", Text, nullable=False),
    Column("body", Packed, nullable=False),
    Index("events_in_order", "session_id", "position"),
    Index("events_by_ref", "session_id", "ref", unique=True),
    Index("events_by_digest", "session_id", "digest", "source_row", sqlite_where=text("digest IS NOT NULL")),
    Index("events_by_delivery", "delivery", sqlite_where=text("delivery IS NOT NULL")),
    Index("events_by_source_row", "session_id", "source_row", sqlite_where=text("source_row IS NOT NULL")),
    Index("events_that_steer", "session_id", "kind", "position", sqlite_where=text("kind IN ('prompt', 'rewind')")),
    Index("events_that_compact", "session_id", "position", sqlite_where=text("kind = 'compaction'")),
    sqlite_autoincrement=True,
)

# By key, since a hidden session has no row in `sessions`.
markers = Table(
    "markers",
    metadata,
    Column("session_key", Text, primary_key=True),
    Column("agent", Text, primary_key=True),
    Column("scope", Text, primary_key=True),
    Column("value", Text, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("since", BigInteger, nullable=False),
    Column("until", BigInteger),
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("uid", Text, nullable=False, unique=True),
    Column("session_id", _Id, ForeignKey("sessions.id"), nullable=False),
    Column("trigger", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("prompt_count", Integer, nullable=False),
    Column("digest", Text, nullable=False),
    Column("queries", Text),
    Column("remembers", Text),
    Column("through", BigInteger, nullable=False),
    Column("fold", Integer),
    Column("state", Text),
    Index("checkpoints_by_session", "session_id", "through"),
    Index("checkpoints_by_time", "created_at"),
)

cursors = Table(
    "cursors",
    metadata,
    Column("path", Text, primary_key=True),
    Column("offset", BigInteger, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("stamp", Text, nullable=False),
    Column("state", Text, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("run_at", BigInteger, nullable=False),
    Column("requests", Integer, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("leased_until", BigInteger, nullable=False),
    Column("failed", Boolean, nullable=False),
    Column("error", Text),
    Column("holder", Text, nullable=False, server_default=""),
    Index("jobs_by_subject", "kind", "subject", unique=True),
)

WRITTEN_EPISODE = "kind = 'memory' AND type = 'episodic' AND made_by = '' AND superseded_by IS NULL"
"""The condition for a summary in somebody's own words. A query that spells it so is served by its index."""

memories = Table(
    "memories",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("uid", Text, nullable=False, unique=True),
    Column("origin", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("project_id", _Id, ForeignKey("projects.id")),
    Column("kind", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("details", Text, nullable=False),
    Column("made_by", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("importance", Float, nullable=False),
    Column("confidence", Float, nullable=False),
    Column("pinned", Boolean, nullable=False),
    Column("tags", Text, nullable=False),
    Column("entities", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("source_type", Text, nullable=False),
    Column("source_id", Text),
    Column("session_key", Text),
    Column("idempotency_key", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("superseded_by", Text),
    Column("private", Boolean, nullable=False, server_default="0"),
    Column("by_person", Boolean, nullable=False, server_default="0"),
    Column("pinned_by_person", Boolean, nullable=False, server_default="0"),
    Index("memories_pinned", "project_id", sqlite_where=text("pinned")),
    Index(
        "memories_of_people",
        *("agent", "project_id", "kind", "type", "pinned", "importance", "created_at"),
        sqlite_where=text("by_person AND superseded_by IS NULL"),
    ),
    Index("written_episodes", "agent", "project_id", "created_at", sqlite_where=text(WRITTEN_EPISODE)),
    Index("memories_by_digest", "digest"),
    Index("memories_by_hash", "source_id", sqlite_where=text("kind = 'commit'")),
    Index("memories_by_source", "project_id", "source_type", "created_at"),
    Index("memories_by_key", "idempotency_key", sqlite_where=text("idempotency_key IS NOT NULL")),
    Index("memories_by_session", "session_key", sqlite_where=text("session_key IS NOT NULL")),
    Index("memories_by_successor", "superseded_by", sqlite_where=text("superseded_by IS NOT NULL")),
    Index(
        "memories_by_rank",
        *("agent", "project_id", "kind", "type", "pinned", "importance", "created_at"),
        sqlite_where=text("superseded_by IS NULL"),
    ),
    # For browsing with filters. Its condition always holds, and keeps queries that do not spell it from choosing it.
    Index(
        "memories_by_time",
        *("kind", "created_at", "agent", "project_id", "type", "pinned", "tags", "superseded_by"),
        sqlite_where=text("kind != ''"),
    ),
    sqlite_autoincrement=True,
)

# The events that a derived record came from, so that forgetting reaches it.
sources = Table(
    "sources",
    metadata,
    Column("memory_id", _Id, ForeignKey("memories.id"), primary_key=True),
    Column("event_id", _Id, primary_key=True),
    Index("sources_by_event", "event_id"),
)

# What rules found in an event: a signal, an error that was fixed, a command that passed. `key` is a hash.
findings = Table(
    "findings",
    metadata,
    Column("event_id", _Id, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("session_id", _Id, nullable=False),
    Column("project_id", _Id, nullable=False),
    Column("agent", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("memory_id", _Id),
    Index("findings_by_key", "project_id", "kind", "key"),
    Index("findings_by_time", "project_id", "kind", "at"),
    Index("findings_by_memory", "memory_id", sqlite_where=text("memory_id IS NOT NULL")),
)

# By global id, so that an export can hold a link before it holds both ends.
links = Table(
    "links",
    metadata,
    Column("source", Text, primary_key=True),
    Column("target", Text, primary_key=True),
    Column("relation", Text, primary_key=True),
    Index("links_by_target", "target"),
)

entities = Table(
    "entities",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("uid", Text, nullable=False, unique=True),
    Column("agent", Text, nullable=False),
    Column("name", Text, nullable=False),
)

aliases = Table(
    "aliases",
    metadata,
    Column("entity_id", _Id, ForeignKey("entities.id"), primary_key=True),
    Column("phrase", Text, primary_key=True),
    Column("memory_id", _Id, primary_key=True),
    Column("first_word", Text, nullable=False),
    Index("aliases_by_word", "first_word"),
    Index("aliases_by_memory", "memory_id"),
)

attributes = Table(
    "attributes",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("entity_id", _Id, ForeignKey("entities.id"), nullable=False),
    Column("memory_id", _Id, ForeignKey("memories.id"), nullable=False),
    Column("project_id", _Id),
    Column("aspect", Text, nullable=False),
    Column("slot", Text, nullable=False),
    Column("value", Text, nullable=False),
    Column("confidence", Float, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Index("attributes_by_entity", "entity_id", "project_id", "created_at"),
    Index("attributes_by_memory", "memory_id"),
)

# What a session has been handed in its current epoch.
handed = Table(
    "handed",
    metadata,
    Column("session_id", _Id, ForeignKey("sessions.id"), primary_key=True),
    Column("item", Text, primary_key=True),
    Column("epoch", Integer, nullable=False),
    Column("how", Text, nullable=False),
    Column("position", BigInteger),
)

# The hand-overs that a session was given. `packed` holds their items as JSON; older rows have only a `text`.
copies = Table(
    "copies",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("session_id", _Id, ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False),
    Column("told_of", _Id),
    Column("position", BigInteger, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("occasion", Text, nullable=False),
    Column("budget", Integer, nullable=False),
    Column("size", Integer, nullable=False),
    Column("text", Text, nullable=False),
    Column("packed", Text, nullable=False, server_default=""),
    Index("copies_by_session", "session_id", "position"),
    sqlite_autoincrement=True,
)

# Numbers about the daemon itself, by local day. A histogram has a row for each bucket.
measures = Table(
    "measures",
    metadata,
    Column("name", Text, primary_key=True),
    Column("day", Text, primary_key=True),
    Column("bucket", Integer, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

# One for each passage that search can find. Its id is its row in the text index and in `vectors`.
# `start` and `stop` place it in the text of its memory or event. Without a `stop` it runs to the end.
entries = Table(
    "entries",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("memory_id", _Id),
    Column("event_id", _Id),
    Column("agent", Text, nullable=False),
    Column("project_id", _Id, nullable=False),
    Column("session_id", _Id),
    Column("position", BigInteger, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("speaker", Text, nullable=False),
    Column("length", Integer, nullable=False),
    Column("asks", Boolean, nullable=False),
    Column("checksum", BigInteger, nullable=False),
    Column("start", Integer, nullable=False, server_default="0"),
    Column("stop", Integer),
    Column("tone", Text, nullable=False, server_default=""),
    Index("entries_of_policy", "project_id", "id", sqlite_where=text("tone = 'policy'")),
    Index("entries_by_memory", "memory_id", "start", unique=True, sqlite_where=text("memory_id IS NOT NULL")),
    Index("entries_by_event", "event_id", "start", unique=True, sqlite_where=text("event_id IS NOT NULL")),
    Index("entries_in_order", "session_id", "kind", "position", "start"),
    sqlite_autoincrement=True,
)

entry_counts = Table(
    "entry_counts",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("project_id", _Id, primary_key=True),
    Column("entries", BigInteger, nullable=False),
    Column("length", BigInteger, nullable=False),
)

# Events that are new, changed or gone. The text index keeps no text, so removing from it takes the body as it was.
unindexed = Table(
    "unindexed",
    metadata,
    Column("event_id", _Id, primary_key=True),
    Column("old_kind", Text),
    Column("old_body", Text),
)

unembedded = Table("unembedded", metadata, Column("entry_id", _Id, primary_key=True))

vectors = Table(
    "vectors",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("entry_id", _Id, nullable=False, unique=True),
    Column("project_id", _Id, nullable=False),
    Column("kind", Text, nullable=False),
    Column("vector", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

# On PostgreSQL, what a home would hold as files. Each addition to a file is a part.
artifacts = Table(
    "artifacts",
    metadata,
    Column("path", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("content", Text, nullable=False),
)

# A vault is a project, and this is its access list.
grants = Table(
    "grants",
    metadata,
    Column("project_id", _Id, ForeignKey("projects.id"), primary_key=True),
    Column("agent", Text, primary_key=True),
    Column("role", Text, nullable=False),
)


def _collab_columns() -> list[Column[Any]]:
    """Return the columns that tasks, messages and documents share: who wrote it, where and when."""
    return [
        Column("id", _Id, primary_key=True),
        Column("uid", Text, nullable=False, unique=True),
        *(Column(name, Text, nullable=False) for name in ("origin", "owner", "agent", "harness")),
        Column("by_person", Boolean, nullable=False),
        Column("project_id", _Id, ForeignKey("projects.id")),
        Column("session_key", Text),
        Column("created_at", BigInteger, nullable=False),
    ]


tasks = Table(
    "tasks",
    metadata,
    *_collab_columns(),
    *(Column(name, Text, nullable=False) for name in ("title", "description", "test", "assignee", "status")),
    Column("importance", Float, nullable=False),
    Column("opened_at", BigInteger, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
    Column("edited_at", BigInteger, nullable=False),
    Column("edited_in", Text),
    *(Column(name, Text, nullable=False) for name in ("holder_agent", "holder_harness", "holder_session")),
    *(Column(name, Text, nullable=False) for name in ("evidence", "evidence_kind", "evidence_event")),
    Column("evidence_at", BigInteger, nullable=False),
    Index("tasks_by_status", "status", "project_id"),
    Index("tasks_by_evidence", "evidence_event"),
    sqlite_autoincrement=True,
)

messages = Table(
    "messages",
    metadata,
    *_collab_columns(),
    *(Column(name, Text, nullable=False) for name in ("recipient", "content", "read_by")),
    Column("read_at", BigInteger),
    Index("messages_waiting", "recipient", sqlite_where=text("read_at IS NULL")),
    sqlite_autoincrement=True,
)

# One row for each version.
documents = Table(
    "documents",
    metadata,
    *_collab_columns(),
    Column("name", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("content", Text, nullable=False),
    Index("documents_by_name", "project_id", "name", "version", unique=True),
    sqlite_autoincrement=True,
)
