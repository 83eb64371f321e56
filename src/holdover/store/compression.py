"""Defines a text column whose long values are compressed on SQLite. PostgreSQL compresses them by itself."""

import zlib
from typing import Any

from sqlalchemy import ColumnElement, Dialect, Text, TypeDecorator
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.sql.operators import OperatorType

FUNCTION = "unpacked"
"""The name by which each SQLite connection must know `unpacked`."""
_LONG = 2000


def unpacked(stored: str | bytes | None) -> str | None:
    """Return the text of a stored value, decompressing it if it is bytes."""
    return zlib.decompress(stored).decode() if isinstance(stored, bytes) else stored


def is_sound(stored: bytes) -> bool:
    """True if the bytes decompress to some text."""
    try:
        return bool(unpacked(stored))
    except (zlib.error, UnicodeDecodeError):
        return False


class _Unpacked(FunctionElement[str]):
    """The SQL expression for a `Packed` column's text."""

    type, inherit_cache = Text(), True


@compiles(_Unpacked)
def _spell(element: _Unpacked, compiler: SQLCompiler, **options: Any) -> str:
    column = compiler.process(element.clauses, **options)
    if compiler.dialect.name != "sqlite":
        return column
    return f"(CASE typeof({column}) WHEN 'blob' THEN {FUNCTION}({column}) ELSE {column} END)"


class Packed(TypeDecorator[str]):
    """A column type that compresses long text on the way into SQLite, and decompresses it on the way out."""

    impl, cache_ok = Text, True

    class comparator_factory(TypeDecorator.Comparator[str], Text.Comparator[str]):
        def operate(self, op: OperatorType, *other: Any, **options: Any) -> ColumnElement[Any]:
            """Apply a condition to the decompressed text, or forgetting would overlook what is compressed."""
            return _Unpacked(self.expr).operate(op, *other, **options)

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | bytes | None:
        return zlib.compress(value.encode(), 1) if value and len(value) > _LONG and dialect.name == "sqlite" else value

    def process_result_value(self, value: Any, dialect: Dialect) -> str | None:
        return unpacked(value)
