"""The pages that list, show and write documents and their versions."""

from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from holdover.collab import documents
from holdover.collab.documents import Document
from holdover.errors import ConflictError, NotFoundError
from holdover.forgetting import collab_records
from holdover.memory.requests import Name, Text
from holdover.sessions import projects
from holdover.store import schema
from holdover.viewer import diffs
from holdover.viewer.page import ChangeResult, Modifies, Number, Opened

router = APIRouter(prefix="/documents")
_PAGE, _VERSIONS = 40, 30


class DocumentForm(BaseModel):
    name: Name
    content: Text
    project: Name = ""
    expected: Annotated[int, Field(ge=0)] | None = None
    """The version that was being edited. The form for a new document has none."""
    replaces: bool = False
    """Whether a new document may take the place of one that has its name."""


@router.get("")
def listing(page: Opened, skip: Number = 0) -> Response:
    found = documents.listing(page.connection, page.actor, skip + _PAGE + 1)
    return page.render("documents", found=found[skip : skip + _PAGE], paging=(skip, _PAGE, len(found) > skip + _PAGE))


@router.get("/{name}")
def document(page: Opened, name: Name) -> Response:
    connection, table = page.connection, schema.documents
    if (found := Document.named(connection, name, *page.actor.sees(table))) is None:
        raise NotFoundError(f"there is no document {name[:80]!r}")
    same = (
        table.c.project_id.is_not_distinct_from(found.project_id),
        table.c.name == found.name,
        *page.actor.sees(table),
    )
    latest_first = (table.c.version.desc(),)
    before = Document.where(connection, *same, table.c.version < found.version, order=latest_first, limit=1)
    project = projects.described(connection, found.project_id)
    return page.render(
        "document",
        document=found,
        versions=Document.where(connection, *same, order=latest_first, limit=_VERSIONS),
        diff=diffs.between(before[0].content, found.content) if before else None,
        may_write=page.actor.may("manage" if found.name in documents.PROTECTED else "write", found.project_id),
        may_forget=collab_records.may_forget(None if page.caller.person else page.caller.agent, found),
        project=project.uid if project else "",
    )


@router.post("")
def write(visitor: Modifies, form: DocumentForm) -> ChangeResult:
    with visitor.services.database.write() as connection:
        actor = visitor.writer(connection, form.project)
        name = form.name.strip()
        if in_force := documents.versions(connection, actor, name, limit=1):
            _check_may_replace(in_force[0], actor.project_id, form)
        written = documents.write(connection, actor, name, form.content, form.expected)
    return ChangeResult(
        notice=f"{written.name} is at version {written.version}.", location=visitor.links.of(written.alias)
    )


def _check_may_replace(old: Document, project_id: int | None, form: DocumentForm) -> None:
    """Raise ConflictError unless the writer knows of the version whose place theirs would take."""
    if form.expected is None and not form.replaces:
        where = "" if old.project_id == project_id else " for all projects"
        raise ConflictError(
            f"there is already a document named {old.name}{where}. Choose another name, or tick the box to replace it."
        )
    if form.expected not in (None, old.version):
        raise ConflictError(
            f"version {old.version} was saved while you were writing. Save again to put yours in its place."
        )
