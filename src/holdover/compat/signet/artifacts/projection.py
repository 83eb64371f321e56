"""Renders `MEMORY.md`. The same store gives the same text, until a session passes out of the last 30 days."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from holdover.access.readers import Reader
from holdover.compat.signet.artifacts.tree import SummaryTree
from holdover.events import DAY, to_iso
from holdover.memory import format
from holdover.sessions.records import Session
from holdover.store import memories, schema
from holdover.store.memories import OF_RUN, Memory
from holdover.text.quoting import clip

_LEDGER = 30 * DAY
_LEDGER_ROWS = 40
_HEAD_TYPES = ("fact", "decision")
_THREADS = 6
_PIN_CHARS = 2000
_INDEXED_SESSIONS = 1000


@dataclass(frozen=True, slots=True)
class Projection:
    """The text of a `MEMORY.md`, and the number of recent sessions behind it."""

    text: str
    index: str
    """Its last section."""
    sessions: int


def render(connection: Connection, reader: Reader, at: int) -> Projection:
    tree = SummaryTree(connection, reader, most=_INDEXED_SESSIONS)
    recent = [session for session in tree.sessions if (session.active_at or session.started_at) > at - _LEDGER]
    threads = list({session.project_id: session for session in reversed(recent)}.values())
    threads = sorted(threads, key=lambda session: -session.position)[:_THREADS]

    def where(project_id: int | None) -> str:
        return clip(tree.project_names.get(project_id, "no project"), 60)

    def line(memory: Memory) -> str:
        place = f" ({where(memory.project_id)})" if memory.project_id else ""
        chars = _PIN_CHARS if memory.pinned else 240
        return f"- [{memory.alias}] {memory.type}{place}: {format.agent_mark(memory)}{clip(memory.content, chars)}"

    def thread(session: Session) -> list[str]:
        work = memories.latest(connection, reader.agent, session.project_id, OF_RUN, 8)
        titles = [f"- [{memory.alias}] {clip(memory.content.partition(chr(10))[0], 160)}" for memory in work]
        return [f"### {where(session.project_id)}", f'Latest: [{session.alias}] "{clip(session.title, 160)}"', *titles]

    pins = memories.where(connection, *reader.own(schema.memories), *memories.PINNED)
    pins.sort(key=lambda memory: (not memory.is_protected, -memory.importance, -memory.created_at))
    head = [pin for pin in pins if pin.type in _HEAD_TYPES] + _durable(connection, reader, _HEAD_TYPES, 15)
    durable = [pin for pin in pins if pin.type not in _HEAD_TYPES]
    durable += _durable(connection, reader, ("constraint", "preference", "procedure"), 30)
    months = tree.periods("epoch")[:24]
    sections = {
        "Global Head (Tier 1)": list(map(line, head)),
        "Thread Heads (Tier 2)": [text for session in threads for text in thread(session)],
        "Session Ledger (Last 30 Days)": [
            f"- {to_iso(s.started_at)[:10]} [{s.alias}] {clip(s.harness, 30)}, {where(s.project_id)}: "
            f'"{clip(s.title, 120)}"'
            for s in recent[:_LEDGER_ROWS]
        ],
        "Open Threads": [
            f"- [{session.alias}] {where(session.project_id)}: {clip(step, 240)}"
            for session in threads
            for step in tree.summary(session).next_steps.splitlines()[:5]
        ],
        "Durable Notes & Constraints": list(map(line, durable)),
        "Temporal Index": [
            *(f"- id={node.id} kind={node.kind} {tree.heading(node)}" for node in months),
            *(f"- id={session.uid} kind=session [{session.alias}]" for session in recent[:10]),
        ],
    }
    blocks = ["\n".join([f"## {name}", "", *(lines or ["None."])]) for name, lines in sections.items()]
    top = "# Memory\n\nA record of earlier sessions, written by Holdover. `holdover show ID` expands an id in brackets."
    return Projection("\n\n".join([top, *blocks]) + "\n", blocks[-1], len(recent))


def _durable(connection: Connection, reader: Reader, types: tuple[str, ...], most: int) -> list[Memory]:
    """Return the most important memories of these types that are not pinned."""
    table = schema.memories
    ours = *reader.own(table), table.c.kind == "memory", table.c.type.in_(types)
    rank = table.c.importance.desc(), table.c.created_at.desc(), table.c.id
    # Chosen from the index alone, which has all of these columns.
    best = select(table.c.id).where(*ours, memories.CURRENT, ~table.c.pinned, table.c.importance >= 0.55)
    ids = connection.scalars(best.order_by(*rank).limit(most)).all()
    return sorted(memories.where(connection, table.c.id.in_(ids)), key=lambda memory: ids.index(memory.id))
