"""Tasks, messages, documents, vaults' access lists, and agents' labels."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text(), nullable=False) for name in names]


def _create_posted(table: str, *columns: sa.Column[Any]) -> None:
    op.create_table(
        table,
        sa.Column("id", _Id, primary_key=True),
        sa.Column("uid", sa.Text(), nullable=False, unique=True),
        *_texts("origin", "owner", "agent", "harness"),
        sa.Column("by_person", sa.Boolean(), nullable=False),
        sa.Column("project_id", _Id, sa.ForeignKey("projects.id")),
        sa.Column("session_key", sa.Text()),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        *columns,
        sqlite_autoincrement=True,
    )


def upgrade() -> None:
    op.add_column("agents", sa.Column("label", sa.Text(), nullable=False, server_default=""))
    op.create_table(
        "grants",
        sa.Column("project_id", _Id, sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("agent", sa.Text(), primary_key=True),
        *_texts("role"),
    )
    _create_posted(
        "tasks",
        *_texts("title", "description", "test", "assignee", "status"),
        sa.Column("importance", sa.Float(), nullable=False),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("opened_at", "updated_at", "edited_at")),
        sa.Column("edited_in", sa.Text()),
        *_texts("holder_agent", "holder_harness", "holder_session", "evidence", "evidence_kind", "evidence_event"),
        sa.Column("evidence_at", sa.BigInteger(), nullable=False),
    )
    op.create_index("tasks_by_status", "tasks", ["status", "project_id"])
    op.create_index("tasks_by_evidence", "tasks", ["evidence_event"])
    _create_posted("messages", *_texts("recipient", "content", "read_by"), sa.Column("read_at", sa.BigInteger()))
    op.create_index("messages_waiting", "messages", ["recipient"], sqlite_where=sa.text("read_at IS NULL"))
    version = sa.Column("version", sa.Integer(), nullable=False)
    _create_posted("documents", *_texts("name"), version, *_texts("content"))
    op.create_index("documents_by_name", "documents", ["project_id", "name", "version"], unique=True)
