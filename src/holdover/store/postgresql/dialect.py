"""Makes PostgreSQL take the statements that are written for SQLite, and mean the same by them."""

import copy
from typing import Any

import psycopg
from psycopg.types.string import StrDumperUnknown
from sqlalchemy import Engine, String, create_engine, event
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.base import PGDDLCompiler, PGTypeCompiler
from sqlalchemy.dialects.postgresql.psycopg import PGCompiler_psycopg, PGDialect_psycopg
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from holdover.errors import HoldoverError, TooLargeError
from holdover.store.address import Server
from holdover.store.database import BUSY_SECONDS, Among

# They are opened as needed and then kept: a new one costs PostgreSQL a process, just when it is busiest.
_CONNECTIONS = 40
# A server that has gone without a word is noticed in a quarter of a minute. The URL may say otherwise.
_OPTIONS = {
    "application_name": "holdover",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "5",
    "keepalives_count": "2",
    "tcp_user_timeout": "15000",
}
# Compiling a plan, or starting workers for it, takes longer than any of these queries.
_SETTINGS = {"lock_timeout": f"{BUSY_SECONDS}s", "jit": "off", "max_parallel_workers_per_gather": "0"}


class _Types(PGTypeCompiler):
    """Spells column types so that they hold and sort what SQLite's do."""

    def visit_integer(self, type_: Any, **options: Any) -> str:
        return "BIGINT"

    def visit_text(self, type_: Any, **options: Any) -> str:
        """Collate text by code point, so that its order is the same whatever the server's locale."""
        return 'TEXT COLLATE "C"'


class _Definitions(PGDDLCompiler):
    """Compiles the schema's DDL."""

    def visit_create_index(self, create: Any, **options: Any) -> str:  # type: ignore[override]
        """Give an index the `sqlite_where` of the schema.

        Saying `postgresql_where` in the schema would import this dialect for SQLite too.
        """
        given = create.element.dialect_options
        if given["postgresql"]["where"] is None:
            given["postgresql"]["where"] = given["sqlite"]["where"]
        return str(super().visit_create_index(create, **options))  # type: ignore[no-untyped-call]


class _Statements(PGCompiler_psycopg):
    """Compiles statements with SQLite's meaning, such as a LIKE that ignores case."""

    def render_bind_cast(self, type_: Any, dbapi_type: Any, sqltext: str) -> str:
        """Leave a whole number uncast, since the driver gives it the size that it needs."""
        if dbapi_type.__visit_name__ == "integer":
            return sqltext
        return str(super().render_bind_cast(type_, dbapi_type, sqltext))  # type: ignore[no-untyped-call]

    def _on_conflict_target(self, clause: Any, **options: Any) -> str:
        """Accept SQLite's ON CONFLICT clause, which `upsert` makes, and which lacks only `constraint_target`."""
        clause = copy.copy(clause)
        clause.constraint_target = None
        return str(super()._on_conflict_target(clause, **options))  # type: ignore[no-untyped-call]

    def visit_like_op_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        return str(self.visit_ilike_op_binary(binary, operator, **options))  # type: ignore[no-untyped-call]

    def visit_not_like_op_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        return str(self.visit_not_ilike_op_binary(binary, operator, **options))  # type: ignore[no-untyped-call]

    def visit_lower_func(self, function: Any, **options: Any) -> str:
        return f'lower({self.process(function.clauses, **options)} COLLATE "C")'

    def visit_is_not_distinct_from_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        """Spell IS NOT DISTINCT FROM as an equivalent condition that an index can serve."""
        left, right = self.process(binary.left, **options), self.process(binary.right, **options)
        return f"({left} = {right} OR {left} IS NULL AND {right} IS NULL)"


@compiles(Among, "postgresql")
def _among(element: Among, compiler: SQLCompiler, **options: Any) -> str:
    column, ids = (compiler.process(each, **options) for each in element.clauses)
    kind = "text" if isinstance(next(iter(element.clauses)).type, String) else "bigint"
    return f"{column} = ANY (ARRAY(SELECT json_array_elements_text({ids}::json)::{kind}))"


class Dialect(PGDialect_psycopg):
    """The psycopg dialect with the compilers above."""

    supports_statement_cache = True
    statement_compiler, ddl_compiler, type_compiler_cls = _Statements, _Definitions, _Types


registry.register("postgresql.holdover", __name__, Dialect.__name__)


class _WithoutNul(StrDumperUnknown):
    """Replaces NUL, which PostgreSQL's text cannot hold, in what is looked up. Scrubbing covers what is stored."""

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", "\ufffd"))


def make_engine(server: Server) -> Engine:
    """Create an engine whose connections are in no transaction until they are told BEGIN."""
    engine = create_engine(
        server.url.set(drivername="postgresql+holdover", query={**_OPTIONS, **server.url.query}),
        # A plan that was made for any values, or for a table when it was empty, may read all of it.
        connect_args={"autocommit": True, "prepare_threshold": None},
        hide_parameters=True,
        use_native_hstore=False,
        pool_size=_CONNECTIONS,
        max_overflow=0,
        pool_timeout=BUSY_SECONDS,
        pool_use_lifo=True,
        pool_pre_ping=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: psycopg.Connection[Any], _: Any) -> None:
        connection.adapters.register_dumper(str, _WithoutNul)
        connection.execute("; ".join(f"SET {name} = '{value}'" for name, value in _SETTINGS.items()))

    @event.listens_for(engine, "handle_error")
    def refuse(context: ExceptionContext) -> None:
        """Raise a user's error for a value that PostgreSQL cannot take, since trying again would not help."""
        error = context.original_exception
        if isinstance(error, psycopg.errors.ProgramLimitExceeded):
            raise TooLargeError("a name, key or id is too long for PostgreSQL's index. Keep it under 2,000 bytes.")
        if isinstance(error, psycopg.DataError):
            raise HoldoverError(f"PostgreSQL cannot take one of the values ({type(error).__name__})")

    return engine
