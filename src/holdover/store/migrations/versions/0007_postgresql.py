"""Who holds a job's lease, and artifacts as rows. On PostgreSQL, also its text index and its vectors."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("holder", sa.Text(), nullable=False, server_default=""))
    op.create_table(
        "artifacts",
        sa.Column("path", sa.Text(), primary_key=True),
        sa.Column("part", sa.Integer(), primary_key=True),
        sa.Column("content", sa.Text(), nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        _text_index()
        # Its HNSW index is made with the first vector, when the number of dimensions is known.
        op.execute("ALTER TABLE vectors ALTER vector TYPE halfvec USING NULL")
        op.create_index("vectors_by_project", "vectors", ["project_id", "kind"])
        # A row of an index has room for 2,700 bytes, and a memory's tags may take more.
        op.drop_index("memories_by_time", "memories")
        op.create_index("memories_by_time", "memories", ["kind", "created_at"])


def _text_index() -> None:
    # The built-in English drops stop words, which a quoted phrase needs.
    op.execute("CREATE TEXT SEARCH DICTIONARY holdover_stems (TEMPLATE = snowball, LANGUAGE = english)")
    op.execute("CREATE TEXT SEARCH CONFIGURATION holdover (COPY = pg_catalog.simple)")
    op.execute("ALTER TEXT SEARCH CONFIGURATION holdover ALTER MAPPING FOR asciiword WITH holdover_stems")
    for kind in ("memory", "turn", "tool", "observation", "summary"):
        name = f"text_{kind}"
        op.execute(f"CREATE TABLE {name} (id bigint PRIMARY KEY, project_id bigint NOT NULL, words tsvector NOT NULL)")
        op.execute(f"CREATE INDEX {name}_by_project ON {name} (project_id, id)")
        # Every search reads all that is pending, so that is kept short.
        op.execute(f"CREATE INDEX {name}_by_word ON {name} USING gin (words) WITH (gin_pending_list_limit = 256)")
