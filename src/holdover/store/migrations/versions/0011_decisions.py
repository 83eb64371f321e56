"""Which memories a person wrote or pinned, session ids that are never used twice, and starts that are owed."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

# A person's command or page set none of these fields. An agent's session, a tool and most HTTP clients set one.
_SAVED_BY_HAND = """
    source_type = 'manual' AND made_by = '' AND who = '' AND session_key IS NULL AND source_id IS NULL
    AND idempotency_key IS NULL AND (agent = 'default' OR owner != 'local')
"""


def upgrade() -> None:
    for name in ("by_person", "pinned_by_person"):
        op.add_column("memories", sa.Column(name, sa.Boolean(), nullable=False, server_default="0"))
    op.create_index("memories_pinned", "memories", ["project_id"], sqlite_where=sa.text("pinned"))
    op.create_index(
        "memories_of_people",
        "memories",
        ["agent", "project_id", "kind", "type", "pinned", "importance", "created_at"],
        sqlite_where=sa.text("by_person AND superseded_by IS NULL"),
    )
    op.create_index(
        "written_episodes",
        "memories",
        ["agent", "project_id", "created_at"],
        sqlite_where=sa.text("kind = 'memory' AND type = 'episodic' AND made_by = '' AND superseded_by IS NULL"),
    )
    _attribute_memories()
    _index_history()
    op.add_column("sessions", sa.Column("owed_start", sa.Text(), nullable=False, server_default=""))
    for name in ("owed_prompt", "interrupted_at"):
        op.add_column("sessions", sa.Column(name, sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("copies", sa.Column("packed", sa.Text(), nullable=False, server_default=""))
    # Reading these transcripts again marks their hidden rows, so that no fork brings them back.
    op.execute("""
        UPDATE cursors SET stamp = '', fingerprint = '' WHERE EXISTS (
            SELECT 1 FROM markers WHERE scope IN ('stretch', 'summaries') AND path LIKE '%/' || session_key || '.jsonl'
        )
    """)
    _index_passages()
    # A sequence of PostgreSQL's never goes back.
    if op.get_bind().dialect.name == "sqlite":
        _keep_session_ids_unused()


def _index_history() -> None:
    """Add the text index of commits and of harnesses' memory files, and the index of commits' hashes."""
    op.create_index("memories_by_hash", "memories", ["source_id"], sqlite_where=sa.text("kind = 'commit'"))
    for name in ("text_commit", "text_memory_file"):
        if op.get_bind().dialect.name == "sqlite":
            op.execute(
                f"CREATE VIRTUAL TABLE {name} USING fts5(body, project, content='', columnsize=0,"
                " tokenize='porter unicode61 remove_diacritics 2')"
            )
            continue
        op.execute(f"CREATE TABLE {name} (id bigint PRIMARY KEY, project_id bigint NOT NULL, words tsvector NOT NULL)")
        op.execute(f"CREATE INDEX {name}_by_project ON {name} (project_id, id)")
        op.execute(f"CREATE INDEX {name}_by_word ON {name} USING gin (words) WITH (gin_pending_list_limit = 256)")


def _attribute_memories() -> None:
    """Mark what a person wrote or pinned, by a memory's own fields and by what the audit says of it."""
    connection = op.get_bind()
    op.execute(f"UPDATE memories SET by_person = TRUE WHERE source_type = 'signal' OR ({_SAVED_BY_HAND})")
    changes = sa.text(
        "SELECT action, by_person, ids, details FROM audit WHERE action IN ('edit', 'supersede', 'pin') ORDER BY at"
    )
    wrote = sa.text("UPDATE memories SET by_person = :person WHERE uid = :uid AND source_type != 'signal'")
    pinned = sa.text("UPDATE memories SET pinned_by_person = pinned WHERE uid = :uid")
    for action, by_person, ids, details in connection.execute(changes).all():
        uids = [json.loads(details).get("successor")] if action == "supersede" else json.loads(ids)
        for uid in uids:
            if action != "pin":
                connection.execute(wrote, {"person": bool(by_person), "uid": uid})
            elif by_person:
                connection.execute(pinned, {"uid": uid})
    op.execute("UPDATE memories SET pinned_by_person = TRUE WHERE pinned AND (by_person OR made_by != '')")


def _index_passages() -> None:
    """Let a record have several entries, and ask for the index to be built anew. The old entries serve until then."""
    op.add_column("entries", sa.Column("start", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("entries", sa.Column("stop", sa.Integer()))
    op.add_column("entries", sa.Column("tone", sa.Text(), nullable=False, server_default=""))
    op.create_index("entries_of_policy", "entries", ["project_id", "id"], sqlite_where=sa.text("tone = 'policy'"))
    for record in ("memory", "event"):
        name, has_one = f"entries_by_{record}", sa.text(f"{record}_id IS NOT NULL")
        op.drop_index(name, "entries")
        op.create_index(name, "entries", [f"{record}_id", "start"], unique=True, sqlite_where=has_one)
    op.drop_index("entries_in_order", "entries")
    op.create_index("entries_in_order", "entries", ["session_id", "kind", "position", "start"])
    op.execute("DELETE FROM facts WHERE name = 'index_is_stale'")
    op.execute("INSERT INTO facts (name, value) SELECT 'index_is_stale', 'yes' WHERE EXISTS (SELECT 1 FROM entries)")


def _keep_session_ids_unused() -> None:
    """Make the ids count on, from beyond any that a forgotten session may have had. Each such session left a marker."""
    with op.batch_alter_table("sessions", recreate="always", table_kwargs={"sqlite_autoincrement": True}):
        pass
    op.execute("DELETE FROM sqlite_sequence WHERE name = 'sessions'")
    op.execute("""
        INSERT INTO sqlite_sequence (name, seq)
        SELECT 'sessions', (SELECT coalesce(max(id), 0) FROM sessions) + count(*) FROM (
            SELECT session_key, agent FROM markers WHERE reason = 'forgotten' AND scope IN ('stretch', 'event')
            EXCEPT SELECT key, agent FROM sessions
        )
    """)
