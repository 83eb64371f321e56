"""Reads what a home's store holds, on either database."""

from contextlib import closing
from pathlib import Path

from support.claude import files_holding

from holdover.store import migrate
from holdover.store.storage import storage_of


def artifacts(home, pattern):
    """Return the text of each artifact that matches the pattern, by its path under the home."""
    with closing(migrate.connect(home.database)) as database:
        storage = storage_of(database, home.path)
        return {str(path.relative_to(home.path)): storage.read(path) for path in storage.paths(pattern)}


def artifact(home, pattern):
    (text,) = artifacts(home, pattern).values()
    return text


def holding(home, text):
    """Return the paths of the files that hold the text. On PostgreSQL, add the artifacts and tables that do."""
    found = [str(path.relative_to(home.path)) for path in files_holding(home.path, text)]
    if isinstance(home.database, Path):
        return found
    with closing(migrate.connect(home.database)) as database, database.read() as connection:
        tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
        for table in connection.exec_driver_sql(tables).scalars().all():
            name = "path" if table == "artifacts" else f"'{table}'"
            rows = f'SELECT DISTINCT {name} FROM "{table}" AS row WHERE strpos(row::text, %s) > 0'
            found += connection.exec_driver_sql(rows, (text,)).scalars()
    return found
