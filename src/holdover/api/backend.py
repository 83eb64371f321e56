"""What the routes are handed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request

from holdover.store.database import Database
from holdover.workspace import Workspaces


@dataclass(frozen=True, slots=True)
class Backend:
    database: Database
    workspaces: Workspaces
    health: Callable[[], dict[str, Any]]


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Given = Annotated[Backend, Depends(_backend)]
