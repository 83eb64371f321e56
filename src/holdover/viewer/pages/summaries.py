"""`MEMORY.md`, and the way down from it: month, day, session, turn, event."""

from fastapi import APIRouter, Response

from holdover.compat.signet.artifacts import projection
from holdover.compat.signet.artifacts.folder import ArtifactFolder
from holdover.compat.signet.artifacts.tree import SummaryTree
from holdover.errors import NotFoundError
from holdover.memory.requests import Name
from holdover.viewer.page import Number, Opened

router = APIRouter(prefix="/summaries")
_PAGE, _MOST_CHARS = 40, 100_000


@router.get("")
def head(page: Opened) -> Response:
    """Show `MEMORY.md`. The agent's file covers all its projects, so for one project the text is rendered anew."""
    storage, path, reader = (
        ArtifactFolder.of(page.services).storage,
        ArtifactFolder.of(page.services).head(page.reader.agent),
        page.within,
    )
    is_file = reader.project_id is None and storage.has(path)
    text = storage.read(path) if is_file else projection.render(page.connection, reader, page.at).text
    tree = SummaryTree(page.connection, reader)
    months = tree.periods("epoch")[:_PAGE]
    return page.render(
        "summaries", text=text[:_MOST_CHARS], is_cut=len(text) > _MOST_CHARS, is_file=is_file, months=months
    )


@router.get("/{uid}")
def node(page: Opened, uid: Name, skip: Number = 0) -> Response:
    """Show one summary, with the summaries above and below it."""
    tree = SummaryTree(page.connection, page.reader)
    if (found := tree.find(uid)) is None:
        raise NotFoundError("there is no such summary")
    above = [found]
    while parents := tree.parents(above[0]):
        above.insert(0, parents[0])
    children, is_session = tree.children(found), not (found.depth or found.memory)
    return page.render(
        "summary",
        node=found,
        above=above[:-1],
        content="" if is_session else tree.content(found),
        summary=tree.summary(found.sessions[0]) if is_session else None,
        children=children[skip : skip + _PAGE],
        paging=(skip, _PAGE, len(children) > skip + _PAGE),
    )
