"""The process that holds the model: `python -m` this, with a model, the models' folder and two sockets.

One socket is for searches and one for bulk work, so that a search never waits for a batch. It ends when the daemon
closes them or dies. The database is named in the environment, where no other user sees its password.
"""

import os
import sys
import threading
import time
from collections.abc import Callable
from functools import lru_cache
from multiprocessing.connection import Connection as Channel
from pathlib import Path
from typing import Any

from sqlalchemy import delete, select

from holdover.errors import HoldoverError
from holdover.search.embeddings import model
from holdover.search.text import ROLES, described
from holdover.sessions.records import body_codec
from holdover.store import address, migrate, vector_index
from holdover.store.database import Database, cause, is_postgresql
from holdover.store.schema import entries, events, memories, unembedded
from holdover.store.shredding import writes_are_held

_BATCH = 32

# The latest first: after a large import, today's work should not have to wait.
_WAITING = (
    select(entries.c.id, entries.c.project_id, entries.c.speaker, memories.c.content, events.c.kind, events.c.body)
    .add_columns(entries.c.kind.label("entry_kind"), entries.c.start, entries.c.stop)
    .select_from(unembedded)
    .join(entries, entries.c.id == unembedded.c.entry_id)
    .outerjoin(memories, memories.c.id == entries.c.memory_id)
    .outerjoin(events, events.c.id == entries.c.event_id)
    .order_by(unembedded.c.entry_id.desc())
    .limit(_BATCH)
)


class Worker:
    """The operations that the daemon can ask of the worker, by their names."""

    def __init__(self, database: Database, name: str, models: Path) -> None:
        self._database, self._name, self._models = database, name, models
        self._model: model.Model | None = None
        self._loading = threading.Lock()
        self._finder = vector_index.Finder()
        self._embed_query = lru_cache(64)(lambda text: self.load().embed(text))
        self._embed_sentence = lru_cache(1024)(lambda text: self.load().embed(text))

    def load(self) -> model.Model:
        with self._loading:
            if self._model is None:
                self._model = model.load(self._name, self._models)
            return self._model

    def embed_waiting(self) -> int:
        """Embed one batch of waiting entries in one small commit, and return its size."""
        loaded = self.load()
        with self._database.read() as connection:
            rows = connection.execute(_WAITING).all()
        done = {}
        for row in rows:
            found = described(body_codec(row.kind).validate_json(row.body)) if row.body else None
            text = (found[2] if found else row.content or "")[row.start : row.stop]
            if found and row.speaker not in ROLES:
                text = f"{row.speaker}: {text}"
            about = {"entry_id": row.id, "project_id": row.project_id, "kind": row.entry_kind}
            done[row.id] = {**about, "vector": loaded.embed(text)}
        while writes_are_held(self._database):
            time.sleep(0.2)
        with self._database.write(key="vectors") as connection:
            # What was forgotten meanwhile is no longer waiting, and gets no vector.
            taken = delete(unembedded).where(unembedded.c.entry_id.in_(done)).returning(unembedded.c.entry_id)
            if still := [done[entry] for entry in connection.scalars(taken)]:
                vector_index.add(connection, still)
        return len(rows)

    def embed(self, texts: list[str]) -> list[list[float]]:
        """Return the texts' embeddings as plain lists, since the daemon has no NumPy."""
        return [self._embed_sentence(text).tolist() for text in texts]

    def warm(self) -> dict[int, float]:
        """Load all that a search needs. The answer is that of a search which finds nothing."""
        self.load()
        with self._database.read() as connection:
            if not is_postgresql(connection):
                self._finder.refresh(connection)
        return {}

    def nearest(self, text: str, kinds: list[str], projects: list[int] | None, count: int) -> dict[int, float]:
        with self._database.read() as connection:
            return self._finder.nearest(connection, self._embed_query(text), kinds, projects, count)

    def similarity(self, text: str, ids: list[int]) -> dict[int, float]:
        with self._database.read() as connection:
            return vector_index.similarity(connection, self._embed_query(text), ids)

    def crowding(self, ids: list[int]) -> dict[int, float]:
        with self._database.read() as connection:
            return vector_index.crowding(connection, ids)


def _serve(worker: Worker, channel: Channel, niceness: int) -> None:
    os.nice(niceness)  # On Linux, of this thread alone.
    try:
        while True:
            name, arguments = channel.recv()
            call: Callable[..., Any] = getattr(worker, name)
            try:
                channel.send(("ok", call(*arguments)))
            except HoldoverError as error:
                channel.send(("unavailable", str(error)))
            except Exception as error:
                channel.send(("failed", cause(error)))
    finally:
        os._exit(0)


def main(name: str, models: str, searches: str, bulk: str) -> None:
    worker = Worker(migrate.connect(address.read(os.environ[address.VARIABLE])), name, Path(models))
    threading.Thread(target=_serve, args=(worker, Channel(int(bulk)), 10), daemon=True).start()
    _serve(worker, Channel(int(searches)), 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
