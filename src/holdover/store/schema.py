"""The tables as they are now. A change here needs a migration and a new `REVISION`.

`uid` is a record's global id and `id` its local alias. Times are microseconds since 1970, UTC.
"""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, Integer, MetaData, Table, Text, text

REVISION = "0001"

metadata = MetaData()

# SQLite makes only INTEGER the row id.
_Id = BigInteger().with_variant(Integer, "sqlite")

facts = Table(
    "facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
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
    Index("sessions_by_key", "key", "agent", unique=True),
    Index("sessions_by_workspace", "workspace", "active_at"),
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
    Column("body", Text, nullable=False),
    Index("events_in_order", "session_id", "position"),
    Index("events_by_ref", "session_id", "ref", unique=True),
    Index("events_by_digest", "session_id", "digest", "source_row", sqlite_where=text("digest IS NOT NULL")),
    Index("events_by_delivery", "delivery", sqlite_where=text("delivery IS NOT NULL")),
    Index("events_by_source_row", "session_id", "source_row", sqlite_where=text("source_row IS NOT NULL")),
    Index("events_that_steer", "session_id", "kind", "position", sqlite_where=text("kind IN ('prompt', 'rewind')")),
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
    Index("jobs_by_subject", "kind", "subject", unique=True),
)
