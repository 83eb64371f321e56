"""Decides which of the user's words outlive their session, and keeps those as memories."""

from dataclasses import replace

from sqlalchemy import Connection, bindparam, delete, select

from holdover.analysis.prompts import directives
from holdover.analysis.prompts.conflicts import goes_against
from holdover.analysis.prompts.reading import signals_in
from holdover.analysis.prompts.signals import KINDS, Signal
from holdover.events import Event, InstructionDropped, Prompt
from holdover.forgetting import relearn
from holdover.learning.writer import DerivedWriter, take_back, uid_for
from holdover.memory import saving
from holdover.sessions import delivered, markers
from holdover.store import memories, schema
from holdover.store.database import among, listed
from holdover.store.memories import SIGNAL, Memory
from holdover.store.prepared import Prepared
from holdover.store.schema import events, findings, sources

# A script sends the same long prompt every time, which is nobody's repeating themselves.
_TEMPLATE_CHARS = 300
_IMPORTANCE = {"constraint": 0.9, "preference": 0.8, "fact": 0.8, "decision": 0.55, "correction": 0.55}
# An answer is in the agent's words, and mostly settles one task. It is for search, and too slight for `MEMORY.md`.
_ANSWER_IMPORTANCE = 0.4
_EVENT_ID = select(events.c.id).where(events.c.uid == bindparam("event")).scalar_subquery()
_LEARNED_FROM = Prepared(
    memories.MEMORIES.where(
        schema.memories.c.id.in_(select(sources.c.memory_id).where(sources.c.event_id == _EVENT_ID)),
        schema.memories.c.source_type == SIGNAL,
    )
)
_DROP_FINDINGS = Prepared(
    delete(findings).where(
        findings.c.event_id == _EVENT_ID,
        among(findings.c.kind, bindparam("kinds")),
        ~among(findings.c.key, bindparam("but")),
    )
)


def learn(writer: DerivedWriter, event: Event, prompt: Prompt) -> None:
    """Record each signal in a prompt as a finding, and keep those that last as memories."""
    # A sub-agent's prompts are its parent's words.
    signals = [] if writer.session.parent_key else signals_in(prompt)
    _unlearn(writer, event, but={signal.key for signal in signals})
    for signal in signals:
        contrary = _contrary_rules(writer, signal, event.at)
        earlier = [rule for rule in contrary if rule.created_at <= event.at]
        lasts = signal.lasts or (bool(earlier) and signal.overrules) or _is_repeated(writer, event, prompt, signal)
        memory = None
        if lasts and (writer.session.project_id or signal.everywhere):
            later = next((rule.uid for rule in contrary if rule.created_at > event.at), None)
            memory = _keep(writer, event, signal, later)
        if memory:
            _supersede(writer, earlier, memory)
        writer.record_finding(event, signal.kind, signal.key, memory)


def _unlearn(writer: DerivedWriter, event: Event, but: set[str]) -> None:
    """Take back what was learned from words of the prompt that have since turned out not to be the user's."""
    learned = map(memories.from_row, _LEARNED_FROM.run(writer.connection, {"event": event.id}))
    for memory in sorted(learned, key=lambda each: each.id):
        if memory.details.get("key") not in but:
            take_back(writer.connection, memory)
    _DROP_FINDINGS.run(writer.connection, {"event": event.id, "kinds": listed(KINDS), "but": listed(but)})


def _contrary_rules(writer: DerivedWriter, signal: Signal, at: int) -> list[Memory]:
    """Return the current rules that the signal goes against, or that go against it because they came later."""
    rules = _learned_rules(writer) if signal.could_last or signal.lifts else []
    if signal.is_instruction and signal.lasts:
        rules += _saved_by_hand(writer)
    return [rule for rule in rules if rule.details.get("key") != signal.key and _clash(signal, at, rule)]


def _supersede(writer: DerivedWriter, earlier: list[Memory], by: Memory) -> None:
    for old in earlier:
        # What holds in every project is not ended by what is said in one.
        if old.project_id == by.project_id or by.project_id is None:
            saving.supersede(writer.connection, old, by)


def drop(writer: DerivedWriter, event: Event, dropped: InstructionDropped) -> None:
    """Forget what was learned from an instruction that `holdover instructions --drop` has dropped."""
    for rule in _learned_rules(writer):
        if rule.created_at <= event.at and dropped.instruction in rule.details["instructions"]:
            markers.forget_memory(writer.connection, rule.uid, event.at)
            saving.erase(writer.connection, rule, "forgotten")
            saving.reinstate(writer.connection, rule)


def _learned_rules(writer: DerivedWriter) -> list[Memory]:
    return learned_rules(writer.connection, writer.session.project_id, writer.session.agent)


def learned_rules(connection: Connection, project_id: int | None, agent: str) -> list[Memory]:
    """Return the current instructions that were learned for this project, and for all projects."""
    table = schema.memories.c
    return [
        memory
        for scope in (table.project_id == (project_id or -1), table.project_id.is_(None))
        for memory in memories.where(
            connection, scope, table.source_type == SIGNAL, table.agent == agent, memories.CURRENT
        )
        if memory.details.get("is_instruction")
    ]


def _saved_by_hand(writer: DerivedWriter) -> list[Memory]:
    """Return the short rules that somebody saved without pinning them, which a later prompt may supersede."""
    session = writer.session
    found = memories.foremost(writer.connection, session.agent, session.project_id, ("constraint", "preference"), 100)
    return [memory for memory in found if not memory.made_by and not memory.pinned and len(memory.content) < 400]


def _clash(signal: Signal, at: int, rule: Memory) -> bool:
    return goes_against(signal.text, rule.content) if at >= rule.created_at else goes_against(rule.content, signal.text)


def _is_repeated(writer: DerivedWriter, event: Event, prompt: Prompt, signal: Signal) -> bool:
    """Return whether the user gave the same instruction in another session of the project."""
    if not signal.could_last or (writer.session.attended is False and len(prompt.text) > _TEMPLATE_CHARS):
        return False
    # A fork copies its parent's prompts, with their times.
    elsewhere = findings.c.session_id != writer.session.id, findings.c.at != event.at
    same = findings.c.kind.in_(("constraint", "preference")), findings.c.key == signal.key
    return writer.connection.execute(writer.findings(*same, *elsewhere).limit(1)).first() is not None


def _keep(writer: DerivedWriter, event: Event, signal: Signal, superseded_by: str | None) -> Memory | None:
    """Store the signal as a memory, unless it is one already. Returns None if that memory was forgotten."""
    session = writer.session
    uid = (
        uid_for(SIGNAL, "", session.agent, signal.key)
        if signal.everywhere
        else writer.uid_in_project(SIGNAL, signal.key)
    )
    uid = relearn.current_uid(writer.connection, uid)
    old = memories.named(writer.connection, uid)
    if old and (old.created_at >= event.at or not old.superseded_by):
        return old
    is_answer = isinstance(event.body, Prompt) and event.body.via == "answer"
    said = directives.update_instructions([], Prompt(signal.text), session.key, event.at)
    memory = writer.draft(
        uid,
        signal.text,
        event.at,
        type="decision" if signal.lifts else "fact" if signal.kind == "correction" else signal.kind,
        details={"key": signal.key, "is_instruction": signal.is_instruction, "instructions": [i.id for i in said]},
        importance=_ANSWER_IMPORTANCE if is_answer else _IMPORTANCE[signal.kind],
        who="user",
        source_type=SIGNAL,
        superseded_by=superseded_by,
    )
    memory = replace(memory, project_id=None) if signal.everywhere else memory
    if old is None and relearn.inherits_pin(writer.connection, uid):
        memory = replace(memory, pinned=True, pinned_by_person=True)
    if kept := writer.keep(writer.about_named_files(memory), [event]):
        delivered.note(writer.connection, session, [kept.alias], "stored")
    return kept
