"""The record of who forgot or changed what."""

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    pass
