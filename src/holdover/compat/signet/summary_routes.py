"""The temporal DAG."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field
from pydantic.alias_generators import to_camel

from holdover.api.access import From, Recalls
from holdover.api.context import Api
from holdover.compat.signet.artifacts.tree import Node, Tree
from holdover.errors import NotFoundError
from holdover.events import to_iso
from holdover.memory import format
from holdover.memory.requests import Filled, Name
from holdover.sessions import dialogue

router = APIRouter(prefix="/api/sessions/summaries")
_LINKED = 50


class Expand(From):
    id: Filled
    include_transcript: bool = True
    transcript_char_limit: Annotated[int, Field(ge=0)] = 2000


@router.get("")
def summaries(
    api: Api,
    caller: Recalls,
    project: Name = "",
    depth: Annotated[int | None, Query(ge=0, le=2)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> dict[str, Any]:
    """Sessions with their compactions and checkpoints, then days, then months. Turns are reached by expanding."""
    memory_service = api.services().memory_service
    with memory_service.database.read() as connection:
        tree = Tree(connection, memory_service.reader(connection, caller, project))
        nodes = [
            node
            for session in (tree.sessions[:limit] if not depth else ())
            for node in (tree.of_session(session), *tree.leaves(session))
            if node.source_type != "chunk"
        ][:limit]
        nodes += [
            node for kind in ("arc", "epoch") for node in tree.periods(kind)[:limit] if depth in (None, node.depth)
        ]
        return {"summaries": [_row(tree, node) for node in nodes]}


@router.post("/expand")
def expand(api: Api, caller: Recalls, asked: Expand) -> dict[str, Any]:
    memory_service = api.services().memory_service
    with memory_service.database.read() as connection:
        tree = Tree(connection, memory_service.reader(connection, asked.caller(caller)))
        if (node := tree.find(asked.id)) is None:
            raise NotFoundError("id: there is no such node")
        session = node.sessions[0]
        kept = [] if node.depth else [memory for memory in tree.records_of(session) if memory.kind != "summary"]
        answer: dict[str, Any] = {
            "node": _camel(_row(tree, node)),
            "parents": [_camel(_row(tree, each)) for each in tree.parents(node)],
            "children": [_camel(_row(tree, each)) for each in tree.children(node)],
            "linkedMemories": [format.as_memory(memory) for memory in kept if not memory.superseded_by][-_LINKED:],
        }
        if asked.include_transcript and not node.depth:
            excerpt = dialogue.transcript(connection, session)[: asked.transcript_char_limit]
            answer["transcript"] = {"sessionKey": session.key, "excerpt": excerpt}
        return answer


def _row(tree: Tree, node: Node) -> dict[str, Any]:
    session, (earliest, latest) = node.sessions[0], node.span
    source = "summary-worker" if node.source_type == "summary" else node.source_type
    same = {name: getattr(node, name) for name in ("id", "kind", "depth", "source_type", "source_ref", "score")}
    return same | {
        "content": tree.content(node),
        "agent_id": session.agent,
        "project": session.folder or tree.project_names.get(session.project_id),
        "session_key": None if node.depth else session.key,
        "earliest_at": to_iso(earliest),
        "latest_at": to_iso(latest),
        "meta_json": json.dumps({"source": source}, separators=(",", ":")),
    }


def _camel(row: dict[str, Any]) -> dict[str, Any]:
    return {to_camel(name): value for name, value in row.items()}
