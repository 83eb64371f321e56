"""What the routes and the tools are handed."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy import Connection

from holdover.artifacts.filing import Filer
from holdover.artifacts.folder import Folder
from holdover.artifacts.head import Heads
from holdover.context.handover import Handovers
from holdover.context.teamwork import Alone, Team
from holdover.distill.distiller import Distiller
from holdover.memory.library import Library
from holdover.store import jobs
from holdover.store.database import Database

_PATIENCE_SECONDS = 15


@dataclass(frozen=True, slots=True)
class Desk:
    library: Library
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
        return self.library.database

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
