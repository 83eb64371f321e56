"""`MEMORY.md`."""

from typing import Any

from fastapi import APIRouter

from holdover.agents.callers import Caller
from holdover.api.access import From, Modifies, Recalls
from holdover.api.backend import Given
from holdover.artifacts import head, projection
from holdover.context.desk import Desk
from holdover.errors import ForbiddenError
from holdover.events import MINUTE
from holdover.memory.asking import Text
from holdover.sessions.markers import SessionMarkers

router = APIRouter(prefix="/api/hooks/synthesis")


class Complete(From):
    content: Text


@router.get("/config")
def config(_: Recalls) -> dict[str, Any]:
    return {
        "enabled": True,
        "provider": "holdover",
        "model": "projection",
        "timeout": head.LEASE // 1000,
        "maxTokens": 8000,
        "idleGapMinutes": head.KEPT // MINUTE,
    }


@router.post("")
def synthesis(backend: Given, caller: Recalls, asked: From) -> dict[str, Any]:
    desk, caller = backend.desk(), asked.caller(caller)
    if _is_bypassed(desk, caller):
        return {"harness": "daemon", "model": "projection", "prompt": "", "indexBlock": "", "bypassed": True}
    with desk.database.read() as connection:
        made = projection.render(connection, desk.library.reader(connection, caller), at := desk.library.clock())
    if caller.session and "modify" in caller.permissions and not caller.confined_to:
        desk.heads.lease(caller.agent, caller.session, at)
    answer = {"harness": "daemon", "model": "projection", "prompt": made.text}
    return answer | {"fileCount": made.sessions, "indexBlock": made.index}


@router.post("/complete")
def complete(backend: Given, caller: Modifies, said: Complete) -> dict[str, bool]:
    desk, caller = backend.desk(), said.caller(caller)
    if caller.confined_to:
        raise ForbiddenError("MEMORY.md covers every project, and the token is for one")
    if _is_bypassed(desk, caller):
        return {"success": True, "bypassed": True}
    desk.heads.complete(caller.agent, caller.session, said.content, desk.library.clock())
    return {"success": True}


def _is_bypassed(desk: Desk, caller: Caller) -> bool:
    with desk.database.read() as connection:
        return bool(caller.session) and SessionMarkers(connection, caller.session, caller.agent).is_bypassed
