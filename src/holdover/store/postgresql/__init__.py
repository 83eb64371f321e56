"""Opens a store on a PostgreSQL server. The driver and the dialect are imported only when there is one to reach."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from holdover.errors import HoldoverError
from holdover.store.address import VARIABLE, Server
from holdover.store.database import Database, cause
from holdover.store.postgresql.database import ALONE, PostgresDatabase

# For a scan of an HNSW index that goes on until enough rows have passed a filter.
_PGVECTOR = (0, 8)
_REMEDIES = (
    (("password", "role ", "pg_hba"), f"Check the user and the password in {VARIABLE}."),
    (("does not exist",), "Create the database with `createdb`."),
    (("too many", "connection slots"), "Raise the server's max_connections."),
)


def connect(server: Server) -> Database:
    return PostgresDatabase(server, _engine(server))


@contextmanager
def connector(server: Server) -> Iterator[Connection]:
    """Open one connection, outside any transaction. If that fails, the error names the remedy."""
    engine = _engine(server)
    try:
        try:
            connection = engine.connect()
        except DBAPIError as error:
            why = " ".join(cause(error).split()).rstrip(".")
            remedies = (remedy for signs, remedy in _REMEDIES if any(sign in why for sign in signs))
            remedy = next(remedies, f"Check that PostgreSQL is running, and that {VARIABLE} names it.")
            raise HoldoverError(f"{server} cannot be reached: {why}. {remedy}") from None
        with connection:
            yield connection
    finally:
        engine.dispose()


def revision_of(connection: Connection, server: Server) -> str | None:
    """Return the schema's revision, or None for an empty database. Refuse one that another program uses."""
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
    if not (found := set(connection.exec_driver_sql(tables).scalars())):
        return None
    if {"alembic_version", "facts"} <= found:
        return str(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar())
    raise HoldoverError(f"{server} holds another program's tables. It was left as it is. Name an empty database.")


def begin_alone(connection: Connection) -> None:
    """Begin a transaction that waits for every other writer, however long another server's migration takes."""
    connection.exec_driver_sql(f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = 0; SELECT {ALONE}")


def add_pgvector(connection: Connection, server: Server) -> None:
    """Add the pgvector extension, after checking the server's encoding and the extension's version."""
    if connection.exec_driver_sql("SHOW server_encoding").scalar() != "UTF8":
        raise HoldoverError(f"{server} is not in UTF-8. Make it with `createdb --encoding UTF8 --template template0`.")
    known = "SELECT coalesce(installed_version, default_version) FROM pg_available_extensions WHERE name = 'vector'"
    version = connection.exec_driver_sql(known).scalar()
    if version is None or tuple(map(int, version.split(".")[:2])) < _PGVECTOR:
        has = f"pgvector {version}" if version else "no pgvector"
        remedy = "Install pgvector 0.8 or later there"
        if version:
            remedy += ", and run `ALTER EXTENSION vector UPDATE`"
        raise HoldoverError(f"the server of {server} has {has}. {remedy}.")
    try:
        connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
    except DBAPIError as error:
        raise HoldoverError(
            f"pgvector cannot be added to {server}: {cause(error)}. As a superuser, run `CREATE EXTENSION vector`."
        ) from error


def _engine(server: Server) -> Engine:
    try:
        from holdover.store.postgresql import dialect
    except ImportError as error:
        raise HoldoverError(
            f"PostgreSQL needs the driver psycopg ({error})."
            ' Run `make install EXTRAS=postgres`, or `pip install ".[postgres]"`.'
        ) from error
    return dialect.make_engine(server)
