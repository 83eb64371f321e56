"""Findings, and how far each session has been distilled. The sessions so far wait for that."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "findings",
        sa.Column("event_id", ID, primary_key=True),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("session_id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("memory_id", ID),
    )
    op.create_index("findings_by_key", "findings", ["project_id", "kind", "key"])
    op.create_index("findings_by_time", "findings", ["project_id", "kind", "at"])
    op.create_index("findings_by_memory", "findings", ["memory_id"], sqlite_where=sa.text("memory_id IS NOT NULL"))
    op.create_index("memories_by_source", "memories", ["project_id", "source_type", "created_at"])
    op.add_column("sessions", sa.Column("undistilled_from", sa.BigInteger()))
    op.add_column("sessions", sa.Column("stopped_at", sa.BigInteger(), nullable=False, server_default="0"))
    op.create_index(
        "sessions_to_distill", "sessions", ["started_at"], sqlite_where=sa.text("undistilled_from IS NOT NULL")
    )
    op.create_index("sessions_still_open", "sessions", ["active_at"], sqlite_where=sa.text("ended_at IS NULL"))
    op.execute(f"UPDATE sessions SET undistilled_from = {1 - (1 << 62)}")
