"""Writes an agent's `MEMORY.md`: the projection, or a text that a caller has synthesised."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from sqlalchemy import Connection, delete, select

from holdover.access.readers import Reader
from holdover.app.wiring import Services
from holdover.compat.signet.artifacts import projection
from holdover.compat.signet.artifacts.folder import KEY, ArtifactFolder, stamp, token
from holdover.errors import ConflictError, HoldoverError
from holdover.events import MINUTE
from holdover.forgetting.erasure import FORGOT
from holdover.privacy.scrub import Scrubber
from holdover.sessions.markers import EVERYWHERE, ForgottenMemories
from holdover.store.database import Database, fact, set_fact
from holdover.store.schema import facts

LEASE = 2 * MINUTE
KEPT = 15 * MINUTE
"""How long a caller's text stands before the projection may replace it."""
_BACKUPS = 10
_FACT = "head:"


@dataclass(frozen=True, slots=True)
class _State:
    """What is known of one agent's `MEMORY.md`."""

    projected: str = ""
    """A hash of the file, if it was last written as a projection. That needs no backup."""
    kept_until: int = 0
    holder: str = ""
    leased_until: int = 0


@dataclass(frozen=True, slots=True)
class MemoryFile:
    """Writes each agent's `MEMORY.md`, and keeps its backups."""

    database: Database
    folder: ArtifactFolder

    @classmethod
    def of(cls, services: Services) -> "MemoryFile":
        return cls(services.database, ArtifactFolder.of(services))

    def lease(self, agent: str, writer: str, at: int) -> None:
        """Reserve the file for a writer that is about to synthesise. One that comes second gets no lease."""
        with self.database.write(key=KEY) as connection:
            if (state := _state(connection, agent)).leased_until <= at or state.holder == token(writer):
                _save(connection, agent, replace(state, holder=token(writer), leased_until=at + LEASE))

    def complete(self, agent: str, writer: str, content: str, at: int) -> None:
        """Write a caller's text, unless another writer holds the lease."""
        if not (text := Scrubber().text(content)).strip():
            raise HoldoverError("content: it is empty")
        with self.folder.locked(), self.database.write(key=KEY) as connection:
            state = _state(connection, agent)
            if writer and state.leased_until > at and state.holder != token(writer):
                raise ConflictError("another writer holds the lease on this agent's MEMORY.md")
            self._back_up(agent, at)
            self.folder.storage.write(self.folder.head(agent), text)
            _save(connection, agent, _State(kept_until=at + KEPT))

    def project(self, agent: str, at: int) -> None:
        """Write the file from the store, unless a caller's text or lease still stands."""
        with self.folder.locked():
            with self.database.read() as connection:
                state = _state(connection, agent)
            if max(state.kept_until, state.leased_until) <= at:
                storage, path = self.folder.storage, self.folder.head(agent)
                if storage.has(path) and token(storage.read(path)) != state.projected:
                    self._back_up(agent, at)
                self._project(agent, at)

    def sweep(self, at: int) -> None:
        """Remove the files that may hold what was forgotten.

        Nothing says what a caller's text or a backup was made from, so all of the agent's go.
        """
        storage = self.folder.storage
        with self.database.write(key=KEY) as connection:
            known, touched = (_agents_in(connection, prefix) for prefix in (_FACT, FORGOT))
            heads = (*storage.paths("MEMORY.md*"), *storage.paths("agents/*/MEMORY.md*"))
            owners = dict.fromkeys((*heads, *storage.paths("memory/MEMORY.backup-*")), EVERYWHERE)
            for agent in known | touched:
                owners |= dict.fromkeys((self.folder.head(agent), *self._backups(agent)), agent)
            for path, agent in owners.items():
                text = storage.read(path)
                if (
                    agent in touched
                    or path.suffix == ".partial"
                    or ForgottenMemories(connection, agent).covers("", text, 0)
                ):
                    storage.remove(path)
            connection.execute(delete(facts).where(facts.c.name.startswith(FORGOT)))
        for agent in known:
            if not storage.has(self.folder.head(agent)):
                self._project(agent, at)

    def _backups(self, agent: str) -> list[Path]:
        return self.folder.storage.paths(f"memory/MEMORY.backup-{token(agent)}-*")

    def _project(self, agent: str, at: int) -> None:
        with self.database.read() as connection:
            text = projection.render(connection, Reader(agent), at).text
        self.folder.storage.write(self.folder.head(agent), text)
        with self.database.write(key=KEY) as connection:
            _save(connection, agent, replace(_state(connection, agent), projected=token(text), kept_until=0))

    def _back_up(self, agent: str, at: int) -> None:
        storage = self.folder.storage
        if storage.has(path := self.folder.head(agent)):
            storage.copy(path, self.folder.memory / f"MEMORY.backup-{token(agent)}-{stamp(at)}.md")
            for old in self._backups(agent)[:-_BACKUPS]:
                storage.remove(old)


def _agents_in(connection: Connection, prefix: str) -> set[str]:
    return {
        name.removeprefix(prefix)
        for name in connection.scalars(select(facts.c.name).where(facts.c.name.startswith(prefix)))
    }


def _state(connection: Connection, agent: str) -> _State:
    return _State(**json.loads(fact(connection, _FACT + agent) or "{}"))


def _save(connection: Connection, agent: str, state: _State) -> None:
    set_fact(connection, _FACT + agent, json.dumps(asdict(state)))
