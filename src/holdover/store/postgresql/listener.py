"""Hears of other servers' commits, by LISTEN and NOTIFY."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing
from typing import Any

from sqlalchemy import Engine

from holdover.store.database import cause

log = logging.getLogger(__name__)

CHANNEL = "holdover"
JOBS = "jobs"
"""What a commit says if it has left a job."""
_PAUSE_SECONDS = 1.0


class Listener:
    """Counts commits and reports new jobs. Its thread and its connection start when it is first asked."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._count, self._is_listening = 0, False
        self._wakes: list[Callable[[], None]] = []
        self._started, self._closed = threading.Lock(), threading.Event()

    def changes(self) -> int | None:
        """Return a number that grows with each commit, or None while it is not listening."""
        self._start()
        return self._count if self._is_listening else None

    def on_jobs(self, wake: Callable[[], None]) -> None:
        """Have `wake` called after each commit that queued a job."""
        self._wakes.append(wake)
        self._start()

    def close(self) -> None:
        self._closed.set()

    def _start(self) -> None:
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._run, name="listening", daemon=True).start()

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                self._listen()
            except Exception as error:
                level = logging.WARNING if self._is_listening else logging.DEBUG
                log.log(level, "not hearing of other servers' changes for now: %s", cause(error))
            self._is_listening = False
            self._closed.wait(_PAUSE_SECONDS)

    def _listen(self) -> None:
        pooled = self._engine.raw_connection()
        connection: Any = pooled.driver_connection
        pooled.detach()
        with closing(connection):
            connection.execute(f"LISTEN {CHANNEL}")
            self._hear(JOBS)  # Whatever was said while nobody listened.
            self._is_listening = True
            while not self._closed.is_set():
                for notice in connection.notifies(timeout=_PAUSE_SECONDS):
                    self._hear(notice.payload)

    def _hear(self, news: str) -> None:
        self._count += 1
        if news == JOBS:
            for wake in self._wakes:
                wake()
