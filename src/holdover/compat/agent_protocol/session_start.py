"""Runs `session_start`, which gives an agent its context as JSON."""

import time
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, select

from holdover.collab import documents, messages, vaults
from holdover.collab.actors import Actor
from holdover.collab.documents import PROTECTED
from holdover.compat.agent_protocol import budget, shapes
from holdover.compat.agent_protocol.requests import Start
from holdover.compat.agent_protocol.runs import RequestContext, checkpointed_at
from holdover.errors import HoldoverError
from holdover.events import SessionStarted, to_iso
from holdover.handover.builder import Handover
from holdover.handover.overview import LASTING, Overview
from holdover.handover.profiles import PROFILES
from holdover.memory.staleness import Judge
from holdover.sessions import delivered, records
from holdover.sessions.records import Session
from holdover.store.memories import Memory
from holdover.store.schema import sessions

_DISTILLING_SECONDS = 0.3
_VAULTS = 20
_GUIDANCE = "This is your first connection. Introduce yourself, as the soul document has it, and say what you can do."


def session_start(request: RequestContext, asked: Start) -> dict[str, Any]:
    """Build the context without the write lock, and then note it as given.

    A refusal takes back the session, and leaves the messages waiting.
    """
    # So that a test which passed a moment ago has completed its task.
    request.services.distiller.catch_up(time.monotonic() + _DISTILLING_SECONDS)
    with request.services.database.read() as connection:
        connector = request.connector(session := request.find(connection, guess=False))
        if not connector.is_recorded:
            raise HoldoverError("project: it is switched off, so it has no sessions and no context")
        connector.session = session
        actor = request.actor(connection, session)
        overview = Overview(connection, replace(actor, harness=connector.harness), PROFILES[asked.mode])
        is_first = _is_first(connection, actor.agent, session)
        reader = connector.reader(connection)
        brief = Handover()
        if asked.mode != "none":
            brief = request.services.handovers(connection).recovery(reader, overview.previous)
        judge = Judge(request.memory_service.journal.workspaces, reader.project_id, reader.workspace)
        sections = _sections(overview, asked, judge, is_first=is_first) | {
            "recoveryBrief": [brief.text] if brief.text else []
        }
        label, other_tasks = overview.label(actor.agent, connector.harness), overview.other_open_tasks()
        told = records.find(connection, brief.follows, actor.agent) if brief.follows else None
        erasure = delivered.last_erasure(connection)
    with request.services.database.write() as connection:
        if "remember" in request.caller.permissions:
            connector, session = request.enter(connection, guess=False)
            if session.has_ended:
                connector.record_in(connection, connector.event(SessionStarted("resume")))
                session = connector.session or session
        actor = request.actor(connection, session)
        waiting = messages.waiting(connection, actor)
        sections["pendingMessages"] = [message.shown() for message in waiting]
        sections["vaults"] = sections["vaults"] or _vaults(connection, actor)
        fixed = {"agentLabel": label, "agentRunId": session and session.key, "mode": asked.mode}
        reply = budget.fit(
            fixed | {"isFirstConnection": is_first, "otherOpenTaskCount": other_tasks},
            sections,
            asked.max_response_chars,
        )
        given = (message.id for message in waiting if message.shown() in reply["pendingMessages"])
        messages.mark_read(connection, given, actor.name, actor.at)
        if session:
            _note(connection, session, reply, brief)
            occasion = delivered.Occasion(
                delivered.PROTOCOL, asked.max_response_chars, erasure, told.id if told else None
            )
            content = budget.as_items(reply, brief.content)
            delivered.keep_copy(connection, session, occasion, content, actor.at, budget.length(reply))
    return reply


def _vaults(connection: Connection, actor: Actor) -> list[dict[str, Any]]:
    return [vault.shown() for vault in vaults.listing(connection, actor)[:_VAULTS]]


def _is_first(connection: Connection, agent: str, session: Session | None) -> bool:
    """Return whether this is the agent's first connection. A retry of the first start is still the first."""
    others = select(sessions.c.id).where(sessions.c.agent == agent, sessions.c.id != (session.id if session else 0))
    return not connection.scalar(others.limit(1)) and not (session and checkpointed_at(connection, session))


def _sections(overview: Overview, asked: Start, judge: Judge, *, is_first: bool) -> dict[str, list[Any]]:
    connection, actor, short = overview.connection, overview.actor, asked.summary_only

    def shown(memory: Memory) -> dict[str, Any]:
        return shapes.of_memory(memory, summary_only=short, stale=judge.remark(memory))

    available = documents.names(connection, actor)
    named = [name.lower() for name in asked.documents]
    if unknown := [name for name in named if name not in (*PROTECTED, *available)]:
        allowed = ", ".join(dict.fromkeys((*PROTECTED, *available)))
        raise HoldoverError(f"documents: there is no {unknown[0][:64]!r}. Give any of: {allowed}")
    wanted = dict.fromkeys([*named, *(PROTECTED if is_first else ())])
    changes = None if is_first else overview.changes()
    of_tasks = {
        "activeTasks": overview.active_tasks(),
        "tasksAutoCompleted": overview.completed_tasks(),
        "tasksSuggestedDone": overview.suggested_tasks(),
    }
    return {
        **{name: [shapes.of_task(task, summary_only=short) for task in found] for name, found in of_tasks.items()},
        **{name: list(map(shown, found)) for name, found in _memories(overview).items()},
        "guidance": [_GUIDANCE] if is_first else [],
        "documents": [documents.read(connection, actor, name).shown() for name in wanted if name in available],
        "availableDocuments": available,
        # A project that is new has no vault until the session is recorded.
        "vaults": _vaults(connection, actor) if actor.project_id != -1 else [],
        "recentAgents": [
            {
                "agentId": peer.agent,
                "label": peer.label,
                "lastActiveAt": to_iso(peer.seen_at),
                "lastSessionSummary": peer.summary and shown(peer.summary)["content"],
            }
            for peer in overview.peers()
        ],
        "changesSinceLastSession": [
            {
                "since": to_iso(each.since),
                "summary": each.sentence or "nothing",
                "newMemories": each.memories,
                "newTasks": each.tasks,
                "completedTasks": each.completed,
                "updatedDocuments": each.documents,
            }
            for each in filter(None, [changes])
        ],
    }


def _memories(overview: Overview) -> dict[str, list[Memory]]:
    """Return the sections of memories. The mode limits three of them, and `pinned` has the pins that they lack."""
    pins, profile = overview.pins, overview.profile
    constraints = [pin for pin in pins if pin.type == "constraint"] + overview.constraints()
    constraints.sort(key=lambda memory: not memory.is_protected)
    facts = [pin for pin in pins if pin.kind == "memory" and pin.type in LASTING] + overview.facts()
    sections = {
        "recentSessions": overview.episodes(),
        "importantFacts": facts[: profile.facts],
        "constraints": constraints[: profile.constraints],
    }
    listed = {memory.uid for found in sections.values() for memory in found}
    return sections | {"pinned": [pin for pin in pins if pin.uid not in listed]}


def _note(connection: Connection, session: Session, reply: dict[str, Any], brief: Handover) -> None:
    """Note what the session was handed. What was clipped does not count."""
    context = reply["sessionContext"]
    given = (each for name in budget.OF_MEMORIES for each in context[name])
    delivered.note(connection, session, [each["shortId"] for each in given if "clipped" not in each], "injected")
    if brief.follows and reply["recoveryBrief"]:
        records.change(connection, session, previous_key=brief.follows, briefed=True)
