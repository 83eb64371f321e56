"""Finds the event that each piece of a handed text came from."""

import re
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, func, select

from holdover.analysis.commands.purpose import files_shown
from holdover.analysis.commands.result import result_of
from holdover.events import Note, Plan, Prompt, Reply, ToolCall
from holdover.sessions import records
from holdover.sessions.records import Session
from holdover.store.schema import documents, events, sources
from holdover.text.quoting import escape
from holdover.viewer import entries
from holdover.viewer.entries import Entry
from holdover.viewer.handed import Piece, Section

# A brief is mostly of the latest events. What is further back than this is left without a link.
_EVENTS, _PROMPTS, _SESSIONS = 1500, 1000, 3
_QUOTED_CHARS = 60
_DOCUMENT = re.compile(r"## Document: (\S+)\nVersion ([0-9]{1,9}),")


def trace(connection: Connection, parts: Sequence[Section], session: Session | None, position: int) -> None:
    """Fills in the pieces' sources, from `session` up to `position` and from the sessions that it continued."""
    wanted = [
        piece for part in parts for line in part.lines for piece in line.pieces if piece.quotes and not piece.source
    ]
    for _ in range(_SESSIONS):
        if session is None or not wanted:
            return
        for of_prompts in (True, False):
            if left := [piece for piece in wanted if (piece.quotes == "prompt") == of_prompts]:
                _match(left, _latest(connection, session, position, only_prompts=of_prompts))
        wanted = [piece for piece in wanted if not piece.source]
        previous = records.find(connection, session.previous_key, session.agent) if session.previous_key else None
        session = previous if previous and previous.project_id == session.project_id else None


def origins(connection: Connection, parts: Sequence[Section]) -> dict[str, str]:
    """For each memory that is named, the last event that it was derived from."""
    named = (line.origin for part in parts for line in part.lines)
    ids = [int(alias[1:]) for alias in named if re.fullmatch(r"m[0-9]+", alias)]
    lasts = select(sources.c.memory_id, func.max(sources.c.event_id)).where(sources.c.memory_id.in_(ids))
    return {f"m{memory}": f"e{event}" for memory, event in connection.execute(lasts.group_by(sources.c.memory_id))}


def trace_documents(connection: Connection, parts: Sequence[Section], project_id: int | None) -> None:
    """A document's lines come from one version of it."""
    for part in parts:
        if found := _DOCUMENT.match("\n".join(line.text for line in part.lines[:2])):
            column = documents.c
            query = select(column.id).where(column.name == found[1], column.version == int(found[2]))
            query = query.where(column.project_id.is_(None) | (column.project_id == project_id))
            if version := connection.scalar(query.order_by(column.project_id.is_(None)).limit(1)):
                for line in (line for line in part.lines[1:] if line.text.strip("> ")):
                    line.pieces[0].source = f"d{version}"


def _latest(connection: Connection, session: Session, position: int, *, only_prompts: bool) -> Iterator[Entry]:
    query = select(events).where(events.c.session_id == session.id, events.c.position <= position)
    if only_prompts:
        query = query.where(records.STEERS, events.c.kind == Prompt.kind)
    with connection.execute(
        query.order_by(events.c.position.desc()).limit(_PROMPTS if only_prompts else _EVENTS)
    ) as rows:
        yield from (entries.of_row(session, row) for row in rows)


def _match(pieces: list[Piece], latest: Iterator[Entry]) -> None:
    left = [(piece, _start_of(piece)) for piece in pieces]
    for entry in latest:
        offered = _offered(entry, {piece.quotes for piece, _ in left})
        for piece, start in left:
            if piece.quotes in offered and start in offered[piece.quotes]:
                piece.source = entry.alias
        if not (left := [each for each in left if not each[0].source]):
            return


def _start_of(piece: Piece) -> str:
    """What its event must hold. The middle of a quotation may have been cut out."""
    if piece.quotes in ("plan", "call"):
        return ""
    if piece.quotes == "file":
        return f"/{piece.text.lstrip('/')}\n"
    whole = _plain(max(piece.text.split("…"), key=len))
    return (
        f"\n{whole}\n" if piece.quotes == "command" else whole if piece.quotes == "failure" else whole[:_QUOTED_CHARS]
    )


def _offered(entry: Entry, kinds: set[str]) -> dict[str, str]:
    """By kind of quotation, the text in which one from this event would be found."""
    body = entry.body
    if isinstance(body, ToolCall):
        paths = body.paths or (files_shown(body.command, "/") if body.command and "file" in kinds else ())
        found = {"file": "".join(f"/{escape(path)}\n" for path in paths)} | ({} if entry.subagent else {"call": ""})
        if body.command and kinds & {"command", "failure"}:
            command = f"\n{_plain(body.command)}\n"
            failed = body.outcome != "ok" or ("failure" in kinds and result_of(body).verdict == "failed")
            found["failure" if failed else "command"] = command
        return found
    if entry.subagent or entry.kind not in kinds:
        return {}
    return {
        entry.kind: ""
        if isinstance(body, Plan)
        else _plain(body.text)
        if isinstance(body, Prompt | Reply | Note)
        else ""
    }


def _plain(text: str) -> str:
    """Instructions are quoted without their emphasis."""
    return " ".join(escape(text).replace("*", "").casefold().split())
