"""Keeps or drops a lesson for a person. Neither is undone when records are derived again."""

import shlex
from dataclasses import replace

from sqlalchemy import Connection

from holdover.access import audit
from holdover.access.callers import Caller
from holdover.errors import NotFoundError
from holdover.learning import pitfalls
from holdover.learning.lessons import candidates, judging, listing
from holdover.learning.lessons.candidates import Candidate
from holdover.learning.writer import DerivedWriter
from holdover.memory import edits, protection, saving
from holdover.memory.service import MemoryService
from holdover.sessions import markers, records
from holdover.store.memories import PITFALL, Memory
from holdover.store.schema import findings

_KEPT_IMPORTANCE = 0.95


def keep(memory_service: MemoryService, caller: Caller, project_id: int | None, name: str) -> str:
    """Have a lesson handed to every session, and return the id that it has from now on."""
    _check_is_person(caller, "keep", name)
    with memory_service.database.write() as connection:
        found = _named(connection, project_id, caller.agent, name)
        if isinstance(found, Memory) and found.source_type == PITFALL:
            pitfalls.keep(connection, kept := found)
        elif isinstance(found, Memory):
            saving.change(connection, found, kept := _as_kept(connection, found))
        else:
            session = records.by_id(connection, found[0].mark.session_id)
            assert session is not None
            rule = judging.as_rule(DerivedWriter(connection, session, memory_service.journal.workspaces), found[0])
            kept = saving.add(connection, _as_kept(connection, rule), [found[0].mark.event_id])
            for candidate in found:
                judging.tie(connection, candidate, kept)
        audit.record(connection, caller, "keep", memory_service.clock(), [kept.uid])
    return kept.alias


def drop(memory_service: MemoryService, caller: Caller, project_id: int | None, name: str) -> None:
    """Remove a lesson in all of its wordings. The prompts stay, and it is learned again only if it is said again."""
    _check_is_person(caller, "drop", name)
    at = memory_service.clock()
    with memory_service.database.write() as connection:
        found = _named(connection, project_id, caller.agent, name)
        if isinstance(found, Memory) and found.source_type == PITFALL:
            pitfalls.drop(connection, found)
            audit.record(connection, caller, "drop", at, [found.uid])
            return
        if isinstance(found, Memory):
            tied = candidates.marks(connection, project_id or -1, caller.agent, findings.c.memory_id == found.id)
            wordings = candidates.read(connection, project_id or -1, caller.agent, tied)
            uids = {found.uid, *(each.uid for each in wordings)}
            saving.erase(connection, found, "forgotten")
            saving.reinstate(connection, found)
        else:
            uids = {found[0].uid}
        for uid in uids:
            markers.forget_memory(connection, uid, at)
        audit.record(connection, caller, "drop", at, sorted(uids))


def _check_is_person(caller: Caller, verb: str, name: str) -> None:
    if not caller.person:
        command = shlex.join(["holdover", "lessons", verb, name[:80]])
        raise protection.refusal(f"Only the user can {verb} a lesson.", command)


def _named(connection: Connection, project_id: int | None, agent: str, name: str) -> Memory | list[Candidate]:
    """Return the lesson's memory, or each time that the candidate was said."""
    of_pitfalls = (pitfall.memory for pitfall in pitfalls.of_project(connection, project_id, agent))
    for memory in (*listing.rules(connection, project_id, agent), *of_pitfalls):
        if name in (memory.alias, memory.uid):
            return memory
    if said := listing.open_candidates(connection, project_id, agent).get(name):
        return said
    raise NotFoundError(f"this project has no lesson {name[:80]!r}. `holdover lessons` lists them.")


def _as_kept(connection: Connection, rule: Memory) -> Memory:
    """Return the rule as a person's own, which is not derived again. Its readers stay the same."""
    is_private = not edits.has_other_readers(connection, rule)
    return replace(rule, made_by="", private=is_private, importance=max(rule.importance, _KEPT_IMPORTANCE))
