"""Whether Holdover is really recording, whether it should be sent requests, and its metrics."""

from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from holdover.api.backend import Given
from holdover.errors import NotFoundError
from holdover.events import now
from holdover.sessions import liveness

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
    services, state, live = backend.services(), backend.public_health(), 0
    if state["status"] != "failing":
        with services.database.read() as connection:
            live = liveness.count_live(connection, now())
    about = {"timestamp": now() // 1000, "activeSessions": live, "agentsDir": backend.public_path(services.folder.home)}
    found = Health(**state, **about, db=state["status"] != "failing")  # type: ignore[arg-type]
    response.status_code = 503 if found.status == "failing" else 200
    return found


class Readiness(BaseModel):
    status: Literal["ready", "unready"]
    mcpReady: bool


@router.get("/ready", responses={503: {"model": Readiness}})
@router.get("/api/readiness", responses={503: {"model": Readiness}})
def readiness(backend: Given, response: Response) -> Readiness:
    is_ready = backend.is_ready()
    response.status_code = 200 if is_ready else 503
    return Readiness(status="ready" if is_ready else "unready", mcpReady=is_ready)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(backend: Given) -> Response:
    """Any token will do, so that a scraper's need not be able to read memories."""
    if backend.metrics is None:
        raise NotFoundError("only a team server keeps metrics: see `holdover serve --team`")
    return backend.metrics.response()
