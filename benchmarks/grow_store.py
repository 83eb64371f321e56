"""Grows a store on PostgreSQL by copying its rows under new ids, which is far quicker than embedding new ones."""

from sqlalchemy import Connection

_STEP = 10**9
_VECTOR_INDEX = "SELECT indexname, indexdef FROM pg_indexes WHERE indexdef LIKE '%%USING hnsw%%'"
_COLUMNS = "SELECT column_name FROM information_schema.columns WHERE table_name = %s ORDER BY ordinal_position"
_TABLES = ("sessions", "events", "memories", "entries", "text_memory", "text_turn", "text_tool", "vectors")
_IDS, _NAMES = ("id", "session_id", "event_id", "memory_id", "entry_id"), ("uid", "key")


def multiply(connection: Connection, times: int) -> None:
    """Grow the store so many times. Each copied vector is mixed with another, so that the index has no twins."""
    run = connection.exec_driver_sql
    name, definition = run(_VECTOR_INDEX).one()
    run(f"DROP INDEX {name}")
    for table in _TABLES:
        columns = run(_COLUMNS, (table,)).scalars().all()
        for copy in range(1, times):
            changed = {name: f"{name} + {copy * _STEP}" for name in _IDS} | {
                name: f"{name} || '{copy}'" for name in _NAMES
            }
            changed["vector"] = f"vector + vector + coalesce(lead(vector, {copy}) OVER (ORDER BY id), vector)"
            values = ", ".join(changed.get(column, f'"{column}"') for column in columns)
            run(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE id < {_STEP} ORDER BY id")
        if not table.startswith("text_"):
            run(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), {times * _STEP})")
    run(f"UPDATE entry_counts SET entries = entries * {times}, length = length * {times}")
    run("SET maintenance_work_mem = '1GB'")
    run(definition)
