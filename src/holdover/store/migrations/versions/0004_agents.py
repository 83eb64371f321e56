"""Agents, tokens, private memories, and what connectors keep with a session."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "agents",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("read_policy", sa.Text(), nullable=False),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("digest", sa.Text(), nullable=False, unique=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("name", "agent", "project", "permissions")),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("revoked_at", sa.BigInteger()),
    )
    op.add_column("memories", sa.Column("private", sa.Boolean(), nullable=False, server_default="0"))
    op.add_column("sessions", sa.Column("parent_key", sa.Text()))
    for name in ("runtime_path", "provider"):
        op.add_column("sessions", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    for name in ("claimed_at", "seen_at", "extracted_chars", "filed_through"):
        op.add_column("sessions", sa.Column(name, sa.BigInteger(), nullable=False, server_default="0"))
