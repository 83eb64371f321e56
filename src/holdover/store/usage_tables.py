"""Defines the tables that record what sessions made use of.

They hold ids and counts but no text, and a row goes with whatever it points at.
"""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, Integer, Table, Text

from holdover.store.schema import metadata

_Id = BigInteger().with_variant(Integer, "sqlite")

# How far each session has been scored.
scored = Table(
    "scored",
    metadata,
    Column("session_id", _Id, ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("position", BigInteger, nullable=False),
    Column("amendments", Integer, nullable=False),
)

# One row for each epoch.
session_scores = Table(
    "session_scores",
    metadata,
    Column("session_id", _Id, ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("epoch", Integer, primary_key=True),
    Column("start", Text, nullable=False),
    Column("events", Integer, nullable=False),
    Column("through", BigInteger, nullable=False),
    *(Column(name, Integer, nullable=False) for name in ("calls", "novel_context_count", "searches", "rereads")),
    *(Column(name, Integer, nullable=False) for name in ("listed", "listed_used", "injected", "injected_used")),
    *(Column(name, Integer, nullable=False) for name in ("recalled", "recalled_used", "missed")),
)

uses = Table(
    "uses",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("session_id", _Id, ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("how", Text, nullable=False),
    Column("memory_id", _Id, ForeignKey("memories.id", ondelete="CASCADE")),
    Column("event_id", _Id, ForeignKey("events.id", ondelete="CASCADE")),
    Column("used", Boolean, nullable=False),
    Index("uses_by_session", "session_id", "position"),
    Index("uses_by_memory", "memory_id"),
    Index("uses_by_event", "event_id"),
)
