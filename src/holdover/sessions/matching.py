"""Finds the stored event that an arriving event duplicates, since hooks and transcripts report the same things."""

import hashlib
import json
from dataclasses import replace
from typing import Any, get_args

from sqlalchemy import Connection, Row, bindparam, func, or_, select

from holdover.events import OUTPUT_NOT_SEEN, SECOND, Body, Compaction, Event, Prompt, Reply, Sender, ToolCall, is_copy
from holdover.sessions.records import dump_body, load_body
from holdover.store.prepared import Prepared
from holdover.store.schema import events

Stored = Row[*tuple[Any, ...]]

# A transcript row is written within moments of its hook. One that is much older is an earlier, identical event.
_SKEW = 5 * SECOND

_OF_SESSION = select(events).where(events.c.session_id == bindparam("session"))
_BY = {name: Prepared(_OF_SESSION.where(events.c[name] == bindparam("value"))) for name in ("uid", "ref", "source_row")}
_BY["delivery"] = Prepared(
    select(events).where(events.c.delivery == bindparam("value"), events.c.kind == bindparam("kind"))
)
_ALIKE = _OF_SESSION.where(events.c.digest == bindparam("digest")).order_by(events.c.position + 0)
_ALIKE_WITHOUT_ROW = Prepared(_ALIKE.where(events.c.source_row.is_(None)))
_ALIKE_FOR_HOOK = Prepared(_ALIKE.where(or_(events.c.delivery.is_(None), events.c.turn == bindparam("turn"))))
_ALIKE_AT_ONCE = Prepared(_ALIKE.where(func.abs(events.c.at - bindparam("at")) < SECOND))
_OPENER_WITHOUT_ROW = Prepared(
    _OF_SESSION.where(events.c.position >= bindparam("since"), events.c.position <= bindparam("until"))
    .where(events.c.kind == Prompt.kind, events.c.turn == bindparam("turn"), events.c.source_row.is_(None))
    .where(events.c.ref.is_(None))
    .order_by(events.c.position)
)
_PRECEDING = Prepared(
    _OF_SESSION.where(events.c.position <= bindparam("position"))
    .order_by(events.c.position.desc(), events.c.id.desc())
    .limit(1)
)


def text_digest(text: str) -> str:
    """Return a digest of a text that ignores white space, in which two renderings may differ."""
    return hashlib.blake2b("".join(text[:20_000].split()).encode(errors="replace"), digest_size=8).hexdigest()


def digest(event: Event) -> str | None:
    """Return a digest of what every source agrees on. Return None if the harness gave the event an id."""
    body = event.body
    if event.ref:
        return None
    if isinstance(body, Prompt | Reply):
        return text_digest(body.kind + body.text)
    if event.known_by_input and isinstance(body, ToolCall):
        return text_digest(body.name + json.dumps(body.arguments, sort_keys=True))
    return text_digest(body.kind + (body.phase if isinstance(body, Compaction) else dump_body(body)))


def find(connection: Connection, session_id: int, event: Event, alike: str | None) -> Stored | None:
    """Return the stored row of an arriving event, by its ids or else by `alike`, its digest.

    Return None if it is new.
    """
    parameters = {"session": session_id, "kind": event.body.kind, "digest": alike, "turn": event.turn}
    ids = {"uid": event.id, "ref": event.ref}
    if not event.ref:
        ids |= {"delivery": event.delivery, "source_row": event.row}
    for name, value in ids.items():
        if value and (stored := _BY[name].first(connection, parameters | {"value": value})):
            return stored
    if event.ref:
        return None
    if event.row:
        return _for_row(connection, event, parameters)
    return _for_hook(connection, event, parameters) if event.delivery else None


def _for_row(connection: Connection, event: Event, parameters: dict[str, Any]) -> Stored | None:
    """Match a transcript's event to the earliest like it that a hook reported and that no other row has matched."""
    candidates = _ALIKE_WITHOUT_ROW.run(connection, parameters)
    any_turn = not event.turn or isinstance(event.body, Compaction)
    found = next((row for row in candidates if any_turn or row.turn in (event.turn, None)), None)
    if found is None and event.turn and isinstance(event.body, Prompt) and event.body.via == "typed":
        # The harness may have expanded the prompt between the hook and the transcript.
        window = {"since": event.at - 12 * _SKEW, "until": event.at + 12 * _SKEW}
        opener = _OPENER_WITHOUT_ROW.first(connection, parameters | window)
        return opener if opener and _may_expand_to(load_body(opener), event.body) else None
    return found


def _may_expand_to(hooked: Body, written: Prompt) -> bool:
    """Return false where the harness wrote a row of its own into the turn that a prompt of the user's opened."""
    if not isinstance(hooked, Prompt) or written.sender not in ("harness", "agent") or hooked.sender == written.sender:
        return True
    return hooked.text in written.text


def _for_hook(connection: Connection, event: Event, parameters: dict[str, Any]) -> Stored | None:
    """Match a hook's event to the hook that it retries, or else to the earliest unmatched one from the transcript."""
    body = event.body
    # Without a turn's id, only the time tells a second hook from a second prompt.
    at_once = event.may_be_doubled and not event.turn and isinstance(body, Prompt)
    if at_once and (twin := _ALIKE_AT_ONCE.first(connection, parameters | {"at": event.at})):
        return twin
    if isinstance(body, Prompt | Reply | Compaction) or event.known_by_input:
        # One turn can be compacted many times, and can make one call many times.
        by_turn = event.turn and isinstance(body, Prompt | Reply)
        candidates = _ALIKE_FOR_HOOK.run(connection, parameters)
        if by_turn and (same := next((row for row in candidates if row.turn == event.turn), None)):
            return same
        for row in candidates:
            stored = load_body(row)
            waited = isinstance(stored, Prompt) and stored.via == "queued"
            near = waited or row.at >= event.at - _SKEW or (event.turn and row.turn == event.turn)
            if row.delivery is None and near and not (by_turn and row.turn):
                return row
    if isinstance(body, Prompt) or (event.known_by_input and isinstance(body, ToolCall)):
        return None  # Two identical prompts are two events, and so are two runs of one command.
    last = _PRECEDING.first(connection, parameters | {"position": event.position})
    return last if last and (last.digest, last.turn) == (parameters["digest"], event.turn) else None


def merged(stored: Body, arrived: Event) -> Body:
    """Return a stored body combined with another report of it.

    A later source may add to an event. It never takes away.
    """
    body = arrived.body
    match stored, body:
        case ToolCall(), ToolCall(name=""):
            return _with_late_result(stored, body)
        case ToolCall(outcome="unknown"), ToolCall():
            return body
        case ToolCall(outcome="failed"), ToolCall(outcome="rejected"):
            return body
        case Compaction(), Compaction():
            return replace(stored, trigger=stored.trigger or body.trigger, text=stored.text or body.text)
        case Prompt(), Prompt():
            better = max(stored, body, key=lambda prompt: get_args(Sender).index(prompt.sender))
            base = body if arrived.row and not (stored.after and body.via == "queued") else stored
            about = better.about if better.sender == "template" else base.about
            return replace(
                base, text=stored.text, about=about, sender=better.sender, copied=stored.copied or body.copied
            )
    if isinstance(stored, Reply | ToolCall) and is_copy(body):
        return replace(stored, copied=True)
    return stored


def _with_late_result(call: ToolCall, result: ToolCall) -> ToolCall:
    """Complete a call that ran in the background. Its exit status and its output may be reported apart."""
    if call.outcome == "unknown":
        # Privacy may have put a notice in place of the output.
        return replace(call, outcome=result.outcome, exit_code=result.exit_code, output=call.output or result.output)
    return replace(call, output=result.output) if call.output == OUTPUT_NOT_SEEN else call
