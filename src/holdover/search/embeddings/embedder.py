"""The daemon's side of the worker: starts it when it is needed, and ends it when it has been idle."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection as Channel
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select

from holdover.errors import HoldoverError
from holdover.search.scope import Scope
from holdover.store import address
from holdover.store.database import Database, fact, set_fact
from holdover.store.schema import entries, unembedded, vectors

log = logging.getLogger(__name__)

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

# The model that the vectors are from, and why it cannot be had, if it cannot.
_MODEL, _PROBLEM, _READY = "embedding_model", "embedding_problem", "embedding_ready"
_RETRY_SECONDS = 600
_SEARCH_SECONDS = 20
_BULK_SECONDS = 900
# Turns come seconds apart or minutes apart. Only a search is worth keeping the model in memory for.
_BULK_LINGER = 15
_NEAREST, _NEAREST_IN_A_HURRY = 120, 40


class WorkerError(HoldoverError):
    """The worker died, or did not answer."""


class _UnavailableError(WorkerError):
    """The model cannot be fetched or run. That is no fault: search works on keywords."""


@dataclass(frozen=True, slots=True)
class Options:
    """The settings for embeddings."""

    model: str
    """The model's name, or "" if embeddings are off."""
    folder: Path
    idle_seconds: float
    min_similarity: float

    def understands(self, text: str) -> bool:
        """Return whether the model can embed this text usefully.

        To the default model, all text in a script other than Latin means much the same.
        """
        letters = [character for character in text[:500] if character.isalpha()]
        latin = sum(character < "\u0250" for character in letters)
        return bool(letters) and (self.model != DEFAULT_MODEL or latin * 2 > len(letters))


def waiting(connection: Connection, options: Options) -> int:
    """Count the entries that wait to be embedded. None count while the model is unavailable."""
    if not options.model:
        return 0
    if fact(connection, _MODEL) != options.model and fact(connection, _READY) != options.model:
        return connection.scalar(select(func.count()).where(entries.c.kind != "tool")) or 0
    return 0 if fact(connection, _PROBLEM) else connection.scalar(select(func.count()).select_from(unembedded)) or 0


def shortfall(connection: Connection, options: Options) -> str | None:
    """Return why a search would be on keywords alone, or None if embeddings are ready."""
    if not options.model:
        return "embeddings are switched off"
    if fact(connection, _READY) == options.model:
        return None
    return (
        fact(connection, _MODEL) == options.model and fact(connection, _PROBLEM)
    ) or "the embedding model is not there yet"


class _Process:
    """The worker process, with one channel for searches and one for bulk work."""

    def __init__(self, database: Database, options: Options) -> None:
        (self.searches, theirs), (self.bulk, their_bulk) = Pipe(), Pipe()
        numbers = [theirs.fileno(), their_bulk.fileno()]
        arguments = [options.model, str(options.folder), *map(str, numbers)]
        where = {address.VARIABLE: address.spelled(database.address)}
        with theirs, their_bulk:
            self.child = subprocess.Popen(
                [sys.executable, "-E", "-P", "-m", "holdover.search.embeddings.worker", *arguments],
                env=os.environ | where | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=numbers,
            )
        self.model = options.model
        self.is_warm = False
        """Whether it has its model loaded and answered the last search in good time."""
        self._asking = threading.Lock()
        self._awaited: Future[dict[int, float]] | None = None

    def ask(self, name: str, *arguments: Any, patience: float | None = None) -> Future[dict[int, float]]:
        """Send a question to the worker.

        Searches take turns question by question, so that a quick one does not wait for the whole of a slow one.
        """
        with self._turn(patience):
            self._collect(patience)
            self.send(self.searches, name, *arguments)
            self._awaited = Future()
            return self._awaited

    def answer(self, asked: Future[dict[int, float]], patience: float | None = None) -> dict[int, float]:
        """Return the answer to a question. After `patience` seconds, give up on it and leave the worker running."""
        if not asked.done():
            with self._turn(patience):
                if not asked.done():
                    self._collect(patience)
        return asked.result()

    @contextmanager
    def _turn(self, patience: float | None) -> Iterator[None]:
        if not self._asking.acquire(timeout=-1 if patience is None else patience):
            raise WorkerError("the embedding worker is busy")
        try:
            yield
        finally:
            self._asking.release()

    def _collect(self, patience: float | None) -> None:
        """Read the answer to the latest question, for whoever asked it."""
        if awaited := self._awaited:
            if patience is not None and not self.searches.poll(patience):
                self.is_warm = False
                raise WorkerError("the embedding worker is slow")
            self._awaited = None
            try:
                awaited.set_result(self.receive(self.searches, _SEARCH_SECONDS))
                self.is_warm = True
            except Exception as error:
                log.warning("a search by meaning failed: %s", type(error).__name__)  # Its asker may have left.
                awaited.set_exception(error)

    def send(self, channel: Channel, name: str, *arguments: Any) -> None:
        try:
            channel.send((name, arguments))
        except OSError as error:
            self.end()
            raise WorkerError("the embedding worker has died") from error

    def receive(self, channel: Channel, seconds: float) -> Any:
        try:
            if not channel.poll(seconds):
                raise TimeoutError
            status, value = channel.recv()
        except (OSError, EOFError) as error:
            self.end()
            raise WorkerError("the embedding worker died or did not answer") from error
        if status != "ok":
            raise (_UnavailableError if status == "unavailable" else WorkerError)(value)
        return value

    def end(self) -> None:
        self.child.kill()
        self.child.wait()


class _Meaning:
    """Answers one query's questions about meaning.

    The nearest entries are asked for at once, and worked out while the keywords are looked up.
    """

    def __init__(
        self, process: _Process, text: str, scope: Scope, min_similarity: float, patience: float | None
    ) -> None:
        self._process, self._text, self.min_similarity = process, text, min_similarity
        self._patience = patience
        count = _NEAREST if patience is None else _NEAREST_IN_A_HURRY
        self._nearest = process.ask("nearest", text, scope.kinds, scope.projects, count, patience=patience)

    def nearest(self, count: int) -> dict[int, float]:
        return self._process.answer(self._nearest, self._patience)

    def similarity(self, ids: Collection[int]) -> dict[int, float]:
        return self._ask("similarity", self._text, list(ids))

    def crowding(self, ids: Collection[int]) -> dict[int, float]:
        return self._ask("crowding", list(ids))

    def _ask(self, name: str, *arguments: Any) -> dict[int, float]:
        return self._process.answer(self._process.ask(name, *arguments, patience=self._patience), self._patience)


class Embedder:
    """Shares one worker process among searches and the job that embeds new entries."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._process: _Process | None = None
        self._changing, self._warming = threading.Lock(), threading.Lock()
        self._users = 0
        self._keep_until = 0.0
        self._retry_at = 0.0

    @contextmanager
    def meaning(self, options: Options, text: str, scope: Scope, patience: float | None = None) -> Iterator[_Meaning]:
        with self._worker(options, options.idle_seconds) as process:
            yield _Meaning(process, text, scope, options.min_similarity, patience)

    def is_warm(self, options: Options) -> bool:
        """Return whether a search by meaning would be answered at once."""
        process = self._process
        return bool(process and process.is_warm and process.model == options.model and process.child.poll() is None)

    def warm(self, options: Options) -> None:
        """Load the model in the background, or keep it for longer if it is loaded."""
        if self.is_warm(options):
            with self._changing:
                self._keep_until = max(self._keep_until, time.monotonic() + options.idle_seconds)
        elif options.idle_seconds and self._warming.acquire(blocking=False):
            threading.Thread(target=self._load, args=(options,), name="warming", daemon=True).start()

    def _load(self, options: Options) -> None:
        try:
            with self._worker(options, options.idle_seconds) as process:
                process.answer(process.ask("warm"))
        except (WorkerError, OSError) as error:
            log.warning("the embedding model could not be loaded: %s", error)
        finally:
            self._warming.release()

    def embed_some(self, options: Options) -> bool:
        """Embed one batch, and return whether more may be waiting. The model is fetched when first needed."""
        with self._database.read() as connection:
            is_another = (fact(connection, _MODEL) or "") != options.model
        if is_another:
            with self._database.write() as connection:
                _change_model(connection, options.model)
            self._retry_at = 0
        with self._database.read() as connection:
            if not options.model or time.monotonic() < self._retry_at:
                return False
            if connection.scalar(select(unembedded.c.entry_id).limit(1)) is None:
                return False
        try:
            with self._worker(options, min(options.idle_seconds, _BULK_LINGER)) as process:
                process.send(process.bulk, "embed_waiting")
                process.receive(process.bulk, _BULK_SECONDS)
            problem = ""
        except _UnavailableError as error:
            problem = str(error)
            log.warning("search is on keywords only: %s", problem)
            self._retry_at, self._keep_until = time.monotonic() + _RETRY_SECONDS, 0
        with self._database.write(key="vectors") as connection:
            set_fact(connection, _PROBLEM, problem)
            set_fact(connection, _READY, "" if problem else options.model)
        return not problem

    def embed(self, options: Options, texts: list[str]) -> dict[str, list[float]]:
        """Return the embedding of each text that the model understands. Call it in the same lane as `embed_some`."""
        texts = list(filter(options.understands, texts))
        with self._worker(options, min(options.idle_seconds, _BULK_LINGER)) as process:
            process.send(process.bulk, "embed", texts)
            return dict(zip(texts, process.receive(process.bulk, _BULK_SECONDS), strict=True))

    def rest(self) -> float | None:
        """Ends the worker if it has been idle long enough. Otherwise returns the seconds until it may have been."""
        with self._changing:
            left = self._keep_until - time.monotonic()
            if self._process and (self._users or left > 0):
                return max(left, 0.5)
            self.close()
            return None

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.end()

    @contextmanager
    def _worker(self, options: Options, linger: float) -> Iterator[_Process]:
        with self._changing:
            if self._process and (self._process.model != options.model or self._process.child.poll() is not None):
                self.close()
            process = self._process = self._process or _Process(self._database, options)
            self._users += 1
        try:
            yield process
        finally:
            with self._changing:
                self._users -= 1
                self._keep_until = max(self._keep_until, time.monotonic() + linger)


def _change_model(connection: Connection, model: str) -> None:
    """Record the model, and queue all entries again if their vectors are from another.

    Switching embeddings off keeps the vectors, for when the same model is switched on again.
    """
    if model and fact(connection, _READY) != model:
        connection.execute(delete(vectors))
        connection.execute(delete(unembedded))
        connection.execute(
            insert(unembedded).from_select(["entry_id"], select(entries.c.id).where(entries.c.kind != "tool"))
        )
        set_fact(connection, _READY, "")
    set_fact(connection, _MODEL, model)
    set_fact(connection, _PROBLEM, "")
