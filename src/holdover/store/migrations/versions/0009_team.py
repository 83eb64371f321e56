"""Shared projects and their changes."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "shares",
        sa.Column("project_id", _Id, sa.ForeignKey("projects.id"), primary_key=True, autoincrement=False),
        sa.Column("repository", sa.Text(), nullable=False, unique=True),
        sa.Column("level", sa.Text(), nullable=False),
        sa.Column("last", sa.BigInteger(), nullable=False),
        sa.Column("pulled", sa.BigInteger(), nullable=False),
        sa.Column("server", sa.Text(), nullable=False),
    )
    op.create_table(
        "changes",
        sa.Column("uid", sa.Text(), primary_key=True),
        sa.Column("project_id", _Id, primary_key=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("audience", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("refusal", sa.Text(), nullable=False),
        sa.Column("member", sa.Text(), nullable=False),
    )
    op.create_index("changes_in_order", "changes", ["project_id", "audience", "number"])
    mirrored = sa.text("owner != 'local'")
    ranked = ["project_id", "kind", "type", "pinned", "importance", "created_at"]
    op.create_index("memories_of_team", "memories", ranked, sqlite_where=mirrored)
