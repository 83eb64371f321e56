"""Lessons: a project's rules, pitfalls and candidates, which a person can keep or drop."""

from fastapi import APIRouter, Response

from holdover.learning.lessons import listing, settling
from holdover.memory.requests import Name
from holdover.viewer.page import ChangeResult, Forgets, Modifies, Opened, Visitor

router = APIRouter(prefix="/lessons")


@router.get("")
def lessons(page: Opened) -> Response:
    """List the chosen project's lessons. With no project chosen, list the rules that hold in all."""
    project_id = page.within.project_id
    is_seen = page.reader.sees(page.reader.agent, project_id)
    found = listing.of_project(page.connection, project_id, page.reader.agent) if is_seen else []
    return page.render("lessons", found=found)


@router.post("/{name}/keep")
def keep(visitor: Modifies, name: Name) -> ChangeResult:
    alias = settling.keep(visitor.memory_service, visitor.caller, _project_id(visitor), name)
    visitor.services.wake()
    return ChangeResult(notice=f"Kept as {alias}.")


@router.post("/{name}/drop")
def drop(visitor: Forgets, name: Name) -> ChangeResult:
    settling.drop(visitor.memory_service, visitor.caller, _project_id(visitor), name)
    visitor.services.wake()
    return ChangeResult(notice=f"Dropped {name}.")


def _project_id(visitor: Visitor) -> int | None:
    with visitor.services.database.read() as connection:
        chosen = visitor.home_of(connection, visitor.links.project)
        return visitor.memory_service.project_named(connection, chosen) if chosen else None
