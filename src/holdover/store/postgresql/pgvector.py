"""Stores and searches vectors with pgvector, in an HNSW index."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, select, text

from holdover.store.schema import entry_counts

# Up to this many, comparing with each is as quick as the index, and misses nothing.
FEW = 30_000
NUMBER = ">f2"
"""How `read` gives each dimension, as NumPy names it."""
_MOST_DIMENSIONS = 4000
_ADD = text(
    "INSERT INTO vectors (entry_id, project_id, kind, vector)"
    " VALUES (:entry_id, :project_id, :kind, CAST(:vector AS halfvec))"
)


def add(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """Insert rows of `vectors`, creating their index if it is missing.

    Each `vector` is a list. There is an index for each number of dimensions, so a change of model needs no other.
    """
    size = len(rows[0]["vector"])
    name = f"vectors_near_{size}"
    if size <= _MOST_DIMENSIONS and connection.scalar(select(func.to_regclass(name))) is None:
        connection.exec_driver_sql(
            f"CREATE INDEX {name} ON vectors USING hnsw ((vector::halfvec({size})) halfvec_cosine_ops)"
            f" WHERE vector_dims(vector) = {size}"
        )
    connection.execute(_ADD, [row | {"vector": json.dumps(row["vector"])} for row in rows])


def read(connection: Connection, ids: Collection[int]) -> Sequence[Row[int, bytes]]:
    """Return each entry with its vector's bytes, without their header."""
    query = "SELECT entry_id, substr(halfvec_send(vector), 5) FROM vectors WHERE entry_id = ANY (%(ids)s::bigint[])"
    return connection.exec_driver_sql(query, {"ids": list(ids)}).all()


def similarity(connection: Connection, query: list[float], ids: Collection[int]) -> dict[int, float]:
    return _cosines(connection, query, "entry_id = ANY (%(ids)s::bigint[])", {"ids": list(ids)})


def nearest(
    connection: Connection, query: list[float], kinds: Sequence[str], projects: Sequence[int] | None, count: int
) -> dict[int, float]:
    """Return the `count` nearest entries with their cosines. The index is used only when there are many to search."""
    given = {"kinds": [kind for kind in kinds if kind != "tool"], "projects": list(projects or ()), "count": count}
    among = "kind = ANY (%(kinds)s)"
    if projects is not None:
        among += " AND project_id = ANY (%(projects)s::bigint[])"
    size = connection.exec_driver_sql(f"SELECT sum(entries) FROM {entry_counts.name} WHERE {among}", given).scalar()
    if (size or 0) > FEW and len(query) <= _MOST_DIMENSIONS:
        # The index knows nothing of the filter, so its scan must go on past the rows that fail it.
        connection.exec_driver_sql(f"SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = {count}")
        indexed = f"ORDER BY vector::halfvec({len(query)}) <=> %(query)s::halfvec({len(query)}) LIMIT %(count)s"
        # It gives up if what is near the query is nearly all in other projects.
        if len(found := _cosines(connection, query, among, given, indexed)) == count:
            return found
    return _cosines(connection, query, among, given, "ORDER BY 2 LIMIT %(count)s")


def _cosines(
    connection: Connection, query: list[float], where: str, given: dict[str, Any], order: str = ""
) -> dict[int, float]:
    rows = connection.exec_driver_sql(
        f"SELECT entry_id, vector <=> %(query)s::halfvec FROM vectors"
        f" WHERE vector_dims(vector) = {len(query)} AND {where} {order}",
        given | {"query": json.dumps(query)},
    )
    # The distance to a vector of zeros is not a number.
    return {entry: 1 - distance if distance >= 0 else 0 for entry, distance in rows}
