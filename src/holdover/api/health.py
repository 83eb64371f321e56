"""Whether Holdover is really recording."""

from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel

from holdover.api.backend import Given
from holdover.events import now
from holdover.sessions import claims

router = APIRouter()


class Health(BaseModel):
    status: Literal["ok", "degraded", "failing"]
    problems: list[str]
    version: str
    pid: int
    port: int
    uptime: float
    # What claude-mem's and Signet's clients look for.
    timestamp: int
    activeSessions: int
    agentsDir: str
    db: bool
    updateAvailable: bool = False
    pendingRestart: bool = False


@router.get("/health", responses={503: {"model": Health}})
def health(backend: Given, response: Response) -> Health:
    desk, state, live = backend.desk(), backend.health(), 0
    if state["status"] != "failing":
        with desk.database.read() as connection:
            live = claims.count_live(connection, now())
    about = {"timestamp": now() // 1000, "activeSessions": live, "agentsDir": str(desk.folder.home)}
    found = Health(**state, **about, db=state["status"] != "failing")  # type: ignore[arg-type]
    response.status_code = 503 if found.status == "failing" else 200
    return found
