"""Offers what agents share in a vault: its tasks, its documents, and who else works there."""

from collections.abc import Sequence

from sqlalchemy import or_, select

from holdover.collab import documents
from holdover.collab.documents import PROTECTED, Document
from holdover.collab.tasks import Task
from holdover.events import DEFAULT_AGENT
from holdover.handover.items import Form, Item, Notice, Rank, Section, remark, titled
from holdover.handover.overview import Overview
from holdover.handover.request import Request
from holdover.store import schema
from holdover.store.prepared import Prepared
from holdover.text.quoting import age, clip, escape
from holdover.text.words import counted

_INTRODUCTION = "From the project's task list, as background. `holdover task show|claim|done ID` works on one."
_TASK_WORTH, _DOCUMENT_WORTH = 2, 1
# One read spares a session start all the others, for those who use none of this.
_IN_USE = Prepared(
    select(
        or_(
            select(schema.tasks.c.id).exists(),
            select(schema.documents.c.id).exists(),
            select(schema.agents.c.name).where(schema.agents.c.name != DEFAULT_AGENT).exists(),
        )
    )
)


def offer(request: Request) -> Section:
    """Offer them in half of the room that is left, and in whatever memory does not use."""
    if not _IN_USE.scalar(request.connection):
        return Section()
    overview = request.overview
    names = documents.names(request.connection, overview.actor)
    given = [documents.read(request.connection, overview.actor, name) for name in PROTECTED if name in names]
    others = [name for name in names if name not in PROTECTED]
    named = [Item([Form(_how_to_read(others), _TASK_WORTH)], "untraced")] if others else []
    parts = [
        Section([_document(each) for each in given], separator="\n\n", notice=Notice(_name_unfit, room=100)),
        titled("## Tasks", _tasks(overview), Rank.TASKS, _INTRODUCTION),
        titled("## In This Vault", named + _news(overview), Rank.TASKS),
    ]
    return Section(parts, separator="\n\n", rank=Rank.TASKS, share=0.5)


def _document(document: Document) -> Section:
    """Offer a document whole or not at all."""
    about = f"Version {document.version}, written by {clip(document.signature, 80)}."
    text = "\n".join([about, *(f"> {escape(line)}".rstrip() for line in document.content.splitlines())])
    item = Item([Form(text, _DOCUMENT_WORTH)], "record", (document.alias,), key=document.name)
    return titled(f"## Document: {document.name}", [item], Rank.TASKS)


def _name_unfit(left_out: Sequence[Item], shortened: Sequence[Item]) -> str:
    return f"## Documents\n{_how_to_read([item.key for item in left_out])}"


def _how_to_read(names: Sequence[str]) -> str:
    return f"`holdover doc read NAME` gives these documents: {clip(', '.join(names), 120)}"


def _tasks(overview: Overview) -> list[Item]:
    def item(task: Task, status: str) -> Item:
        text = f"[{task.alias}] {clip(task.title, 160)} ({clip(status, 260)})"
        return Item([Form(text, _TASK_WORTH)], "record", (task.alias,), label="- ")

    suggested = {task.id: task for task in overview.suggested_tasks()}
    active = (task for task in overview.active_tasks() if task.id not in suggested)
    items = [
        *(item(task, f"{task.status.replace('_', ' ')}, from {task.signature}") for task in active),
        *(item(task, f"may be done, to be confirmed: {task.evidence}") for task in suggested.values()),
        *(item(task, f"done: {task.evidence}") for task in overview.completed_tasks()),
    ]
    if overview.profile.tasks and (others := overview.other_open_tasks()):
        items.append(remark(f"Assigned to others: {counted(others, 'open task')}", _TASK_WORTH))
    return items


def _news(overview: Overview) -> list[Item]:
    if not overview.profile.episodes:
        return []
    actor, changes, lines = overview.actor, overview.changes(), []
    if changes and changes.sentence:
        lines.append(f"Since the last session: {changes.sentence}")
    peers = (peer for peer in overview.peers() if peer.agent != actor.agent)
    if seen := ", ".join(f"{clip(peer.label, 40)} ({age(actor.at - peer.seen_at)})" for peer in peers):
        lines.append(f"Other agents: {seen}")
    return [Item([Form(line)], "untraced") for line in lines]
