"""Copies of what agents were handed, the daemon's daily measures, and indexes for the viewer."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    compactions = sa.text("kind = 'compaction'")
    op.create_index("events_that_compact", "events", ["session_id", "position"], sqlite_where=compactions)
    browsed = ["kind", "created_at", "agent", "project_id", "type", "pinned", "tags", "superseded_by"]
    op.create_index("memories_by_time", "memories", browsed, sqlite_where=sa.text("kind != ''"))
    op.create_table(
        "copies",
        sa.Column("id", _Id, primary_key=True),
        sa.Column("session_id", _Id, sa.ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False),
        sa.Column("told_of", _Id),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("occasion", sa.Text(), nullable=False),
        sa.Column("budget", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("copies_by_session", "copies", ["session_id", "position"])
    op.create_table(
        "measures",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("day", sa.Text(), primary_key=True),
        sa.Column("bucket", sa.Integer(), primary_key=True),
        sa.Column("value", sa.BigInteger(), nullable=False),
    )
