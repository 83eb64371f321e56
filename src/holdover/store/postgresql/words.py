"""Implements the text index on PostgreSQL, with a tsvector for each entry.

PostgreSQL's parser keeps a path or an address as one word, so text is split here, as FTS5 splits it.
"""

import json
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, column, func, literal_column, select, table

from holdover.store.schema import entries
from holdover.store.text_query import Match, Phrase, Row
from holdover.text.words import words

# A tsvector knows this many positions, and holds a megabyte.
_POSITIONS, _MOST_BYTES, _WORD_CHARS = 16_000, 400_000, 200
_NOWHERE = "holdover0nowhere"


def add(connection: Connection, kind: str, rows: Sequence[Row]) -> None:
    given = json.dumps([(entry, project, _spaced(text), _project(project)) for entry, text, project in rows])
    connection.exec_driver_sql(
        f"INSERT INTO text_{kind} SELECT (row->>0)::bigint, (row->>1)::bigint,"
        " to_tsvector('holdover', row->>2) || (row->>3)::tsvector FROM jsonb_array_elements(%s::jsonb) AS row",
        (given,),
    )


def remove(connection: Connection, kind: str, rows: Sequence[Row]) -> None:
    connection.exec_driver_sql(f"DELETE FROM text_{kind} WHERE id = ANY (%s)", ([entry for entry, _, _ in rows],))


def clear(connection: Connection, kinds: Sequence[str]) -> None:
    for kind in kinds:
        connection.exec_driver_sql(f"DELETE FROM text_{kind}")


def matching(
    connection: Connection,
    kind: str,
    match: Match,
    projects: Sequence[int] | None,
    limit: int,
    where: ColumnElement[bool] | None,
) -> list[int]:
    """Return the latest `limit` entries that match, as `text_index.matching` does."""
    index = table(f"text_{kind}", column("id"), column("project_id"), column("words"))
    query = func.to_tsquery(literal_column("'holdover'"), _spelled(match))
    statement = select(index.c.id).where(index.c.words.bool_op("@@")(query))
    if projects is not None:
        statement = statement.where(index.c.project_id.in_(projects))
    if where is not None:
        statement = statement.where(select(entries.c.id).where(entries.c.id == index.c.id, where).exists())
    return list(connection.scalars(statement.order_by(index.c.id.desc()).limit(limit)))


def _project(project_id: int) -> str:
    """Return a project's token, which starts with a character that no word has."""
    return f"#{max(project_id, 0)}"


def _words(text: str) -> list[str]:
    return [word[:_WORD_CHARS] for word in words(text)]


def _spaced(text: str) -> str:
    """Return a text's words joined by spaces, cut to what a tsvector can hold."""
    found = _words(text)
    kept = " ".join([*found[:_POSITIONS], *dict.fromkeys(found[_POSITIONS:])])
    return kept.encode()[:_MOST_BYTES].decode(errors="ignore")


def _spelled(match: Match) -> str:
    """Write a query in the syntax of `to_tsquery`. Words are letters and digits only, so no text is ever syntax."""
    if isinstance(match, Phrase):
        phrase = " <-> ".join(f"'{word}'" for word in _words(match.text) or [_NOWHERE])
        return f"({phrase}:*)" if match.prefix else f"({phrase})"
    return "(" + {"AND": " & ", "OR": " | ", "NOT": " & !"}[match.operator].join(map(_spelled, match.parts)) + ")"
