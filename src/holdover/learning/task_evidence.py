"""Notices in a session's events that a task is done. What an agent only says is never more than a sign of it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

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
from holdover.text.words import terms, words

_TEST_NAME = re.compile(r"\b(?:test_\w+|Test[A-Z]\w+)\b(?![./]\w)")
_TO_PASS = re.compile(r"(?i)^(?:fix|repair)\b|^(?:make|get)\b.*\b(?:pass(?:es|ing)?|green)\b")
_UNFINISHED = re.compile(
    r"(?i)\b(?:wip|work in progress|partial\w*|part of|towards?|start(?:s|ed)?|begin|prepare|refs?|see|todo|draft"
    r"|unblock\w*|blocked|follow.?up|depends|leaves|remain\w*)\b|(?:\bnot|n['’]t) (?:yet )?(?:fix|clos|finish|complet)"
)
_BEFORE_AN_ID = (
    r"(?<!\w)[(\[#]|\b(?:(?:clos|fix|resolv|complet|finish|implement)\w*|task|done|for):? (?:t\d+(?:,|,? and) )*"
)
_SAYS_DONE = re.compile(r"(?i)\b(?:done|now|set up|built|made|wrote|written|\w{2,}ed)\b")
_SAYS_OPEN = re.compile(
    r"(?i)\b(?:not|never|yet|still|unresolved|next|todo|will|need|needs|should|remain\w*|fail\w*|task|left|tried)\b"
    r"|n['’]t\b|['’]ll\b|\?"
)
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n")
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
            for said in _SENTENCE_END.split(body.text[:20_000]):
                if _SAYS_DONE.search(said) and not _says_open(task, said) and _is_about(task, said):
                    return Evidence("sign", "An agent said that it had done this")
    return None


def _of_commit(task: Task, call: Call) -> Evidence | None:
    if not (subject := call.commit) or subject.lower().startswith("revert"):
        return None
    message = git.commit_message(call.tool.command)
    naming = [line for line in (subject, *message.splitlines()) if _names(task, line)]
    is_named = any(_means(task, line, subject) for line in naming) or words(subject) == words(task.title)
    hedges = {hedge.lower() for line in (subject, *naming) for hedge in _UNFINISHED.findall(line)}
    if is_named and hedges <= set(words(task.title)):
        return Evidence("commit", f"The commit “{clip(subject, 160)}” names it")
    if is_named or naming or _is_about(task, subject):
        return Evidence("sign", f"The commit “{clip(subject, 160)}” is about it")
    return None


def _of_tests(task: Task, call: Call) -> Evidence | None:
    names = [task.test] if task.test else _TEST_NAME.findall(task.title)
    if not (names and call.checks and all(named_tests.has_passed(name, call) for name in names)):
        return None
    # "Speed up test_total" is not done once that test passes.
    kind: EvidenceKind = "test" if task.test or _TO_PASS.search(task.title) else "sign"
    return Evidence(kind, f"{', '.join(names)} passed in `{clip(call.command, 160)}`")


def _names(task: Task, text: str) -> bool:
    """Return whether the text holds one of the task's ids."""
    return task.uid in text or bool(task.id and re.search(rf"(?i)(?<![\w./-]){task.alias}(?![\w/-]|\.\w)", text))


def _means(task: Task, line: str, subject: str) -> bool:
    """Return whether a line that holds the task's id means the task: `t1` may well be a variable or a table."""
    marked = re.search(rf"(?i)(?:{_BEFORE_AN_ID}){task.alias}\b|\b{task.alias}(?::|(?: is)? done\b)", line)
    return bool(task.uid in line or marked or terms(task.title) & terms(subject))


def _says_open(task: Task, said: str) -> bool:
    """Return whether a sentence says that work is left. A word of the title, such as "failing", does not count."""
    own = set(words(task.title))
    if _names(task, said):
        own.add("task")
    return any(found.lower() not in own for found in _SAYS_OPEN.findall(said))


def _is_about(task: Task, text: str) -> bool:
    """Return whether the text names the task or has most of its title's words."""
    wanted = terms(task.title)
    return _names(task, text) or (len(wanted) >= 2 and len(wanted & terms(text)) >= _ALIKE * len(wanted))
