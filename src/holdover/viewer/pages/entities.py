"""Entities: the things that memories are about, and what is known of each."""

from fastapi import APIRouter, Response
from sqlalchemy import ColumnElement, func, select

from holdover.access.readers import Reader
from holdover.errors import NotFoundError
from holdover.memory.requests import Name
from holdover.memory.staleness import Judge, judged
from holdover.search import lookup
from holdover.store.schema import aliases, attributes, entities, memories
from holdover.viewer.page import Number, Opened

router = APIRouter(prefix="/entities")
_PAGE = 30


def _seen(reader: Reader) -> list[ColumnElement[bool]]:
    """Return SQL conditions for the attributes that the reader sees. Project 0 stands for every project."""
    return [] if reader.project_id is None else [attributes.c.project_id.in_((0, reader.project_id))]


@router.get("")
def listing(page: Opened, q: Name = "", skip: Number = 0) -> Response:
    """List the entities, the most recently discovered first."""
    of_it = attributes.c.entity_id == entities.c.id, *_seen(page.within)
    latest = select(attributes.c.value).where(*of_it).order_by(attributes.c.id.desc()).limit(1).scalar_subquery()
    count = select(func.count()).where(*of_it).scalar_subquery()
    query = select(entities.c.uid, entities.c.name, latest.label("latest"), count.label("attribute_count"))
    query = query.where(entities.c.agent == page.reader.agent, select(attributes.c.id).where(*of_it).exists())
    if q.strip():
        query = query.where(entities.c.name.icontains(q.strip(), autoescape=True))
    found = page.connection.execute(query.order_by(entities.c.id.desc()).offset(skip).limit(_PAGE + 1)).all()
    return page.render("entities", found=found[:_PAGE], q=q, paging=(skip, _PAGE, len(found) > _PAGE))


@router.get("/{uid}")
def entity(page: Opened, uid: Name, skip: Number = 0) -> Response:
    connection, reader = page.connection, page.reader
    found = connection.execute(select(entities).where(entities.c.uid == uid, entities.c.agent == reader.agent)).first()
    query = select(attributes).where(attributes.c.entity_id == (found.id if found else 0), *_seen(reader))
    known = connection.execute(query.order_by(attributes.c.id.desc()).offset(skip).limit(_PAGE + 1)).all()
    if found is None or not known:
        raise NotFoundError("nothing is known of such an entity")
    told = select(aliases.c.phrase).join(memories, memories.c.id == aliases.c.memory_id).distinct()
    sources = lookup.load(connection, [f"m{attribute.memory_id}" for attribute in known])
    return page.render(
        "entity",
        entity=found,
        attributes=known[:_PAGE],
        by_agent={each.id for each in sources if each.memory and each.memory.by_agent},
        stale={each.id: each.stale for each in judged(sources, Judge(page.memory_service.journal.workspaces))},
        aliases=connection.scalars(
            told.where(aliases.c.entity_id == found.id, reader.memories_seen()).limit(_PAGE)
        ).all(),
        paging=(skip, _PAGE, len(known) > _PAGE),
    )
