"""Folds and distils the sessions that an import has read.

That is half of the work, so a large import leaves it to a second process, which this module also runs. When that
is ahead of the reading, it helps with the index.
"""

import gc
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from sqlalchemy import Connection

from holdover.app.home import Home
from holdover.app.wiring import Services, wire
from holdover.learning.distiller import Distiller
from holdover.learning.turns import Turn
from holdover.search import indexing
from holdover.sessions.records import Session
from holdover.state import checkpoints
from holdover.store.database import Database
from holdover.store.import_priority import taking_turns

Digest = Callable[[Iterable[int]], None]
"""Takes the ids of sessions whose files have been read to their end."""

# Each commit costs as much as a record, and a hook can wait this long.
_SECONDS_FOR_A_COMMIT = 0.005
_IDLE_SECONDS = 0.05


def distiller_for_import(services: Services, began: int) -> Distiller:
    """Return the distiller to which the daemon leaves all learning during an import.

    A model is asked only about turns that end after `began`.
    """

    def finished(connection: Connection, session: Session, turn: Turn) -> None:
        if any(event.delivery and event.at >= began for event in turn.work):
            services.enricher.request(connection, session, turn)

    return Distiller(services.database, services.journal.workspaces, finished, commit_seconds=_SECONDS_FOR_A_COMMIT)


def in_this_process(services: Services, began: int) -> Digest:
    """Return a function that folds sessions, and distils them and all older ones.

    A newer session is left alone, since its file may be only half read.
    """
    distiller, newest = distiller_for_import(services, began), 0

    def digest(session_ids: Iterable[int]) -> None:
        nonlocal newest
        for session_id in session_ids:
            checkpoints.roll(services.database, session_id, services.clock())
            newest = max(newest, session_id)
        distiller.catch_up(through_session=newest)

    return digest


@contextmanager
def in_second_process(home: Home, began: int, queue: int) -> Iterator[Digest]:
    """Give a function that passes sessions to another process, and wait for that process at the end of the block.

    If it fails, nothing is lost: the store says what is still to be distilled, and a fold is made when it is needed.
    """
    command = [sys.executable, "-E", "-P", "-m", __name__, str(began), str(queue)]
    environment = os.environ | {"HOLDOVER_HOME": str(home)}
    with subprocess.Popen(
        command, env=environment, pass_fds=[queue], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0
    ) as child:

        def digest(session_ids: Iterable[int]) -> None:
            assert child.stdin is not None
            with suppress(BrokenPipeError):
                child.stdin.write(f"{' '.join(map(str, session_ids))}\n".encode())

        try:
            yield digest
        except BaseException:
            child.kill()
            raise


def _serve(began: int, queue: int) -> None:
    """Digest the sessions that each line of stdin names, until it closes or the import's process is gone."""
    parent, services = os.getppid(), wire(Home.from_environment())
    digest = in_this_process(services, began)
    # Without a buffer, `select` knows of every line that waits.
    with closing(services.database), taking_turns(services.database, queue), open(0, "rb", buffering=0) as lines:
        while True:
            _index_until_readable(services.database, lines.fileno())
            if not (line := lines.readline()) or os.getppid() != parent:
                return
            digest(map(int, line.split()))


def _index_until_readable(database: Database, descriptor: int) -> None:
    """Use the wait for the next sessions to index what the import records meanwhile."""
    pause = 0.0
    while not select.select([descriptor], [], [], pause)[0]:
        is_done = indexing.catch_up(database, time.monotonic() + _SECONDS_FOR_A_COMMIT)
        pause = _IDLE_SECONDS if is_done else 0


if __name__ == "__main__":
    gc.freeze()  # Or each collection, and the one at the exit, would look through all that was imported.
    _serve(*map(int, sys.argv[1:]))
