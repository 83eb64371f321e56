"""What a store on PostgreSQL needs."""

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    pass
