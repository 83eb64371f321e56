"""Memories, entities and the search index. The events so far are queued to be indexed."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "entities",
        sa.Column("id", ID, nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("uid"),
    )
    op.create_table(
        "entries",
        sa.Column("id", ID, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("memory_id", ID, nullable=True),
        sa.Column("event_id", ID, nullable=True),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("session_id", ID, nullable=True),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("speaker", sa.Text(), nullable=False),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("asks", sa.Boolean(), nullable=False),
        sa.Column("checksum", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "entries_by_event", "entries", ["event_id"], unique=True, sqlite_where=sa.text("event_id IS NOT NULL")
    )
    op.create_index(
        "entries_by_memory", "entries", ["memory_id"], unique=True, sqlite_where=sa.text("memory_id IS NOT NULL")
    )
    op.create_index("entries_in_order", "entries", ["session_id", "kind", "position"])
    op.create_table(
        "entry_counts",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("entries", sa.BigInteger(), nullable=False),
        sa.Column("length", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "project_id"),
    )
    op.create_table(
        "links",
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("relation", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("source", "target", "relation"),
    )
    op.create_index("links_by_target", "links", ["target"])
    op.create_table("unembedded", sa.Column("entry_id", ID, nullable=False), sa.PrimaryKeyConstraint("entry_id"))
    op.create_table(
        "unindexed",
        sa.Column("event_id", ID, nullable=False),
        sa.Column("old_kind", sa.Text(), nullable=True),
        sa.Column("old_body", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("event_id"),
    )
    op.create_table(
        "vectors",
        sa.Column("id", ID, nullable=False),
        sa.Column("entry_id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("entry_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "aliases",
        sa.Column("entity_id", ID, nullable=False),
        sa.Column("phrase", sa.Text(), nullable=False),
        sa.Column("memory_id", ID, nullable=False),
        sa.Column("first_word", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["entity_id"], ["entities.id"]),
        sa.PrimaryKeyConstraint("entity_id", "phrase", "memory_id"),
    )
    op.create_index("aliases_by_memory", "aliases", ["memory_id"])
    op.create_index("aliases_by_word", "aliases", ["first_word"])
    op.create_table(
        "memories",
        sa.Column("id", ID, nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("project_id", ID, nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("details", sa.Text(), nullable=False),
        sa.Column("made_by", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("importance", sa.Float(), nullable=False),
        sa.Column("confidence", sa.Float(), nullable=False),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("tags", sa.Text(), nullable=False),
        sa.Column("entities", sa.Text(), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("source_type", sa.Text(), nullable=False),
        sa.Column("source_id", sa.Text(), nullable=True),
        sa.Column("session_key", sa.Text(), nullable=True),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("superseded_by", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("uid"),
        sqlite_autoincrement=True,
    )
    op.create_index("memories_by_digest", "memories", ["digest"])
    op.create_index(
        "memories_by_key", "memories", ["idempotency_key"], sqlite_where=sa.text("idempotency_key IS NOT NULL")
    )
    op.create_index(
        "memories_by_rank",
        "memories",
        ["agent", "project_id", "kind", "type", "pinned", "importance", "created_at"],
        sqlite_where=sa.text("superseded_by IS NULL"),
    )
    op.create_index("memories_by_session", "memories", ["session_key"], sqlite_where=sa.text("session_key IS NOT NULL"))
    op.create_index(
        "memories_by_successor", "memories", ["superseded_by"], sqlite_where=sa.text("superseded_by IS NOT NULL")
    )
    op.create_table(
        "attributes",
        sa.Column("id", ID, nullable=False),
        sa.Column("entity_id", ID, nullable=False),
        sa.Column("memory_id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=True),
        sa.Column("aspect", sa.Text(), nullable=False),
        sa.Column("slot", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("confidence", sa.Float(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["entity_id"], ["entities.id"]),
        sa.ForeignKeyConstraint(["memory_id"], ["memories.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("attributes_by_entity", "attributes", ["entity_id", "project_id", "created_at"])
    op.create_index("attributes_by_memory", "attributes", ["memory_id"])
    op.create_table(
        "handed",
        sa.Column("session_id", ID, nullable=False),
        sa.Column("item", sa.Text(), nullable=False),
        sa.Column("epoch", sa.Integer(), nullable=False),
        sa.Column("how", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"]),
        sa.PrimaryKeyConstraint("session_id", "item"),
    )
    op.create_table(
        "sources",
        sa.Column("memory_id", ID, nullable=False),
        sa.Column("event_id", ID, nullable=False),
        sa.ForeignKeyConstraint(["memory_id"], ["memories.id"]),
        sa.PrimaryKeyConstraint("memory_id", "event_id"),
    )
    op.create_index("sources_by_event", "sources", ["event_id"])
    op.add_column("sessions", sa.Column("epoch_opened_by", sa.Text(), server_default="", nullable=False))
    op.add_column("sessions", sa.Column("erasures", sa.Integer(), server_default="0", nullable=False))
    op.create_index("sessions_by_process", "sessions", ["pid"])
    op.create_index("sessions_by_project", "sessions", ["project_id", "active_at"])
    # PostgreSQL's come with 0007.
    for kind in ("memory", "turn", "tool", "observation", "summary") if op.get_bind().dialect.name == "sqlite" else ():
        op.execute(
            f"CREATE VIRTUAL TABLE text_{kind} USING fts5(body, project, content='', columnsize=0,"
            " tokenize='porter unicode61 remove_diacritics 2')"
        )
    op.execute("INSERT INTO unindexed (event_id) SELECT id FROM events")
