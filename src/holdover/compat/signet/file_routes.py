"""An agent's files, for a caller that cannot read the home, or a server that keeps them in its database."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse

from holdover.api.access import Recalls
from holdover.api.context import Api
from holdover.compat.signet.artifacts.session_files import SessionFiles
from holdover.errors import ForbiddenError, NotFoundError
from holdover.memory.requests import Name

router = APIRouter()


@router.get("/api/artifacts", response_class=PlainTextResponse)
def artifact(
    api: Api, caller: Recalls, path: Annotated[Name, Query()] = "", session_key: Annotated[Name, Query()] = ""
) -> str:
    """`MEMORY.md`; with a `session_key`, that session's manifest; with a `path` from a manifest, that file."""
    if caller.confined_to:
        raise ForbiddenError("these files cover every project, and the token is for one")
    if (text := SessionFiles.of(api.services()).read(caller.agent, path, session_key.removeprefix("session:"))) is None:
        raise NotFoundError("this agent has no such file")
    return text
