"""Expires old tool output. The call itself stays, and so does the error line of a failure."""

from dataclasses import replace

from sqlalchemy import Connection, select

from holdover.analysis.commands.errors import error_line
from holdover.analysis.commands.result import result_of
from holdover.events import ToolCall
from holdover.sessions import journal, records
from holdover.store.database import fact, made_at, set_fact
from holdover.store.memories import Memory
from holdover.store.schema import events, sources

EXPIRED = "[output expired]"

_PASSED = "expired_through"
_BATCH = 100


def expire_some(connection: Connection, stored_before: int) -> bool:
    """Expire the output of the next batch of old events, and return whether there may be more.

    Age counts from when an event was stored, so an import of old sessions stays whole.
    """
    query = select(events).where(events.c.id > expired_through(connection)).order_by(events.c.id).limit(_BATCH)
    passed = []
    for row in connection.execute(query).all():
        if (made_at(row.uid) or row.at) >= stored_before:
            break
        passed.append(row.id)
        if isinstance(call := records.load_body(row), ToolCall) and call.output and not call.output.endswith(EXPIRED):
            journal.rewrite_event(connection, row, replace(call, output=_telling_lines(call) + EXPIRED))
    if passed:
        set_fact(connection, _PASSED, str(passed[-1]))
    return len(passed) == _BATCH


def _telling_lines(call: ToolCall) -> str:
    """Return the lines to keep of an output, so that the call is still judged as it was."""
    result = result_of(call)
    error = error_line(call.output) if result.verdict == "failed" else ""
    return "".join(f"{line}\n" for line in dict.fromkeys((error, result.deciding_line)) if line)


def has_lost_evidence(connection: Connection, memory: Memory) -> bool:
    """True if output that the memory was derived from has expired."""
    if not (through := expired_through(connection)):
        return False
    cited = select(events.c.id).join(sources, sources.c.event_id == events.c.id).where(sources.c.memory_id == memory.id)
    return bool(connection.scalar(cited.where(events.c.id <= through, events.c.body.contains(EXPIRED)).limit(1)))


def expired_through(connection: Connection) -> int:
    """Return the id of the last event whose output may have gone."""
    return int(fact(connection, _PASSED) or 0)
