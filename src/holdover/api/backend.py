"""What the routes are handed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.types import ASGIApp

from holdover.api.bodies import Limits
from holdover.api.editor import Editing
from holdover.context.desk import Desk
from holdover.harnesses.staged import Staging
from holdover.store.database import Database
from holdover.workspace import Workspaces


@dataclass(frozen=True, slots=True)
class Rules(Limits):
    """The settings that bear on requests."""

    require_token: bool
    token_rate: int
    local_rate: int
    staging: Staging
    skipped_tools: frozenset[str]


@dataclass(frozen=True, slots=True)
class Backend:
    desk: Callable[[], Desk]
    """With the settings as they are now."""
    health: Callable[[], dict[str, Any]]
    rules: Callable[[], Rules]
    pending: Callable[[], int]
    mcp: ASGIApp
    editing: Editing

    @property
    def database(self) -> Database:
        return self.desk().database

    @property
    def workspaces(self) -> Workspaces:
        return self.desk().library.journal.workspaces


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Given = Annotated[Backend, Depends(_backend)]
