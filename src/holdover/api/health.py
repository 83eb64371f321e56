"""Whether Holdover is really recording."""

from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel

from holdover.api.backend import Given

router = APIRouter()


class Health(BaseModel):
    status: Literal["ok", "degraded", "failing"]
    problems: list[str]
    version: str
    pid: int
    port: int
    uptime: float


@router.get("/health", responses={503: {"model": Health}})
def health(backend: Given, response: Response) -> Health:
    found = Health(**backend.health())
    response.status_code = 503 if found.status == "failing" else 200
    return found
