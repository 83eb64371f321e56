"""Takes back what earlier rules derived and today's would not, so that an upgrade corrects what was learned wrongly.

Only records that rules alone have touched can go. What a person pinned, reworded, superseded or forgot stays so, and a
record that is still right keeps its id.
"""

from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import ColumnElement, Connection, delete, exists, select

from holdover.events import LOCAL_OWNER
from holdover.learning import distiller, pitfalls
from holdover.learning.distiller import Write
from holdover.learning.writer import DerivedWriter, is_derived, take_back
from holdover.memory import saving
from holdover.sessions import records
from holdover.sessions.records import Session
from holdover.store import memories, schema
from holdover.store.database import Database
from holdover.store.memories import FIX, KNOW_HOW, PITFALL, RULES, SIGNAL, Memory
from holdover.store.schema import events, findings, sessions, sources
from holdover.workspace import Workspaces

_RULE_KINDS = ("constraint", "preference", "fact", "decision", "correction")
_Rule = tuple[Memory, list[int]]
"""A rule, and the ids of the events that it cites."""


def correct_rules(database: Database, workspaces: Workspaces) -> bool:
    """Make the learned rules what today's rules make of all prompts. Return false if it has to be tried again.

    It is one transaction, so that no session starts without the user's rules or with one that they had lifted.
    """
    with database.read() as connection:
        oldest_first = reversed(records.latest_first(connection))
        work = [(session, list(distiller.rule_writes(connection, session))) for session in oldest_first]
        newest_event = _newest_event(connection)
    work = [(session, writes) for session, writes in work if writes]
    with database.write() as connection:
        if not all(records.intact(connection, session) for session, _ in work):
            return False
        # A rule from a prompt that came meanwhile is none of this replay's business.
        stored = [rule for rule in _replayable(connection, SIGNAL) if min(_cited(connection, rule)) <= newest_event]
        wanted = _replay(connection, workspaces, stored, work)
        for rule in stored:
            if rule.uid not in wanted and (current := memories.named(connection, rule.uid)):
                take_back(connection, current)
        for rule, evidence in wanted.values():
            _store(connection, rule, evidence)
    return True


def begin(connection: Connection) -> None:
    """Have every session distilled again. A fix is not offered until that has found it again."""
    for memory in (*_replayable(connection, FIX), *_replayable(connection, PITFALL)):
        connection.execute(delete(findings).where(findings.c.memory_id == memory.id))
    distiller.start_anew(connection)


def finish(connection: Connection) -> None:
    """Take back the fixes, pitfalls and project commands that distilling every session has not found again."""
    for fix in _replayable(connection, FIX):
        if not _is_found(connection, findings.c.memory_id == fix.id):
            take_back(connection, fix)
    for pitfall in _replayable(connection, PITFALL):
        if not _is_found(connection, findings.c.memory_id == pitfall.id, findings.c.kind == pitfalls.CORRECTED):
            take_back(connection, pitfall)
    for command in _replayable(connection, KNOW_HOW):
        same_purpose = findings.c.kind == command.content.partition(" ")[0].lower()
        here = findings.c.project_id == command.project_id, findings.c.agent == command.agent
        if not _is_found(connection, same_purpose, *here):
            take_back(connection, command)


def _replay(
    connection: Connection, workspaces: Workspaces, stored: list[Memory], work: list[tuple[Session, list[Write]]]
) -> dict[str, _Rule]:
    """Learn the rules from nothing, undo all of that, and return by id the rules that it gave."""
    with connection.begin_nested() as trial:
        for rule in stored:
            if current := memories.named(connection, rule.uid):
                take_back(connection, current)
        connection.execute(delete(findings).where(findings.c.kind.in_(_RULE_KINDS)))
        for session, writes in work:
            writer = DerivedWriter(connection, session, workspaces)
            for write in writes:
                write(writer)
        wanted = {rule.uid: (rule, _cited(connection, rule)) for rule in _replayable(connection, SIGNAL)}
        trial.rollback()
    return wanted


def _store(connection: Connection, rule: Memory, evidence: list[int]) -> None:
    old = memories.named(connection, rule.uid)
    if old is None:
        saving.add(connection, rule, evidence)
        return
    # The state of the files that it names was noted at the time, and cannot be had again.
    rule = replace(rule, id=old.id, details=rule.details | old.details, private=old.private)
    if rule != old:
        saving.change(connection, old, rule)
        connection.execute(delete(sources).where(sources.c.memory_id == old.id))
        saving.cite(connection, rule, evidence)


def _replayable(connection: Connection, source_type: str) -> Iterator[Memory]:
    """Yield the records of one type that only rules have touched, and whose events are distilled on this machine."""
    table = schema.memories.c
    cites_own_event = exists().where(
        sources.c.memory_id == table.id,
        events.c.id == sources.c.event_id,
        sessions.c.id == events.c.session_id,
        sessions.c.owner == LOCAL_OWNER,
    )
    ours = table.source_type == source_type, table.made_by == RULES, table.owner == LOCAL_OWNER
    return (memory for memory in memories.where(connection, *ours, cites_own_event) if is_derived(connection, memory))


def _cited(connection: Connection, memory: Memory) -> list[int]:
    return list(connection.scalars(select(sources.c.event_id).where(sources.c.memory_id == memory.id)))


def _newest_event(connection: Connection) -> int:
    return connection.scalar(select(events.c.id).order_by(events.c.id.desc()).limit(1)) or 0


def _is_found(connection: Connection, *conditions: ColumnElement[bool]) -> bool:
    return connection.scalar(select(findings.c.kind).where(*conditions).limit(1)) is not None
