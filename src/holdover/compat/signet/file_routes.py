"""Routes that read an agent's files, for a caller that cannot reach the home, and that rewrite its `MEMORY.md`."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse

from holdover.access.callers import Caller
from holdover.api.access import CallerFields, Modifies, Recalls
from holdover.api.context import Api
from holdover.app.wiring import Services
from holdover.compat.signet.artifacts import memory_file, projection
from holdover.compat.signet.artifacts.memory_file import MemoryFile
from holdover.compat.signet.artifacts.session_files import SessionFiles
from holdover.errors import ForbiddenError, NotFoundError
from holdover.events import MINUTE
from holdover.memory.requests import Name, Text
from holdover.sessions.markers import SessionMarkers

router = APIRouter()


@router.get("/api/artifacts", response_class=PlainTextResponse)
def artifact(
    api: Api, caller: Recalls, path: Annotated[Name, Query()] = "", session_key: Annotated[Name, Query()] = ""
) -> str:
    """Return `MEMORY.md`; with a `session_key`, that session's manifest; with a `path` from a manifest, that file."""
    if caller.confined_to:
        raise ForbiddenError("these files cover every project, and the token is for one")
    if (text := SessionFiles.of(api.services()).read(caller.agent, path, session_key.removeprefix("session:"))) is None:
        raise NotFoundError("this agent has no such file")
    return text


class Complete(CallerFields):
    """A `MEMORY.md` that the caller has synthesised."""

    content: Text


@router.get("/api/hooks/synthesis/config")
def config(_: Recalls) -> dict[str, Any]:
    return {
        "enabled": True,
        "provider": "holdover",
        "model": "projection",
        "timeout": memory_file.LEASE // 1000,
        "maxTokens": 8000,
        "idleGapMinutes": memory_file.KEPT // MINUTE,
    }


@router.post("/api/hooks/synthesis")
def synthesis(api: Api, caller: Recalls, asked: CallerFields) -> dict[str, Any]:
    services, caller = api.services(), asked.caller(caller)
    if _is_bypassed(services, caller):
        return {"harness": "daemon", "model": "projection", "prompt": "", "indexBlock": "", "bypassed": True}
    with services.database.read() as connection:
        made = projection.render(connection, services.memory_service.reader(connection, caller), at := services.clock())
    if caller.session and "modify" in caller.permissions and not caller.confined_to:
        MemoryFile.of(services).lease(caller.agent, caller.session, at)
    answer = {"harness": "daemon", "model": "projection", "prompt": made.text}
    return answer | {"fileCount": made.sessions, "indexBlock": made.index}


@router.post("/api/hooks/synthesis/complete")
def complete(api: Api, caller: Modifies, said: Complete) -> dict[str, bool]:
    services, caller = api.services(), said.caller(caller)
    if caller.confined_to:
        raise ForbiddenError("MEMORY.md covers every project, and the token is for one")
    if _is_bypassed(services, caller):
        return {"success": True, "bypassed": True}
    MemoryFile.of(services).complete(caller.agent, caller.session, said.content, services.clock())
    return {"success": True}


def _is_bypassed(services: Services, caller: Caller) -> bool:
    with services.database.read() as connection:
        return bool(caller.session) and SessionMarkers(connection, caller.session, caller.agent).is_bypassed
