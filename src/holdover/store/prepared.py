"""Runs quickly the statements that every hook and every imported event needs.

SQLAlchemy takes several times as long over a small statement as SQLite does. So here it compiles each once, and the
driver runs it. The results and the errors are the same. On PostgreSQL, where the round trip counts, nothing differs.
"""

import sqlite3
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlalchemy import CompoundSelect, Connection, Dialect, Row, Select, UpdateBase
from sqlalchemy.sql.compiler import SQLCompiler

Statement = Select[*tuple[Any, ...]] | CompoundSelect[*tuple[Any, ...]] | UpdateBase
Values = Mapping[str, Any]
Found = Row[*tuple[Any, ...]]
_Conversions = list[tuple[int, Callable[[Any], Any]]]


class Prepared:
    """A statement that is compiled once and run many times.

    Give it a list of values through `among`, and not through `in_`, whose SQL depends on their number.
    """

    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        # An INSERT or an UPDATE sets the columns that it is given.
        self._by_names: dict[tuple[str, ...], _Compiled] = {}

    def run(self, connection: Connection, values: Values | None = None) -> Sequence[Found]:
        """Run the statement, and return all its rows, if it has any."""
        values = values or {}
        if connection.dialect.name != "sqlite":
            result = connection.execute(self.statement, values)
            return result.all() if result.returns_rows else []
        compiled = self._compiled(connection, values)
        return [compiled.row(row) for row in run_directly(connection, compiled.sql, compiled.parameters(values))]

    def run_many(self, connection: Connection, rows: Sequence[Values]) -> None:
        """Run the statement once for each of `rows`, which must have the same names."""
        if rows and connection.dialect.name != "sqlite":
            connection.execute(self.statement, rows)
        elif rows:
            compiled = self._compiled(connection, rows[0])
            run_directly(connection, compiled.sql, [compiled.parameters(row) for row in rows], many=True)

    def first(self, connection: Connection, values: Values | None = None) -> Found | None:
        """Run the statement, and return its first row or None."""
        rows = self.run(connection, values)
        return rows[0] if rows else None

    def scalar(self, connection: Connection, values: Values | None = None) -> Any:
        """Run the statement, and return the first value of its first row, or None."""
        rows = self.run(connection, values)
        return rows[0][0] if rows else None

    def _compiled(self, connection: Connection, values: Values) -> "_Compiled":
        if (names := tuple(values)) not in self._by_names:
            self._by_names[names] = _Compiled(self.statement, names, connection.dialect)
        return self._by_names[names]


def run_directly(connection: Connection, sql: str, parameters: Sequence[Any] = (), *, many: bool = False) -> list[Any]:
    """Run SQL on SQLite's own driver, and raise its errors as SQLAlchemy would."""
    driver: Any = connection.connection.dbapi_connection
    try:
        return list((driver.executemany if many else driver.execute)(sql, parameters))
    except sqlite3.Error as error:
        # There is no public way to have it wrapped, and the engine's listeners told, as for any other statement.
        connection._handle_dbapi_exception(error, sql, None, None, None)


class _Compiled:
    """A statement's SQL for one set of parameter names, with the conversions of its values in both directions."""

    def __init__(self, statement: Statement, names: Sequence[str], dialect: Dialect) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=list(names))
        assert isinstance(compiled, SQLCompiler)
        self.sql, self._names = compiled.string, compiled.positiontup or []
        binds = [compiled.binds[name] for name in self._names]
        self._fixed = {name: bind.value for name, bind in zip(self._names, binds, strict=True) if not bind.required}
        going = (bind.type.dialect_impl(dialect).bind_processor(dialect) for bind in binds)
        self._going: _Conversions = [(n, convert) for n, convert in enumerate(going) if convert]
        columns = statement.exported_columns
        coming = (column.type.dialect_impl(dialect).result_processor(dialect, None) for column in columns)
        self._coming: _Conversions = [(n, convert) for n, convert in enumerate(coming) if convert]
        self._row: Any = namedtuple("Found", columns.keys(), rename=True)  # type: ignore[misc, arg-type]

    def parameters(self, values: Values) -> Sequence[Any]:
        given = {**self._fixed, **values}
        return _converted([given[name] for name in self._names], self._going)

    def row(self, stored: Sequence[Any]) -> Found:
        found: Found = self._row._make(_converted(list(stored), self._coming))
        return found


def _converted(values: list[Any], conversions: _Conversions) -> list[Any]:
    for n, convert in conversions:
        values[n] = convert(values[n])
    return values
