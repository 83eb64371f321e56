"""Decides which of a prompt's sentences are candidates, and makes a rule of a point that two sessions have made.

Each prompt is judged at once by its wording, and again in the background if the embedding model is there.
"""

import re
from collections.abc import Callable, Mapping, Sequence

from sqlalchemy import Connection, bindparam, delete, select, update

from holdover.analysis.prompts import cues, directives, signals
from holdover.analysis.prompts.conflicts import goes_against
from holdover.analysis.prompts.imperatives import straighten
from holdover.analysis.restating import NEGATED
from holdover.events import MINUTE, Event, Prompt
from holdover.learning import preferences
from holdover.learning.lessons import candidates, classifier
from holdover.learning.lessons.candidates import Candidate, Mark
from holdover.learning.lessons.classifier import Vector
from holdover.learning.writer import DerivedWriter
from holdover.sessions import records
from holdover.store.database import Database, among, listed
from holdover.store.memories import SIGNAL, Memory
from holdover.store.prepared import Prepared
from holdover.store.schema import events, findings
from holdover.workspace import Workspaces

JOB = "judge"
UNJUDGED = "unjudged"
"""The finding that the model has not seen a prompt's sentences."""

_CANDIDATE_SCORE = 0.0
_RULE_SCORE = 0.9
_SAME_MEANING = 0.75
_SAME_TERMS = 0.6
_RETRY = 60 * MINUTE
"""The same prompt within this time is another try at one task."""
_PROMPTS_AT_ONCE = 25
_COMPARED = 300
_NUMBER = re.compile(r"\d+")
_DROP_CANDIDATES = Prepared(
    delete(findings).where(among(findings.c.event_id, bindparam("events")), findings.c.kind == candidates.KIND)
)

Embeddings = Mapping[str, Vector]


def learn(writer: DerivedWriter, event: Event, prompt: Prompt) -> None:
    """Judge a prompt by its wording, and leave it for the model to judge again."""
    if _judge(writer, event, prompt, {}):
        writer.record_finding(event, UNJUDGED, "")


def has_waiting(connection: Connection) -> bool:
    """Return whether any prompt waits for the model."""
    return connection.scalar(select(findings.c.event_id).where(findings.c.kind == UNJUDGED).limit(1)) is not None


def judge_some(database: Database, workspaces: Workspaces, embed: Callable[[list[str]], Embeddings]) -> None:
    """Judge some of the waiting prompts with the model, the oldest first. No lock is held while it runs."""
    waiting = select(findings).where(findings.c.kind == UNJUDGED).order_by(findings.c.at).limit(_PROMPTS_AT_ONCE)
    texts: set[str] = set()
    with database.read() as connection:
        rows = connection.execute(waiting).all()
        for row in rows:
            if prompt := candidates.prompt_of(connection, row.event_id):
                texts.update(sentence.text for sentence in cues.undecided(prompt))
        for project_id, agent in {(row.project_id, row.agent) for row in rows}:
            strong = _strong(candidates.marks(connection, project_id, agent))
            texts.update(each.text for each in candidates.read(connection, project_id, agent, strong))
            texts.update(rule.content for rule in preferences.learned_rules(connection, project_id, agent))
    embeddings = embed(sorted(texts))
    for row in rows:
        with database.write() as connection:
            its = findings.c.event_id == row.event_id, findings.c.kind == UNJUDGED
            still_waits = connection.execute(delete(findings).where(*its)).rowcount
            position = connection.scalar(select(events.c.position).where(events.c.id == row.event_id))
            session = records.by_id(connection, row.session_id)
            if still_waits and session and position is not None:
                for event in list(records.read_events(connection, session, position - 1, position)):
                    if isinstance(event.body, Prompt):
                        _judge(DerivedWriter(connection, session, workspaces), event, event.body, embeddings)


def as_rule(writer: DerivedWriter, candidate: Candidate) -> Memory:
    """Return the memory that a candidate becomes, which is not stored yet."""
    text, at = candidate.text, candidate.mark.at
    said = directives.update_instructions([], Prompt(text), writer.session.key, at)
    kind = "constraint" if signals.FORBIDS.matches(straighten(text)) else "preference"
    details = {"key": candidate.mark.key, "is_instruction": True, "instructions": [each.id for each in said]}
    return writer.draft(candidate.uid, text, at, type=kind, details=details, who="user", source_type=SIGNAL)


def _judge(writer: DerivedWriter, event: Event, prompt: Prompt, embeddings: Embeddings) -> bool:
    """Replace the prompt's candidates, and return whether it has any sentence to judge."""
    connection, session = writer.connection, writer.session
    event_ids = writer.ids([event])
    _DROP_CANDIDATES.run(connection, {"events": listed(event_ids)})
    # A sub-agent's prompts are its parent's words.
    if session.parent_key or not session.project_id or not (sentences := cues.undecided(prompt)):
        return False
    scores = [classifier.score(sentence.text, embeddings.get(sentence.text, ())) for sentence in sentences]
    for sentence, score in zip(sentences, scores, strict=True):
        if score >= _CANDIDATE_SCORE:
            writer.record_finding(event, candidates.KIND, candidates.finding_key(sentence, score))
    if max(scores) >= _RULE_SCORE:
        new = _strong(
            candidates.marks(connection, session.project_id, session.agent, findings.c.event_id.in_(event_ids))
        )
        for candidate in list(candidates.unsettled(connection, session.project_id, session.agent, new)):
            if cues.stands_alone(candidate.sentence):
                _join(writer, event, candidate, embeddings)
    return True


def _strong(marks: Sequence[Mark]) -> list[Mark]:
    return [mark for mark in marks if mark.score >= _RULE_SCORE][:_COMPARED]


def _join(writer: DerivedWriter, event: Event, candidate: Candidate, embeddings: Embeddings) -> None:
    """Count the candidate towards the rule that it repeats, or make a rule of it if another session said the same."""
    connection, session = writer.connection, writer.session
    rules = preferences.learned_rules(connection, session.project_id, session.agent)
    rule = next((each for each in rules if _is_same_point(candidate.text, each.content, embeddings)), None)
    repeats = [] if rule else _said_elsewhere(writer, candidate, embeddings)
    # It takes words that say so to end a rule. What goes against one stays a candidate.
    if repeats and not any(_clash(candidate.text, each.content) for each in rules):
        rule = writer.keep(as_rule(writer, candidate), [event])
    if rule:
        for each in (candidate, *repeats):
            tie(connection, each, rule)


def tie(connection: Connection, candidate: Candidate, rule: Memory) -> None:
    """Record that a candidate is one wording of a rule."""
    mark = candidate.mark
    its = findings.c.event_id == mark.event_id, findings.c.kind == candidates.KIND, findings.c.key.startswith(mark.key)
    connection.execute(update(findings).where(*its).values(memory_id=rule.id))


def _said_elsewhere(writer: DerivedWriter, candidate: Candidate, embeddings: Embeddings) -> list[Candidate]:
    """Return the candidates of the project's other sessions that make the same point."""
    connection, project_id, agent = writer.connection, writer.session.project_id or -1, writer.session.agent
    own = candidate.mark
    # A fork copies its parent's prompts, with their times.
    elsewhere = findings.c.session_id != own.session_id, findings.c.at != own.at, findings.c.memory_id.is_(None)
    marks = _strong(candidates.marks(connection, project_id, agent, *elsewhere))
    if not embeddings:
        marks = [mark for mark in marks if _overlap(mark.subject, own.subject) >= _SAME_TERMS]
    return [
        other
        for other in candidates.unsettled(connection, project_id, agent, marks)
        if other.sentence.prompt.text != candidate.sentence.prompt.text or abs(other.mark.at - own.at) > _RETRY
        if cues.stands_alone(other.sentence) and _is_same_point(candidate.text, other.text, embeddings)
    ]


def _is_same_point(first: str, second: str, embeddings: Embeddings) -> bool:
    """Return whether two sentences ask for the same. To a model, a rule and its opposite are much alike."""
    is_near = classifier.dot(embeddings.get(first, ()), embeddings.get(second, ())) >= _SAME_MEANING
    if not is_near and _overlap(candidates.hashed_subject(first), candidates.hashed_subject(second)) < _SAME_TERMS:
        return False
    if NEGATED.matches(first) != NEGATED.matches(second) or _NUMBER.findall(first) != _NUMBER.findall(second):
        return False
    return not _clash(first, second) and not _differ_in_one_term(first, second)


def _differ_in_one_term(first: str, second: str) -> bool:
    """Return whether they are like "only patch releases" and "only major releases", which choose differently."""
    one, other = cues.subject_of(first), cues.subject_of(second)
    return len(one - other) == len(other - one) == 1


def _clash(first: str, second: str) -> bool:
    return goes_against(first, second) or goes_against(second, first)


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    return len(first & second) / (len(first | second) or 1)
