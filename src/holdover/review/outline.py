"""Divides a stretch of a session into turns without reading its tool calls, which are most of its bytes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, case, select

from holdover.analysis.prompts import authorship
from holdover.events import Plan, Prompt, Reply, ToolCall
from holdover.sessions import records
from holdover.sessions.records import END, Session
from holdover.store.prepared import Prepared
from holdover.store.schema import events, markers

# A prompt such as "yes" leans on those before it.
_EARLIER_PROMPTS = 8
_LATER_PROMPTS = 4

_OF_SESSION = events.c.session_id == bindparam("session")
_PROMPTS = select(events.c.position).where(_OF_SESSION, records.steers_as(Prompt.kind)).limit(1)
_EARLIER = Prepared(
    _PROMPTS.where(events.c.position <= bindparam("position"))
    .order_by(events.c.position.desc())
    .offset(_EARLIER_PROMPTS)
)
_LATER = Prepared(
    _PROMPTS.where(events.c.position > bindparam("position")).order_by(events.c.position).offset(_LATER_PROMPTS)
)
_STEPS = Prepared(
    select(events.c.id, events.c.uid, events.c.kind, events.c.position, events.c.at, events.c.turn, events.c.subagent)
    .add_columns(case((events.c.kind == Prompt.kind, events.c.body)).label("body"))
    .where(_OF_SESSION, events.c.position >= bindparam("start"), events.c.position < bindparam("stop"))
    .order_by(events.c.position, events.c.id)
)
_GAPS = Prepared(
    select(markers.c.scope, markers.c.since).where(
        markers.c.session_key == bindparam("key"),
        markers.c.agent == bindparam("agent"),
        (markers.c.scope == "stretch") | ((markers.c.scope == "event") & markers.c.value.like("prompt:%")),
    )
)
_WORK = (Prompt.kind, ToolCall.kind, Reply.kind, Plan.kind)


class Entry(NamedTuple):
    """An event of a turn. Only a prompt comes with its body."""

    alias: str
    uid: str
    kind: str
    position: int
    at: int
    is_subagents: bool
    prompt: Prompt | None


@dataclass(slots=True)
class TurnOutline:
    """A typed prompt, and the prompts, tool calls, replies and plans that follow it up to the next."""

    entries: list[Entry] = field(default_factory=list)
    follows_gap: bool = False
    """Whether something before it was hidden or forgotten, so that earlier prompts do not explain it."""

    @property
    def prompt(self) -> Prompt | None:
        """The prompt that opened it, unless that is not recorded."""
        return self.entries[0].prompt

    def own(self, kind: str) -> list[Entry]:
        """List its entries of one kind, without those of sub-agents."""
        return [entry for entry in self.entries if entry.kind == kind and not entry.is_subagents]

    @property
    def closing_reply(self) -> Entry | None:
        """The agent's last reply, if it made no tool call after that."""
        own = (entry for entry in reversed(self.entries) if not entry.is_subagents)
        last = next((entry for entry in own if entry.kind in (Reply.kind, ToolCall.kind)), None)
        return last if last and last.kind == Reply.kind else None


def turns_around(connection: Connection, session: Session, first: int, last: int) -> list[TurnOutline]:
    """Outline the turns between two positions, and a few on either side. Rewound turns are left out."""
    earlier = _EARLIER.first(connection, {"session": session.id, "position": first})
    later = _LATER.first(connection, {"session": session.id, "position": last})
    bounds = {"start": earlier.position if earlier else -END, "stop": later.position if later else END}
    rewound = records.rewound_stretches(connection, session)
    gaps = _GAPS.run(connection, {"key": session.key, "agent": session.agent})
    hidden_from, has_lost_prompt = [], False
    for gap in gaps:
        hidden_from += [gap.since] if gap.scope == "stretch" else []
        has_lost_prompt |= gap.scope == "event"

    turns: list[TurnOutline] = []
    harness_turn = None
    for row in _STEPS.run(connection, {"session": session.id, **bounds}):
        if row.kind not in _WORK or any(row.position in stretch for stretch in rewound):
            continue
        body = records.load_body(row) if row.kind == Prompt.kind and not row.subagent else None
        prompt = body if isinstance(body, Prompt) and not authorship.is_noise(body) else None
        previous = turns[-1].entries[-1] if turns else None
        follows_gap = previous is not None and any(previous.position < at <= row.position for at in hidden_from)
        if has_lost_prompt and previous and row.kind != Prompt.kind:
            # Without the harness's ids for turns, the forgotten prompt may have come after any reply.
            follows_gap |= row.turn != harness_turn if row.turn and harness_turn else previous.kind == Reply.kind
        if not turns or follows_gap or (prompt and prompt.via == "typed"):
            turns.append(TurnOutline(follows_gap=follows_gap))
        harness_turn = row.turn if row.kind == Prompt.kind else row.turn or harness_turn
        turns[-1].entries.append(
            Entry(f"e{row.id}", row.uid, row.kind, row.position, row.at, bool(row.subagent), prompt)
        )
    return turns


def reply_texts(connection: Connection, replies: Sequence[Entry]) -> list[str]:
    """Read the texts of these replies, in the order given."""
    bodies = records.bodies_by_alias(connection, [entry.alias for entry in replies]) if replies else {}
    return [body.text if isinstance(body := bodies.get(entry.alias), Reply) else "" for entry in replies]
