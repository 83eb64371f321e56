"""Tells whether Holdover is really recording and should be sent requests, and serves its metrics."""

from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from holdover.api.context import Api
from holdover.errors import NotFoundError
from holdover.events import now
from holdover.sessions import liveness

router = APIRouter()


class Health(BaseModel):
    """Whether the daemon is recording, and what is wrong if it is not."""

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
def health(api: Api, response: Response) -> Health:
    services, state, live = api.services(), api.public_health(), 0
    if state["status"] != "failing":
        with services.database.read() as connection:
            live = liveness.count_live(connection, now())
    about = {"timestamp": now() // 1000, "activeSessions": live, "agentsDir": api.public_path(services.home.path)}
    found = Health(**state, **about, db=state["status"] != "failing")  # type: ignore[arg-type]
    response.status_code = 503 if found.status == "failing" else 200
    return found


class Readiness(BaseModel):
    """Whether a load balancer should send requests here."""

    status: Literal["ready", "unready"]
    mcpReady: bool


@router.get("/ready", responses={503: {"model": Readiness}})
@router.get("/api/readiness", responses={503: {"model": Readiness}})
def readiness(api: Api, response: Response) -> Readiness:
    is_ready = api.is_ready()
    response.status_code = 200 if is_ready else 503
    return Readiness(status="ready" if is_ready else "unready", mcpReady=is_ready)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(api: Api) -> Response:
    """Any token will do, so that a scraper's need not be able to read memories."""
    if api.metrics is None:
        raise NotFoundError("only a team server keeps metrics: see `holdover serve --team`")
    return api.metrics.response()
