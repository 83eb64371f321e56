"""Notices in a session's events that a task is done. What an agent only says is never more than a sign of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from holdover.analysis import replies, work
from holdover.analysis.commands import git, named_tests
from holdover.analysis.commands.result import Call, call_of
from holdover.collab import actors, tasks
from holdover.collab.tasks import ACTIVE, EvidenceKind, Task
from holdover.events import Event, Note, Plan, Reply
from holdover.learning.writer import DerivedWriter
from holdover.sessions.records import Session
from holdover.store import schema
from holdover.store.database import fact
from holdover.text.quoting import clip
from holdover.text.sentences import split_sentences
from holdover.text.words import terms, words

_ALIKE = 0.75
_CONSIDERED = 200


@dataclass(frozen=True, slots=True)
class Evidence:
    """Something that shows a task to be done, or is only a sign of it."""

    kind: EvidenceKind
    text: str


def writes(
    connection: Connection, session: Session, new: Sequence[Event], clock: Callable[[], int]
) -> Iterator[Callable[[DerivedWriter], None]]:
    """Yield the evidence to store for the tasks of the session's project that its agent may change."""
    column = schema.tasks.c
    here = column.project_id.is_not_distinct_from(session.project_id)
    if not new or not Task.where(connection, column.status.in_(ACTIVE), here, limit=1):
        return
    actor = actors.of_session(connection, session, 0)
    if session.project_id and not actor.may("write", session.project_id):
        return
    judged = [(event, call_of(event)) for event in new]
    is_ours = session.origin == fact(connection, "origin")
    for task in tasks.listing(connection, actor, here, limit=_CONSIDERED):
        # A short id is local: in a session from another store, it meant another task.
        named = task if is_ours else replace(task, id=0)
        found = [(e, each) for e, call in judged if e.at >= task.opened_at and (each := evidence(named, e, call))]
        if found:
            event, best = min(found, key=lambda pair: pair[1].kind == "sign")
            yield _write(task, event, best, clock)


def _write(read: Task, event: Event, found: Evidence, clock: Callable[[], int]) -> Callable[[DerivedWriter], None]:
    """Return a write that stores the evidence, unless the task has changed since it was read."""

    def keep(writer: DerivedWriter) -> None:
        task = Task.named(writer.connection, read.uid)
        is_as_read = task and task.status in ACTIVE and (task.opened_at, task.text) == (read.opened_at, read.text)
        if task and is_as_read and not found.kind == task.evidence_kind == "sign":
            tasks.note_evidence(writer.connection, task, found.kind, found.text, event.id or "", clock())

    return keep


def evidence(task: Task, event: Event, call: Call | None) -> Evidence | None:
    """Return what one event shows of a task. A sign quotes nothing that was said, since other agents read it."""
    if call:
        return _of_commit(task, call) or _of_tests(task, call)
    match body := event.body:
        case Plan() if any(step.status == "completed" and _is_about(task, step.text) for step in body.steps):
            return Evidence("sign", "A step of a plan that reads like it was ticked off")
        case Reply() | Note():
            for said in split_sentences(body.text[:20_000], at_semicolons=True):
                if replies.SAYS_DONE.matches(said) and not _says_open(task, said) and _is_about(task, said):
                    return Evidence("sign", "An agent said that it had done this")
    return None


def _of_commit(task: Task, call: Call) -> Evidence | None:
    if not (subject := call.commit) or subject.lower().startswith("revert"):
        return None
    message = git.commit_message(call.tool.command)
    naming = [line for line in (subject, *message.splitlines()) if _names(task, line)]
    is_named = any(_means(task, line, subject) for line in naming) or words(subject) == words(task.title)
    hedges = {hedge for line in (subject, *naming) for hedge in work.hedges_in(line)}
    if is_named and hedges <= set(words(task.title)):
        return Evidence("commit", f"The commit “{clip(subject, 160)}” names it")
    if is_named or naming or _is_about(task, subject):
        return Evidence("sign", f"The commit “{clip(subject, 160)}” is about it")
    return None


def _of_tests(task: Task, call: Call) -> Evidence | None:
    names = [task.test] if task.test else work.TEST_NAME.regex.findall(task.title)
    if not (names and call.checks and all(named_tests.has_passed(name, call) for name in names)):
        return None
    # "Speed up test_total" is not done once that test passes.
    kind: EvidenceKind = "test" if task.test or work.MAKE_PASS.matches(task.title) else "sign"
    return Evidence(kind, f"{', '.join(names)} passed in `{clip(call.command, 160)}`")


def _names(task: Task, text: str) -> bool:
    """Return whether the text holds one of the task's ids."""
    return task.uid in text or (bool(task.id) and work.holds_id(text, task.alias))


def _means(task: Task, line: str, subject: str) -> bool:
    """Return whether a line that holds the task's id means the task: `t1` may well be a variable or a table."""
    marked = work.marks_as_task(line, task.alias)
    return bool(task.uid in line or marked or terms(task.title) & terms(subject))


def _says_open(task: Task, said: str) -> bool:
    """Return whether a sentence says that work is left. A word of the title, such as "failing", does not count."""
    own = set(words(task.title))
    if _names(task, said):
        own.add("task")
    return any(found.lower() not in own for found in replies.SAYS_OPEN.regex.findall(said))


def _is_about(task: Task, text: str) -> bool:
    """Return whether the text names the task or has most of its title's words."""
    wanted = terms(task.title)
    return _names(task, text) or (len(wanted) >= 2 and len(wanted & terms(text)) >= _ALIKE * len(wanted))
