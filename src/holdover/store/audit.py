"""Defines the table of who forgot or changed what. It has no foreign keys, so it outlasts the records that it names."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Table, Text

from holdover.store.schema import metadata

audit = Table(
    "audit",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("token", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("by_person", Boolean, nullable=False),
    Column("action", Text, nullable=False),
    Column("ids", Text, nullable=False),
    Column("details", Text, nullable=False),
    Index("audit_by_time", "at"),
)
