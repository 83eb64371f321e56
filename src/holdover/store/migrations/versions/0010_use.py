"""What sessions used of what they were handed."""

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    pass
