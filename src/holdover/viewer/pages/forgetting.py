"""Forgetting one record or session, after a look at what goes with it."""

from fastapi import APIRouter, Response
from sqlalchemy import Connection

from holdover.errors import NotFoundError
from holdover.forgetting import consequences, erasure, preview, selection
from holdover.forgetting.selection import Choice, Selection
from holdover.memory.requests import Name
from holdover.viewer.links import SHORT_ID
from holdover.viewer.page import ChangeResult, Forgets, Opened, Visitor

router = APIRouter(prefix="/forget")
_SHOWN = 5
_LISTS = {"s": "/sessions", "e": "/sessions", "t": "/tasks", "msg": "/messages", "d": "/documents"}


def _selected(visitor: Visitor, connection: Connection, name: str) -> Selection:
    """Return all that forgetting this short id would erase, after checking that the visitor may do it."""
    caller = visitor.caller.needs("forget")
    if not SHORT_ID.fullmatch(name):
        raise NotFoundError(f"{name[:80]!r} is not a short id, such as m12")
    confined_to = visitor.memory_service.reader(connection, caller).project_id
    # A person may forget what any agent posted, but a memory or a session is named as its agent's.
    is_collab_record = name.rstrip("0123456789") in ("t", "msg", "d")
    choice = Choice([name], agent=None if caller.person and is_collab_record else caller.agent, confined_to=confined_to)
    selected = selection.choose(connection, choice, visitor.memory_service.clock())
    consequences.check_may_forget(connection, selected, caller, f"holdover forget {name}")
    return selected


@router.get("/{name}")
def ask(page: Opened, name: Name) -> Response:
    """Show what would be forgotten, and ask for confirmation."""
    selected = _selected(page, page.connection, name)
    sample = selected.sample(page.connection, _SHOWN)
    return page.render(
        "forget",
        name=name,
        session=page.session(page.connection, name) if name.rstrip("0123456789") == "s" else None,
        tally=preview.tally(page.connection, selected),
        shown=[*((i.alias, i.text) for i in sample), *((p.alias, p.text) for p in selected.collab_records[:_SHOWN])],
        has_more=len(selected.memories) + selected.count_events(page.connection) > len(sample),
        selected=selected,
        returning=consequences.brought_back(page.connection, selected),
    )


@router.post("/{name}")
def forget(visitor: Forgets, name: Name) -> ChangeResult:
    services = visitor.services
    services.memory_service.searcher.catch_up()
    with services.database.write() as connection:
        selected, at = _selected(visitor, connection, name), services.clock()
        count, returning = preview.tally(connection, selected), consequences.brought_back(connection, selected)
        erasure.forget(connection, selected, at, shred_at=at, by=visitor.caller)
    is_gone = services.wait_for(erasure.SHRED)
    return ChangeResult(
        notice=f"Forgot {count}.{preview.current_again(returning)}"
        + ("" if is_gone else " Its bytes are still being removed from the disk."),
        location=visitor.links.to(_LISTS.get(name.rstrip("0123456789"), "/memory"), project=""),
    )
