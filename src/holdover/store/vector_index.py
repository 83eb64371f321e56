"""Stores vectors, and finds those that are near a query.

SQLite stores one byte for each dimension. Only their signs are held in memory, to pick the few to read. PostgreSQL's
are in `postgresql.pgvector`.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, insert, select

from holdover.store.database import among, is_postgresql, listed
from holdover.store.postgresql import pgvector
from holdover.store.schema import vectors
from holdover.store.text_index import KINDS

_READ_PER_RESULT = 5
_LOAD_BATCH = 5000
_CLOSEST = 10

_BY_ENTRY = select(vectors.c.entry_id, vectors.c.vector).where(among(vectors.c.entry_id, bindparam("ids")))
_AFTER = select(vectors).where(vectors.c.id > bindparam("after")).order_by(vectors.c.id).limit(_LOAD_BATCH)


def add(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """Insert rows of `vectors`, each with its `vector` as the model gave it."""
    if is_postgresql(connection):
        pgvector.add(connection, [row | {"vector": row["vector"].tolist()} for row in rows])
    else:
        connection.execute(insert(vectors), [row | {"vector": packed(row["vector"])} for row in rows])


def packed(vector: NDArray[np.float32]) -> bytes:
    """Quantise a vector to one signed byte for each dimension."""
    return bytes(np.round(vector * 127 / max(float(np.abs(vector).max()), 1e-9)).astype(np.int8).tobytes())


def similarity(connection: Connection, query: NDArray[np.float32], ids: Collection[int]) -> dict[int, float]:
    """Return the query's similarity to each of these entries that has a vector."""
    if is_postgresql(connection):
        return pgvector.similarity(connection, query.tolist(), ids)
    found, matrix = _read(connection, ids)
    return dict(zip(found, (matrix @ query).tolist(), strict=True)) if found else {}


def crowding(connection: Connection, ids: Collection[int]) -> dict[int, float]:
    """Return each entry's mean cosine to its closest few among these, less the mean of that over all of them."""
    found, matrix = _read(connection, ids)
    if len(found) <= _CLOSEST:
        return {}
    # The closest of all is itself.
    closest = np.sort(matrix @ matrix.T)[:, -_CLOSEST - 1 : -1].mean(axis=1)
    return dict(zip(found, (closest - closest.mean()).tolist(), strict=True))


def _read(connection: Connection, ids: Collection[int]) -> tuple[list[int], NDArray[np.float32]]:
    """Return the entries that have a vector, and their vectors scaled to length 1."""
    if is_postgresql(connection):
        rows, number = pgvector.read(connection, ids), pgvector.NUMBER
    else:
        rows, number = connection.execute(_BY_ENTRY, {"ids": listed(ids)}).all(), "i1"
    if not rows:
        return [], np.zeros((0, 0), np.float32)
    found, stored = zip(*rows, strict=True)
    matrix = np.frombuffer(b"".join(stored), number).reshape(len(rows), -1).astype(np.float32)
    matrix /= np.maximum(np.sqrt(np.einsum("ij,ij->i", matrix, matrix)), 1e-9)[:, None]
    return list(found), matrix


class Finder:
    """Searches for the nearest vectors. On SQLite it keeps their signs in memory, to pick the few to read."""

    def __init__(self) -> None:
        self._loaded = 0
        self._about = np.zeros((3, 0), np.int64)
        """The entry, the project, and the kind."""
        self._signs = np.zeros((0, 0), np.uint64)
        """A row for each 64 dimensions, so that a scan reads memory in order."""

    def nearest(
        self,
        connection: Connection,
        query: NDArray[np.float32],
        kinds: Sequence[str],
        projects: Sequence[int] | None,
        count: int,
    ) -> dict[int, float]:
        """Return the `count` nearest entries of these kinds and projects, each with its similarity to the query."""
        if is_postgresql(connection):
            return pgvector.nearest(connection, query.tolist(), kinds, projects, count)
        self.refresh(connection)
        ids, project, kind = self._about
        allowed = np.array([each in kinds for each in KINDS])[kind]
        if projects is not None:
            allowed &= np.logical_or.reduce([project == each for each in projects])
        chosen, reading = np.flatnonzero(allowed), count * _READ_PER_RESULT
        if len(chosen) > reading:
            distance = np.zeros(len(ids), np.uint16)
            for row, word in zip(self._signs, _signs(query[None])[:, 0], strict=True):
                distance += np.bitwise_count(row ^ word)
            chosen = chosen[np.argpartition(distance[chosen], reading)[:reading]]
        found = similarity(connection, query, ids[chosen].tolist())
        return {entry: found[entry] for entry in sorted(found, key=found.__getitem__, reverse=True)[:count]}

    def refresh(self, connection: Connection) -> None:
        """Load the signs of the vectors that were added since the last call.

        SQLite commits in the order of its ids. A removed entry's signs stay, and find no vector.
        """
        about, signs = [self._about], [self._signs] if self._loaded else []
        while rows := connection.execute(_AFTER, {"after": self._loaded}).all():
            about.append(np.array([(row.entry_id, row.project_id, KINDS.index(row.kind)) for row in rows], np.int64).T)
            signs.append(_signs(_matrix([row.vector for row in rows])))
            self._loaded = rows[-1].id
        if len(about) > 1:
            self._about = np.ascontiguousarray(np.concatenate(about, axis=1))
            self._signs = np.ascontiguousarray(np.concatenate(signs, axis=1))


def _matrix(stored: list[bytes]) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(stored), np.int8).reshape(len(stored), -1)


def _signs(matrix: NDArray[np.int8] | NDArray[np.float32]) -> NDArray[np.uint64]:
    bits = np.packbits(np.pad(matrix > 0, ((0, 0), (0, -matrix.shape[1] % 64))), axis=1)
    return bits.view(np.uint64).T
