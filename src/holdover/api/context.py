"""Defines what the daemon hands to the HTTP routes."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Depends, Request
from sqlalchemy.exc import OperationalError
from starlette.types import ASGIApp

from holdover.access.sign_ins import SignIns
from holdover.api.bodies import Limits
from holdover.api.editor import EditorContext
from holdover.api.exposure import Exposure
from holdover.app.wiring import Services
from holdover.harnesses.staged import Staging
from holdover.store.database import Database, cause
from holdover.workspace import Workspaces

if TYPE_CHECKING:
    from holdover.api.metrics import Metrics

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class RequestRules(Limits):
    """The settings that bear on requests."""

    require_token: bool
    trust_local_users: bool
    token_rate: int
    local_rate: int
    staging: Staging | None
    """None on a team server."""
    skipped_tools: frozenset[str]


@dataclass(frozen=True, slots=True)
class ApiContext:
    """The routes' way to the services, the settings and the running daemon."""

    services: Callable[[], Services]
    """With the settings as they are now."""
    health: Callable[[], dict[str, Any]]
    rules: Callable[[], RequestRules]
    pending: Callable[[], int]
    mcp: ASGIApp
    editing: EditorContext
    is_ready: Callable[[], bool]
    sign_ins: SignIns
    exposure: Exposure | None = None
    """Only a team server has this, and the next."""
    metrics: "Metrics | None" = None

    @property
    def is_team_server(self) -> bool:
        return self.exposure is not None

    def public_health(self) -> dict[str, Any]:
        """Return the health for routes that need no token. A problem's text may name a path or a database's host."""
        return self.health() | ({"problems": [], "pid": 0, "url": ""} if self.is_team_server else {})

    def public_path(self, path: object) -> str:
        """Return a path to show, or nothing on a team server."""
        return "" if self.is_team_server else str(path)

    def told_of(self, error: OperationalError) -> str:
        """Log a database's failure, and return what to tell the caller.

        The cause may name the database's host and user, so a team server keeps it for its log.
        """
        log.error("a request failed in the database: %s", cause(error))
        return f"the database failed: {'see the log of the server' if self.is_team_server else cause(error)}"

    def count_received(self, kind: str, outcome: str, count: int = 1) -> None:
        if self.metrics:
            self.metrics.count_received(kind, outcome, count)

    @property
    def database(self) -> Database:
        return self.services().database

    @property
    def workspaces(self) -> Workspaces:
        return self.services().journal.workspaces


async def _api(request: Request) -> ApiContext:
    api: ApiContext = request.app.state.api
    return api


Api = Annotated[ApiContext, Depends(_api)]
