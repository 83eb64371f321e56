"""Serves the agent session protocol: one route for each of its tools, with the same fields."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from holdover.access.callers import Caller
from holdover.api.access import RequiresPermission
from holdover.api.context import Api
from holdover.compat.agent_protocol.budget import serialised
from holdover.compat.agent_protocol.operations import OPERATIONS, Operation
from holdover.compat.agent_protocol.requests import Where

router = APIRouter(prefix="/api/protocol")


def _add(name: str, operation: Operation) -> None:
    def route(api: Api, caller: Caller, asked: Where) -> Response:
        reply = operation(services := api.services(), caller, asked)
        services.wake()
        # Serialised as the budget of `session_start` was measured.
        return Response(serialised(reply), media_type="application/json")

    # FastAPI learns from these what to check.
    checked = {
        "caller": Annotated[Caller, Depends(RequiresPermission(operation.permission))],
        "asked": operation.request,
    }
    route.__annotations__.update(checked)
    router.add_api_route(f"/{name}", route, methods=["POST"], name=name)


for _each in OPERATIONS.items():
    _add(*_each)
