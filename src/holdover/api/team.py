"""Serves the routes that members' machines call on a team server."""

from typing import Annotated

from fastapi import APIRouter, Depends

from holdover.api.access import Recalls
from holdover.api.context import Api
from holdover.team import wire
from holdover.team.server import Hub

# Only Holdover itself calls these, so they are no part of the public schema.
router = APIRouter(prefix=wire.ROUTES, include_in_schema=False)


async def _hub(caller: Recalls, api: Api) -> Hub:
    return Hub(api.services().memory_service, caller)


Server = Annotated[Hub, Depends(_hub)]


@router.post("/hello")
def hello(hub: Server, asked: wire.Hello) -> wire.Welcome:
    return hub.hello(asked)


@router.post("/push")
def push(hub: Server, api: Api, asked: wire.Push) -> wire.Receipt:
    receipt = hub.push(asked)
    count = sum(record.get("record") != "session" for record in asked.records)
    api.count_received("record", "taken", max(count - len(receipt.refused), 0))
    api.count_received("record", "refused", len(receipt.refused))
    api.services().wake()
    return receipt


@router.post("/pull")
def pull(hub: Server, asked: wire.Pull) -> wire.Parcel:
    return hub.pull(asked)


@router.post("/search")
def search(hub: Server, asked: wire.Question) -> wire.Answer:
    return hub.search(asked)
