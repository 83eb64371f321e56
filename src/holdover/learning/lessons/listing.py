"""Lists a project's lessons, and words them for an agent's instruction file."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, select

from holdover.analysis.restating import is_said_in
from holdover.learning import pitfalls
from holdover.learning.lessons import candidates
from holdover.learning.lessons.candidates import Candidate
from holdover.store import memories
from holdover.store.memories import SIGNAL, Memory
from holdover.store.schema import events, findings, sources
from holdover.text.quoting import one_line

KEPT = "kept"
"""The state of a lesson that a person has kept."""
ACTIVE = "active"
_RULE_TYPES = ("constraint", "preference", "fact", "procedure")
_MAX_RULES = 1000
# A less important memory is not handed to every session.
_IMPORTANT = 0.6


@dataclass(frozen=True, slots=True)
class Lesson:
    """A rule, a candidate or a pitfall, as a person is shown it."""

    id: str
    kind: Literal["rule", "candidate", "pitfall"]
    state: str
    text: str
    count: int
    """In how many sessions it was said, or happened."""
    sources: tuple[str, ...]
    """The short ids of the events that it comes from."""


def of_project(connection: Connection, project_id: int | None, agent: str) -> list[Lesson]:
    """Return the rules that hold in a project, then its pitfalls, and then its candidates, the likeliest first."""
    found = [_of_rule(connection, rule) for rule in rules(connection, project_id, agent)]
    for pitfall in pitfalls.of_project(connection, project_id, agent):
        found.append(Lesson(pitfall.id, "pitfall", pitfall.state, pitfall.text, pitfall.count, pitfall.sources))
    for name, said in open_candidates(connection, project_id, agent).items():
        count = len({each.mark.session_id for each in said})
        found.append(Lesson(name, "candidate", "candidate", said[0].text, count, tuple(each.source for each in said)))
    return found


def rules(connection: Connection, project_id: int | None, agent: str) -> list[Memory]:
    """Return the user's own rules that hold in a project. A fact is one only if it was said to last."""
    found = memories.foremost(connection, agent, project_id, _RULE_TYPES, _MAX_RULES)
    return [
        memory
        for memory in found
        if memory.by_person and (memory.pinned or memory.importance >= _IMPORTANT)
        if memory.type != "fact" or memory.source_type == SIGNAL
    ]


def open_candidates(connection: Connection, project_id: int | None, agent: str) -> dict[str, list[Candidate]]:
    """Return by id each candidate that nobody has settled, with every time that it was said."""
    found = defaultdict(list)
    marks = candidates.likeliest(candidates.marks(connection, project_id or -1, agent))
    for candidate in candidates.unsettled(connection, project_id or -1, agent, marks):
        found[candidate.id].append(candidate)
    return dict(found)


def _of_rule(connection: Connection, rule: Memory) -> Lesson:
    same_words = findings.c.project_id == (rule.project_id or 0), findings.c.kind.in_(("constraint", "preference"))
    said = (
        select(findings.c.event_id)
        .where(*same_words, findings.c.agent == rule.agent, findings.c.key == str(rule.details.get("key")))
        .union(
            select(findings.c.event_id).where(findings.c.memory_id == rule.id),
            select(sources.c.event_id).where(sources.c.memory_id == rule.id),
        )
    )
    query = select(events.c.id, events.c.session_id).where(events.c.id.in_(said)).order_by(events.c.at)
    rows = connection.execute(query).all()
    state = KEPT if rule.pinned_by_person or not rule.made_by else ACTIVE
    count = len({row.session_id for row in rows})
    return Lesson(rule.alias, "rule", state, rule.content, count, tuple(f"e{row.id}" for row in rows))


def as_markdown(lessons: Sequence[Lesson], documents: Sequence[str]) -> list[str]:
    """Return a bullet for each lesson that sessions are handed, unless one of the documents says it already."""
    texts = (one_line(lesson.text) for lesson in lessons if lesson.state in (ACTIVE, KEPT))
    return [f"- {text}" for text in dict.fromkeys(texts) if not is_said_in(documents, text)]
