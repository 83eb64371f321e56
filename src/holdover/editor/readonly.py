"""Opens another program's SQLite file without writing to it or beside it."""

import sqlite3
from pathlib import Path


def connect(path: Path) -> sqlite3.Connection:
    """Open the file read-only if it is in use, and otherwise as immutable."""
    # A live database has data in its log. Opening a closed one as live would leave a log behind, owned by this user.
    real = path.resolve()
    is_live = any(real.with_name(f"{real.name}-{log}").exists() for log in ("wal", "journal"))
    return sqlite3.connect(f"{real.as_uri()}?{'mode=ro' if is_live else 'immutable=1'}", uri=True, isolation_level=None)
