"""Makes a working store of what can be read of a damaged one."""

import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, Table, delete, func, select, update

from holdover.archive.rebuild import rebuild
from holdover.sessions import records
from holdover.store import memories, migrate, schema
from holdover.store.salvage import salvage
from holdover.workspace import Workspaces

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Repaired:
    """What a repair recovered, and what it lost."""

    sessions: int
    events: int
    memories: int
    lost: list[str]
    """The tables of which a part could not be read."""


def repair_into(source: Path, target: Path, workspaces: Workspaces, at: int) -> Repaired:
    """Copy what can be read of `source` into a new store at `target`, and rebuild the derived data there."""
    lost = set(salvage(source, target))
    with closing(migrate.connect(target, is_copy=True)) as database:
        with database.write() as connection:
            # SQLite has no checksums, so a row may be there and make no sense.
            for table, rows, load in (
                (schema.events, select(schema.events), records.load_body),
                (schema.memories, memories.MEMORIES, memories.from_row),
            ):
                if senseless := [row.id for row in connection.execute(rows) if not _loads(load, row)]:
                    lost.add(table.name)
                    _erase(connection, table, senseless)
            _find_ends(connection)
        rebuild(database, workspaces, at)
        with database.read() as connection:
            tables = schema.sessions, schema.events, schema.memories
            sessions, events, kept = (connection.scalar(select(func.count()).select_from(t)) or 0 for t in tables)
    return Repaired(sessions, events, kept, sorted(lost))


def _loads(load: Callable[[Row[*tuple[Any, ...]]], object], row: Row[*tuple[Any, ...]]) -> bool:
    try:
        load(row)
    except (ValueError, KeyError, TypeError) as error:
        log.debug("row %s makes no sense: %s", row.id, type(error).__name__)
        return False
    return True


def _erase(connection: Connection, table: Table, ids: list[int]) -> None:
    """Delete rows, and the rows that refer to them."""
    pointing = [
        key.parent for other in schema.metadata.tables.values() for key in other.foreign_keys if key.references(table)
    ]
    for row_id in ids:
        for column in (*pointing, table.c.id):
            connection.execute(delete(column.table).where(column == row_id))


def _find_ends(connection: Connection) -> None:
    """Fill in the start and last position of the sessions that were put together from their indexes."""
    sessions, events = schema.sessions, schema.events

    def of_events(value: Any) -> Any:
        return select(func.coalesce(value, 0)).where(events.c.session_id == sessions.c.id).scalar_subquery()

    ends = {"position": of_events(func.max(events.c.position)), "started_at": of_events(func.min(events.c.at))}
    connection.execute(update(sessions).where(sessions.c.started_at == 0).values(folder=sessions.c.workspace, **ends))
