"""Serves checkpoints, read-only, in the continuity protocol's shape."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel

from holdover.api.access import Recalls
from holdover.api.context import Api
from holdover.events import to_iso
from holdover.privacy.scrub import valid_text
from holdover.sessions import projects
from holdover.state import checkpoints
from holdover.store.schema import sessions

router = APIRouter(prefix="/api/checkpoints")

_MAX_LIMIT = 100


class Checkpoint(BaseModel):
    """One saved state of a session."""

    id: str
    session_key: str
    harness: str
    project: str
    project_normalized: str
    trigger: str
    digest: str
    prompt_count: int
    memory_queries: str | None
    recent_remembers: str | None
    created_at: str


class Checkpoints(BaseModel):
    """A list of checkpoints, the latest first."""

    checkpoints: list[Checkpoint]
    count: int


@router.get("")
def of_project(
    api: Api,
    caller: Recalls,
    project: Annotated[str, Query(min_length=1)],
    limit: Annotated[int, Query(ge=1)] = 10,
) -> Checkpoints:
    place = api.workspaces.locate(valid_text(project))
    with api.database.read() as connection:
        own = api.services().memory_service.reader(connection, caller).own(sessions)
        ours = sessions.c.project_id == projects.find(connection, place)
        found = checkpoints.listing(connection, *own, ours, workspace=place.workspace, limit=min(limit, _MAX_LIMIT))
        return _shaped(found)


@router.get("/{key:path}")
def of_session(api: Api, caller: Recalls, key: str) -> Checkpoints:
    with api.database.read() as connection:
        if (session := api.services().memory_service.session_named(connection, caller, key)) is None:
            raise HTTPException(404, "there is no session with that key")
        return _shaped(checkpoints.listing(connection, session=session))


def _shaped(found: list[checkpoints.Checkpoint]) -> Checkpoints:
    rows = [Checkpoint.model_validate(asdict(each) | {"created_at": to_iso(each.created_at)}) for each in found]
    return Checkpoints(checkpoints=rows, count=len(rows))
