"""Forgetting one record or session, after a look at what goes with it."""

from fastapi import APIRouter, Response
from sqlalchemy import Connection

from holdover.errors import NotFoundError
from holdover.forgetting import choosing, consequences, erasing, preview
from holdover.forgetting.choosing import Choice, Doomed
from holdover.memory.requests import Name
from holdover.viewer.links import SHORT_ID
from holdover.viewer.page import ChangeResult, Forgets, Opened, Visitor

router = APIRouter(prefix="/forget")
_SHOWN = 5
_LISTS = {"s": "/sessions", "e": "/sessions", "t": "/tasks", "msg": "/messages", "d": "/documents"}


def _doomed(visitor: Visitor, connection: Connection, name: str) -> Doomed:
    """Return all that forgetting this short id would erase, after checking that the visitor may do it."""
    caller = visitor.caller.needs("forget")
    if not SHORT_ID.fullmatch(name):
        raise NotFoundError(f"{name[:80]!r} is not a short id, such as m12")
    confined_to = visitor.memory_service.reader(connection, caller).project_id
    # A person may forget what any agent posted, but a memory or a session is named as its agent's.
    is_collab_record = name.rstrip("0123456789") in ("t", "msg", "d")
    choice = Choice([name], agent=None if caller.person and is_collab_record else caller.agent, confined_to=confined_to)
    doomed = choosing.choose(connection, choice, visitor.memory_service.clock())
    consequences.check_may_forget(connection, doomed, caller, f"holdover forget {name}")
    return doomed


@router.get("/{name}")
def ask(page: Opened, name: Name) -> Response:
    """Show what would be forgotten, and ask for confirmation."""
    doomed = _doomed(page, page.connection, name)
    sample = doomed.sample(page.connection, _SHOWN)
    return page.render(
        "forget",
        name=name,
        session=page.session(page.connection, name) if name.rstrip("0123456789") == "s" else None,
        tally=preview.tally(page.connection, doomed),
        shown=[*((i.alias, i.text) for i in sample), *((p.alias, p.text) for p in doomed.postings[:_SHOWN])],
        has_more=len(doomed.memories) + doomed.count_events(page.connection) > len(sample),
        doomed=doomed,
        returning=consequences.brought_back(page.connection, doomed),
    )


@router.post("/{name}")
def forget(visitor: Forgets, name: Name) -> ChangeResult:
    services = visitor.services
    services.memory_service.searcher.catch_up()
    with services.database.write() as connection:
        doomed, at = _doomed(visitor, connection, name), services.clock()
        count, returning = preview.tally(connection, doomed), consequences.brought_back(connection, doomed)
        erasing.forget(connection, doomed, at, shred_at=at, by=visitor.caller)
    is_gone = services.wait_for(erasing.SHRED)
    return ChangeResult(
        notice=f"Forgot {count}.{preview.current_again(returning)}"
        + ("" if is_gone else " Its bytes are still being removed from the disk."),
        location=visitor.links.to(_LISTS.get(name.rstrip("0123456789"), "/memory"), project=""),
    )
