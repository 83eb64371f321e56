"""What the routes and the tools are handed."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy import Connection

from holdover.compat.signet.artifacts.folder import Folder
from holdover.compat.signet.artifacts.memory_file import Heads
from holdover.compat.signet.artifacts.session_files import Filer
from holdover.handover.builder import Handovers
from holdover.learning.distiller import Distiller
from holdover.memory.service import MemoryService
from holdover.search.team_search import Alone, Team
from holdover.store import jobs
from holdover.store.database import Database

_PATIENCE_SECONDS = 15


@dataclass(frozen=True, slots=True)
class Services:
    memory_service: MemoryService
    handovers: Callable[[Connection], Handovers]
    wake: Callable[[], None]
    """Tells the job runner that there may be work."""
    folder: Folder
    merging: threading.Lock
    """Held while a transcript is compared with its session and recorded, so that a retry adds nothing."""
    distiller: Distiller
    team: Team = field(default_factory=Alone)

    @property
    def filer(self) -> Filer:
        return Filer(self.database, self.folder)

    @property
    def heads(self) -> Heads:
        return Heads(self.database, self.folder)

    @property
    def database(self) -> Database:
        return self.memory_service.database

    def wait_for(self, kind: str) -> bool:
        """Whether the jobs of this kind got done in the time that a caller may be kept waiting."""
        self.wake()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with self.database.read() as connection:
                if not jobs.is_waiting(connection, kind, ""):
                    return True
            time.sleep(0.05)
        return False
