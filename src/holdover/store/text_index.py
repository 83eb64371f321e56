"""Keeps the full-text index: one table for each kind, so that a million events do not slow the search for a memory.

It answers only which entries match. FTS5's own ranking counts every match of every word, which is too slow for common
words, so ranking is done by `search`. This is SQLite's; PostgreSQL's is in `postgresql.words`.
"""

from collections.abc import Sequence
from typing import get_args

from sqlalchemy import ColumnElement, Connection, bindparam, column, select, table

from holdover.store.database import among, is_postgresql, listed
from holdover.store.postgresql import words
from holdover.store.prepared import Prepared, run_directly
from holdover.store.schema import entries
from holdover.store.text_query import Match, Phrase, Row
from holdover.vocabulary import IndexedKind

KINDS: tuple[str, ...] = get_args(IndexedKind)
_LARGE_SHARE = 0.25
# The sum keeps the database from reading all of the projects' entries by that index.
_OF_PROJECTS = Prepared(
    select(entries.c.id).where(
        among(entries.c.id, bindparam("ids")), among(entries.c.project_id + 0, bindparam("projects"))
    )
)


def create(connection: Connection) -> None:
    """Create SQLite's index tables."""
    for kind in KINDS:
        connection.exec_driver_sql(
            f"CREATE VIRTUAL TABLE text_{kind} USING fts5(body, project, content='', columnsize=0,"
            " tokenize='porter unicode61 remove_diacritics 2')"
        )


def add(connection: Connection, kind: str, rows: Sequence[Row]) -> None:
    """Index these rows as entries of one kind."""
    if is_postgresql(connection):
        words.add(connection, kind, rows)
        return
    connection.exec_driver_sql(f"INSERT INTO text_{kind} (rowid, body, project) VALUES (?, ?, ?)", _tokens(rows))


def removes_by_text(connection: Connection) -> bool:
    """True if each row given to `remove` must be exactly as it was added."""
    return not is_postgresql(connection)


def remove(connection: Connection, kind: str, rows: Sequence[Row]) -> None:
    """Take these rows out of the index. See `removes_by_text`."""
    if is_postgresql(connection):
        words.remove(connection, kind, rows)
        return
    statement = f"INSERT INTO text_{kind} (text_{kind}, rowid, body, project) VALUES ('delete', ?, ?, ?)"
    connection.exec_driver_sql(statement, _tokens(rows))


def clear(connection: Connection) -> None:
    if is_postgresql(connection):
        words.clear(connection, KINDS)
    else:
        _command(connection, "delete-all")


def merge(connection: Connection) -> None:
    """Rewrite SQLite's index. Until then, a removed word is still in the file, under a mark that says so."""
    _command(connection, "optimize")


def matching(
    connection: Connection,
    kind: str,
    match: Match,
    projects: Sequence[int] | None,
    limit: int,
    where: ColumnElement[bool] | None = None,
) -> list[int]:
    """Return the latest `limit` entries that match, the latest first. `where` is a condition on `entries`."""
    if is_postgresql(connection):
        return words.matching(connection, kind, match, projects, limit, where)
    query, name = _in_projects(_spelled(match), projects), f"text_{kind}"
    if where is None:
        latest = f"SELECT rowid AS id FROM {name} WHERE {name} MATCH ? ORDER BY rowid DESC LIMIT ?"
        return _ids(connection, latest, query, limit)
    index = table(name, column("rowid"), column(name))
    passes = select(entries.c.id).where(entries.c.id == index.c.rowid, where).exists()
    statement = select(index.c.rowid).where(index.c[name].op("MATCH")(query), passes)
    return list(connection.scalars(statement.order_by(index.c.rowid.desc()).limit(limit)))


def matching_if_few(
    connection: Connection, kind: str, match: Match, projects: Sequence[int] | None, limit: int, share: float
) -> list[int] | None:
    """Return what `matching` would, only sooner. Return None if there may be `limit` matches or more.

    FTS5 reads forwards in half the time that it takes backwards. And where the projects have a large `share` of the
    index, looking up the project of a few matches is quicker than going through all that the projects hold.
    """
    if is_postgresql(connection):
        return None
    is_sifted = projects is not None and share >= _LARGE_SHARE
    query, name = _in_projects(_spelled(match), None if is_sifted else projects), f"text_{kind}"
    found = _ids(connection, f"SELECT rowid AS id FROM {name} WHERE {name} MATCH ? LIMIT ?", query, limit)
    if len(found) == limit:
        return None
    if found and is_sifted:
        found = [
            row.id for row in _OF_PROJECTS.run(connection, {"ids": listed(found), "projects": listed(projects or ())})
        ]
    return sorted(found, reverse=True)


def _ids(connection: Connection, sql: str, *parameters: str | int) -> list[int]:
    """Run a query for a column `id`. One string comes back far faster than thousands of rows."""
    ((found,),) = run_directly(connection, f"SELECT group_concat(id) FROM ({sql})", parameters)
    return list(map(int, found.split(","))) if found else []


def _in_projects(query: str, projects: Sequence[int] | None) -> str:
    return query if projects is None else f"{query} AND ({' OR '.join(map(_project, projects))})"


def _command(connection: Connection, command: str) -> None:
    for kind in KINDS:
        connection.exec_driver_sql(f"INSERT INTO text_{kind} (text_{kind}) VALUES (?)", (command,))


def _project(project_id: int) -> str:
    """Return a token that starts with a private-use character, which no indexed word or query has."""
    return f"\ue000{max(project_id, 0)}"


def _tokens(rows: Sequence[Row]) -> list[tuple[int, str, str]]:
    return [(entry, text, _project(project)) for entry, text, project in rows]


def _spelled(match: Match) -> str:
    """Write a query in FTS5's syntax. It is quoted throughout, so that no text is ever syntax."""
    if isinstance(match, Phrase):
        return '"' + match.text.replace('"', " ") + '"' + (" *" if match.prefix else "")
    return "(" + f" {match.operator} ".join(map(_spelled, match.parts)) + ")"
