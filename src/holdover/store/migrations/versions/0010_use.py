"""What sessions used of what they were handed."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_COUNTS = (
    *("calls", "novel_context_count", "searches", "rereads", "listed", "listed_used"),
    *("injected", "injected_used", "recalled", "recalled_used", "missed"),
)


def _going_with(table: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{table}.id", ondelete="CASCADE")


def upgrade() -> None:
    op.add_column("handed", sa.Column("position", sa.BigInteger()))
    op.create_table(
        "scored",
        sa.Column("session_id", _Id, _going_with("sessions"), primary_key=True, autoincrement=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("amendments", sa.Integer(), nullable=False),
    )
    op.create_table(
        "session_scores",
        sa.Column("session_id", _Id, _going_with("sessions"), primary_key=True),
        sa.Column("epoch", sa.Integer(), primary_key=True),
        sa.Column("start", sa.Text(), nullable=False),
        sa.Column("events", sa.Integer(), nullable=False),
        sa.Column("through", sa.BigInteger(), nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in _COUNTS),
    )
    op.create_table(
        "uses",
        sa.Column("id", _Id, primary_key=True),
        sa.Column("session_id", _Id, _going_with("sessions"), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("how", sa.Text(), nullable=False),
        sa.Column("memory_id", _Id, _going_with("memories")),
        sa.Column("event_id", _Id, _going_with("events")),
        sa.Column("used", sa.Boolean(), nullable=False),
    )
    op.create_index("uses_by_session", "uses", ["session_id", "position"])
    op.create_index("uses_by_memory", "uses", ["memory_id"])
    op.create_index("uses_by_event", "uses", ["event_id"])
