"""Keeps this home in step with its team server, from a thread that exists only once the home is connected."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy.exc import DBAPIError

from holdover.app.wiring import Services
from holdover.errors import HoldoverError
from holdover.memory.requests import Search
from holdover.memory.team_search import PATIENCE_SECONDS, Remark
from holdover.sessions.records import Session
from holdover.store import changes
from holdover.store.database import cause, fact, set_fact
from holdover.store.shredding import writes_are_held
from holdover.team import link, sync_status

if TYPE_CHECKING:
    from holdover.team.client import Client
    from holdover.team.sync_client import Sync

log = logging.getLogger(__name__)

_GATHER_SECONDS = 0.5
_POLL_SECONDS = 5
_IDLE_POLL_SECONDS = 60
_ACTIVE_SECONDS = 600
_MEMBERS_SECONDS = 300
_MAX_RETRY_SECONDS = 30
_SLICE_SECONDS = 2


@contextmanager
def connected(services: Services, to: link.Link | None = None, seconds: float = 60) -> Iterator["Sync"]:
    """Open a link to the team server for a command. Only a home that has a team imports the HTTP client."""
    from holdover.team.client import Client
    from holdover.team.sync_client import Sync

    if (to := to or link.load(services.home.path)) is None:
        raise HoldoverError("this home has no team server. Run `holdover connect URL`.")
    with closing(Client(to)) as client:
        yield Sync(services.database, services.journal, client, seconds)


def exchange(
    services: Services, sync: "Sync", deadline: float, *, with_members: bool, heard: Callable[[], None] = lambda: None
) -> bool:
    """Do as `Sync.run`, in one process at a time, and note how it went."""
    from filelock import FileLock, Timeout

    problem = ""
    try:
        with FileLock(services.home.path / "team.lock", timeout=sync.seconds, poll_interval=0.02):
            return sync.run(deadline, with_members=with_members, heard=heard)
    except Timeout:
        log.info("another process is exchanging with the team server")
        return False
    except HoldoverError as error:
        problem = str(error)
        raise
    finally:
        with services.database.read() as connection:
            is_news = (fact(connection, sync_status.PROBLEM) or "") != problem
        if is_news:
            log.log(logging.WARNING if problem else logging.INFO, "team server: %s", problem or "answering again")
            with services.database.write() as connection:
                set_fact(connection, sync_status.PROBLEM, problem)


@dataclass(frozen=True, slots=True)
class DirectTeam:
    """Reaches the team server for a command, with no daemon between."""

    services: Services

    def refresh(self, seconds: float, *, sending: bool = False) -> bool:
        if not link.exists(self.services.home.path):
            return True
        try:
            with connected(self.services, seconds=seconds) as sync:
                return exchange(self.services, sync, time.monotonic() + seconds, with_members=True)
        except HoldoverError as error:
            log.debug("going on without the team server: %s", error)
            return False

    def search(self, project_id: int | None, asked: Search) -> tuple[list[Remark], str]:
        return [], ""


@dataclass(slots=True)
class SyncWorker:
    """Exchanges records with the team server in the background, and lets callers wait for news."""

    services: Callable[[], Services]
    wake_jobs: Callable[[], None]
    _turn: threading.Condition = field(default_factory=threading.Condition)
    _thread: threading.Thread | None = None
    _client: "Client | None" = None
    _nudged: bool = False
    _closed: bool = False
    _asked: int = 0
    """Counts those who wait for news. The next three say for how many of them it has set out, read and sent."""
    _tried: int = 0
    _heard: int = 0
    _sent: int = 0
    _failures: int = 0
    _failed: int = 0
    """As `_sent`, for the last try that failed."""
    _is_away: bool = False
    """A server that refuses one project is not."""
    _active_at: float = 0

    def nudge(self) -> None:
        """Tell the thread that the outbox may have gained something."""
        if self._thread is None and not link.exists(self.services().home.path):
            return
        with self._turn:
            self._nudged = True
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="team", daemon=True)
                self._thread.start()
            self._turn.notify_all()

    def refresh(self, seconds: float, *, sending: bool = False) -> bool:
        """Wait for the team's news, and with `sending` for the outbox too, unless the server is known to be away."""
        self._active_at = time.monotonic()
        if not link.exists(self.services().home.path):
            return True
        with self._turn:
            self._asked = ticket = self._asked + 1
            self.nudge()
            self._turn.wait_for(
                lambda: self._is_away or max(self._failed, self._sent if sending else self._heard) >= ticket, seconds
            )
            return (self._sent if sending else self._heard) >= ticket

    def hear_for(self, session: Session, deadline: float) -> None:
        """Pull the team's changes before a session starts, in at most half the hook's remaining time."""
        if link.exists((services := self.services()).home.path):
            with services.database.read() as connection:
                is_shared = changes.share_of(connection, session.project_id) is not None
            if is_shared:
                self.refresh(min((deadline - time.monotonic()) / 2, PATIENCE_SECONDS))

    def search(self, project_id: int | None, asked: Search) -> tuple[list[Remark], str]:
        services = self.services()
        with services.database.read() as connection:
            share = changes.share_of(connection, project_id)
        if share is None or share.level not in ("memories", "sessions"):
            return [], ""
        try:
            sync = None if self._is_away else self._sync(services, PATIENCE_SECONDS)
            if sync:
                return [Remark(**hit.model_dump()) for hit in sync.search(share, asked)], ""
        except HoldoverError as error:
            log.warning("searching without the team server: %s", error)
        return [], "Teammates' sessions were not searched: the team server did not answer."

    def close(self) -> None:
        """End the thread. What is cut short is sent again later."""
        with self._turn:
            self._closed = True
            self._turn.notify_all()
        if self._thread:
            self._thread.join(_GATHER_SECONDS)

    def _sync(self, services: Services, seconds: float) -> "Sync | None":
        from holdover.team.client import Client
        from holdover.team.sync_client import Sync

        if (found := link.load(services.home.path)) is None:
            return None
        if self._client is None or self._client.link != found:
            self._client = Client(found)
        return Sync(services.database, services.journal, self._client, seconds)

    def _work(self) -> None:
        from holdover.team.client import RefusedError

        due = members_at = 0.0
        while (ticket := self._wait(due)) is not None:
            services, is_done, is_away = self.services(), True, False
            try:
                if (sync := self._sync(services, 30)) and not writes_are_held(services.database):
                    with_members = time.monotonic() > members_at
                    deadline = time.monotonic() + _SLICE_SECONDS
                    is_done = exchange(
                        services, sync, deadline, with_members=with_members, heard=partial(self._tell, ticket)
                    )
                    members_at = time.monotonic() + _MEMBERS_SECONDS if with_members else members_at
                failures = 0
            except Exception as error:
                if not isinstance(error, HoldoverError):
                    why = cause(error)
                    log.error(
                        "could not exchange with the team server: %s", why, exc_info=not isinstance(error, DBAPIError)
                    )
                failures, is_away = self._failures + 1, not isinstance(error, RefusedError)
            with self._turn:
                self._failures, self._sent = failures, ticket if is_done and not failures else self._sent
                self._is_away, self._failed = is_away, ticket if failures else self._failed
                self._turn.notify_all()
            self.wake_jobs()
            is_active = time.monotonic() - self._active_at < _ACTIVE_SECONDS
            poll = _POLL_SECONDS if is_active else _IDLE_POLL_SECONDS
            pause = poll if is_done else 0
            due = time.monotonic() + (min(2.0 ** min(failures - 2, 9), _MAX_RETRY_SECONDS) if failures else pause)

    def _tell(self, ticket: int) -> None:
        """Wake those who wait for news, up to this ticket."""
        with self._turn:
            self._heard, self._is_away = ticket, False
            self._turn.notify_all()

    def _wait(self, due: float) -> int | None:
        """Block until it is time, somebody asks, or something waits. Return how many have asked, or None to end."""
        with self._turn:
            while (left := due - time.monotonic()) > 0 and self._asked == self._tried and not self._closed:
                if self._nudged and not self._failures and self._has_waiting():
                    self._active_at = time.monotonic()
                    due = min(due, time.monotonic() + _GATHER_SECONDS)
                    left = min(left, _GATHER_SECONDS)
                self._nudged = False
                self._turn.wait(left)
            self._tried = self._asked
            return None if self._closed else self._asked

    def _has_waiting(self) -> bool:
        try:
            with self.services().database.read() as connection:
                return changes.has_waiting(connection)
        except DBAPIError as error:
            log.error("could not look at the outbox: %s", cause(error))
            return False
