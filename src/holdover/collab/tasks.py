"""Tasks: making, claiming, changing and listing them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, get_args

from sqlalchemy import ColumnElement, Connection, Table, func, select, update

from holdover.access import audit
from holdover.access.grants import ANY
from holdover.collab.actors import Actor, name_of
from holdover.collab.records import CollabRecord, storable_text
from holdover.errors import ConflictError, ForbiddenError, NotFoundError
from holdover.events import DEFAULT_AGENT, is_teammate, to_iso
from holdover.store.changes import Kind
from holdover.store.schema import tasks
from holdover.vocabulary import TaskStatus

STATUSES: tuple[TaskStatus, ...] = get_args(TaskStatus)
ACTIVE: tuple[TaskStatus, ...] = ("open", "in_progress", "blocked")
DONE: tuple[TaskStatus, ...] = ("done",)
EvidenceKind = Literal["", "test", "commit", "sign"]
"""A test or a commit completes a task. A sign only suggests that it is done."""

NO_EVIDENCE = {"evidence": "", "evidence_kind": "", "evidence_event": "", "evidence_at": 0}
_UNHELD = {"holder_agent": "", "holder_harness": "", "holder_session": ""}
_MAX_BYTES = {"title": 500, "description": 20_000, "test": 500}
_RANK = tasks.c.status != "in_progress", tasks.c.importance.desc(), tasks.c.created_at


@dataclass(frozen=True, slots=True, kw_only=True)
class Task(CollabRecord):
    """A piece of work that a person or an agent has asked for."""

    table: ClassVar[Table] = tasks
    noun: ClassVar[str] = "task"
    prefix: ClassVar[str] = "t"
    written: ClassVar[tuple[str, ...]] = tuple(_MAX_BYTES)
    shared_as: ClassVar[Kind] = "task"

    title: str
    description: str = ""
    test: str = ""
    """The test whose passing shows that it is done."""
    assignee: str = ANY
    status: str = "open"
    importance: float = 0.6
    opened_at: int
    """When it was made, reopened, or given another title or test. Nothing earlier is evidence."""
    updated_at: int
    edited_at: int
    edited_in: str | None = None
    holder_agent: str = ""
    holder_harness: str = ""
    holder_session: str = ""
    evidence: str = ""
    evidence_kind: str = ""
    evidence_event: str = ""
    evidence_at: int = 0
    """When the evidence was found."""

    @property
    def holder(self) -> str:
        return name_of(self.holder_agent, self.holder_harness)

    @property
    def writings(self) -> list[tuple[str | None, int]]:
        return [(self.session_key, self.created_at), (self.edited_in, self.edited_at)]

    def shown(self) -> dict[str, Any]:
        found = {"kind": self.evidence_kind, "text": self.evidence, "eventId": self.evidence_event}
        optional = {
            "description": self.description,
            "test": self.test,
            "claimedBy": self.holder,
            "evidence": self.evidence and found | {"foundAt": to_iso(self.evidence_at)},
        }
        state = {"status": self.status, "assignedTo": self.assignee, "importance": round(self.importance * 5)}
        return CollabRecord.shown(self) | {"title": self.title, **state} | {k: v for k, v in optional.items() if v}


@dataclass(frozen=True, slots=True)
class Change:
    """The values to set in a task.

    None leaves a field as it is. The status `in_progress` claims the task, and `open` releases or reopens it.
    """

    title: str | None = None
    description: str | None = None
    test: str | None = None
    assignee: str | None = None
    importance: float | None = None
    status: TaskStatus | None = None


def create(connection: Connection, actor: Actor, given: Change) -> Task:
    times: dict[str, Any] = dict.fromkeys(("opened_at", "updated_at", "edited_at"), actor.at)
    values = (
        actor.stamp() | times | _text_values(actor, given, ("title",)) | _assignment_values(connection, actor, given)
    )
    return Task(**values).added(connection)


def find(connection: Connection, actor: Actor, name: str) -> Task:
    """Return the task with this global or short id, or raise NotFoundError."""
    if task := Task.named(connection, name, *actor.sees(tasks)):
        return task
    raise NotFoundError(f"taskId: there is no task {name[:80]!r}")


def change(
    connection: Connection, actor: Actor, name: str, given: Change, is_at_work: Callable[[Task], bool] = lambda _: False
) -> Task:
    """Apply a change to a task, if the actor may make it.

    `is_at_work` says whether the session that holds a task is still going.
    """
    task = find(connection, actor, name)
    actor.needs("write", task.project_id)
    values = _assignment_values(connection, actor, given)
    if words := {field: text for field, text in _text_values(actor, given).items() if text != getattr(task, field)}:
        if not may_reword(task, actor):
            raise ForbiddenError(f"{next(iter(words))}: only the task's author can reword it. Send a message instead.")
        values |= words | {"edited_at": actor.at, "edited_in": actor.session_key}
    if given.status == "in_progress":
        _check_claim(task, actor, values.get("assignee", task.assignee), is_at_work)
    if not _is_author(task, actor):
        _check_may_change(task, actor)
    values |= _status_values(
        task, actor, given.status, reassigned=values.get("assignee", task.assignee) != task.assignee
    )
    if task.status in ACTIVE and words.keys() & {"title", "test"}:
        values["opened_at"] = actor.at
    if task.evidence_kind == "sign" and ("opened_at" in values or values.get("status", task.status) not in ACTIVE):
        values |= NO_EVIDENCE
    # Of two writers who read the same row, only the first finds it unchanged.
    as_read = [tasks.c[field] == getattr(task, field) for field in ("id", "status", *_UNHELD)]
    if not connection.execute(update(tasks).where(*as_read).values(**values, updated_at=actor.at)).rowcount:
        raise ConflictError(f"taskId: {task.alias} has just been changed by somebody else")
    moved: dict[str, Any] = {field: values[field] for field in ("status", "assignee") if field in values}
    audit.record(connection, actor, "change-task", actor.at, [task.uid], **moved)
    task.note_change(connection)
    return find(connection, actor, task.uid)


def _is_author(task: Task, actor: Actor) -> bool:
    return actor.person or (not task.by_person and task.agent == actor.agent)


def may_reword(task: Task, actor: Actor) -> bool:
    """Return whether the actor may change a task's title, description and test."""
    return actor.may("write", task.project_id) and _is_author(task, actor) and not is_teammate(task.agent)


def may_move(task: Task, actor: Actor) -> bool:
    """Return whether the actor may close, block, reopen or reassign a task."""
    try:
        actor.needs("write", task.project_id)
        if not _is_author(task, actor):
            _check_may_change(task, actor)
    except (ConflictError, ForbiddenError):
        return False
    return True


def _text_values(actor: Actor, given: Change, required: Collection[str] = ()) -> dict[str, Any]:
    """Return the scrubbed text fields that a change sets."""
    texts = {field: getattr(given, field) for field in _MAX_BYTES}
    return {
        field: actor.private_words.redact(
            storable_text(field, text or "", _MAX_BYTES[field], required=field == "title")
        )
        for field, text in texts.items()
        if text is not None or field in required
    }


def _assignment_values(connection: Connection, actor: Actor, given: Change) -> dict[str, Any]:
    """Return the assignee and the importance, where a change sets them."""
    assignee = None if given.assignee is None else actor.addressee(connection, "assignedTo", given.assignee)
    return {k: v for k, v in (("assignee", assignee), ("importance", given.importance)) if v is not None}


def _check_claim(task: Task, actor: Actor, assignee: str, is_at_work: Callable[[Task], bool]) -> None:
    """Raise ConflictError unless the actor can claim the task."""
    if task.status not in ACTIVE:
        raise ConflictError(f"taskId: {task.alias} is {task.status}. The status open reopens it.")
    elsewhere = actor.session_key and task.holder_session not in ("", actor.session_key)
    if task.holder and (task.holder != actor.name or (elsewhere and is_at_work(task))):
        raise ConflictError(f"taskId: {task.alias} is already claimed by {task.holder}")
    if not actor.person and assignee not in actor.addresses:
        raise ConflictError(f"taskId: {task.alias} is assigned to {assignee}")


def _check_may_change(task: Task, actor: Actor) -> None:
    """Raise an error if the task is held by another agent, or assigned to somebody else."""
    if task.holder_agent not in ("", actor.agent) and task.status in ACTIVE:
        raise ConflictError(f"taskId: {task.alias} is already claimed by {task.holder}")
    if task.assignee not in actor.addresses and task.holder_agent != actor.agent:
        raise ForbiddenError(f"taskId: {task.alias} is assigned to {task.assignee}")


def _status_values(task: Task, actor: Actor, status: TaskStatus | None, *, reassigned: bool) -> dict[str, Any]:
    """Return the values to store for a new status or a reassignment."""
    if status == "in_progress":
        holder = (actor.name, "") if actor.person else (actor.agent, actor.harness)
        return dict(zip(_UNHELD, (*holder, actor.session_key or ""), strict=True)) | {"status": status}
    values: dict[str, Any] = {"status": status} if status else {}
    if reassigned and task.status in ACTIVE:
        values = _UNHELD | {"status": "open" if task.status == "in_progress" else task.status} | values
    if status == "open" or (status == "blocked" and task.status not in ACTIVE):
        values |= _UNHELD | {"opened_at": actor.at}
    return values


def note_evidence(connection: Connection, task: Task, kind: EvidenceKind, text: str, event: str, at: int) -> None:
    """Record evidence that a task is done. A test or a commit also completes the task."""
    done = {} if kind == "sign" else {"status": "done"}
    task.changed(connection, **dict(zip(NO_EVIDENCE, (text, kind, event, at), strict=True)), **done, updated_at=at)


def drop_evidence(connection: Connection, condition: ColumnElement[bool]) -> None:
    """Clear the evidence of the tasks that meet the condition. They keep their status."""
    for task in Task.where(connection, condition):
        task.changed(connection, **NO_EVIDENCE)


def listing(
    connection: Connection,
    actor: Actor,
    *conditions: ColumnElement[bool],
    statuses: Collection[TaskStatus] = ACTIVE,
    limit: int | None = None,
) -> list[Task]:
    """Return the actor's tasks: those in progress first, then the most important, then the oldest."""
    return Task.where(connection, *_visible(actor, statuses), *conditions, order=_RANK, limit=limit)


def count(
    connection: Connection, actor: Actor, *conditions: ColumnElement[bool], statuses: Collection[TaskStatus] = ACTIVE
) -> int:
    return connection.scalar(select(func.count()).where(*_visible(actor, statuses), *conditions)) or 0


def meant_for(actor: Actor) -> ColumnElement[bool]:
    """Return an SQL condition for the tasks that the actor holds, or that nobody holds and it may claim."""
    held = tasks.c.holder_agent == (actor.name if actor.person else actor.agent)
    if actor.agent == DEFAULT_AGENT and actor.harness:
        held &= tasks.c.holder_harness.in_((actor.harness, ""))
    return held | ((tasks.c.holder_agent == "") & tasks.c.assignee.in_(actor.addresses))


def completed_on_evidence(connection: Connection, actor: Actor, since: int, limit: int) -> list[Task]:
    """Return the tasks that a test or a commit has completed since a time."""
    hard = tasks.c.evidence_kind.in_(("test", "commit")), tasks.c.evidence_at >= tasks.c.opened_at
    return listing(connection, actor, *hard, tasks.c.evidence_at > since, statuses=DONE, limit=limit)


def suggested_done(connection: Connection, actor: Actor, limit: int) -> list[Task]:
    """Return the actor's active tasks for which there is a sign, but no proof, that they are done."""
    ours = meant_for(actor) | (tasks.c.agent == actor.agent)
    return listing(connection, actor, ours, tasks.c.evidence_kind == "sign", limit=limit)


def _visible(actor: Actor, statuses: Collection[TaskStatus]) -> list[ColumnElement[bool]]:
    return [tasks.c.status.in_(statuses), actor.here(tasks), *actor.sees(tasks)]
