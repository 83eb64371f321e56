"""Shapes observations, summaries, prompts and tool calls as claude-mem's rows, for its routes and its tools."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Select, case, func, select

from holdover.access.callers import Caller
from holdover.access.readers import Reader
from holdover.events import Prompt, ToolCall, to_iso
from holdover.memory import requests
from holdover.memory.protection import AGENT_LABEL
from holdover.memory.requests import Asked, Name, Names, Search, Text
from holdover.memory.service import MemoryService
from holdover.sessions import records
from holdover.store import memories, schema
from holdover.store.memories import Memory
from holdover.store.schema import events, projects, sessions
from holdover.text.quoting import clip

Row = dict[str, Any]
Id = Annotated[int, Field(ge=0, lt=1 << 62)]
Limit = Annotated[int, Field(ge=1, le=1 << 31)]
Offset = Annotated[int, Field(ge=0, le=1 << 31)]
Order = Literal["relevance", "date_desc", "date_asc"]
MAX_ROWS = 200
SAVED = "claude-mem"
"""The source type of a memory that was saved in this dialect, where it counts as an observation."""
_SUMMARY_FIELDS = ("request", "investigated", "learned", "completed", "next_steps", "notes")
_PLATFORMS = {"claude-code": "claude"}
_WITHOUT_SESSION = "claude-code"
_TABLE = schema.memories.c
OBSERVATIONS = (_TABLE.kind == "observation") | (_TABLE.source_type == SAVED)
SUMMARIES = (_TABLE.kind == "summary") & (_TABLE.source_type == memories.OF_TURN)


class Query(Asked):
    """A search, as claude-mem's clients spell it."""

    query: Text = ""
    limit: Limit = 20
    offset: Offset = 0
    project: Name = ""
    platform_source: Name = ""
    type: Names = Field(default_factory=list)
    obs_type: Names = Field(default_factory=list)
    date_start: Name = ""
    date_end: Name = ""
    order_by: Order = "relevance"

    @property
    def is_empty(self) -> bool:
        filters = self.project, self.type, self.obs_type, self.date_start, self.date_end, self.platform_source
        return not (self.query.strip() or any(filters))


@dataclass(frozen=True, slots=True)
class RowReader:
    """Reads the rows that one caller may see."""

    connection: Connection
    reader: Reader

    def records(
        self, *conditions: ColumnElement[bool], offset: int = 0, limit: int = MAX_ROWS, ascending: bool = False
    ) -> list[Row]:
        """Return observations or summaries, the latest first unless `ascending`."""
        order = _by_time(_TABLE.created_at, _TABLE.id, ascending)
        query = memories.MEMORIES.where(*self.reader.own(schema.memories), memories.CURRENT, *conditions)
        found = self.connection.execute(query.order_by(*order).offset(offset).limit(limit)).all()
        return [self._record(memories.from_row(row)) for row in found]

    def prompts(
        self, *conditions: ColumnElement[bool], offset: int = 0, limit: int = MAX_ROWS, order: Order | None = None
    ) -> list[Row]:
        """Return prompts. Without an order, the latest to arrive come first."""
        query = self._events(Prompt.kind, *conditions)
        if order:
            query = query.order_by(None).order_by(*_by_time(events.c.at, events.c.id, order == "date_asc"))
        rows = self.connection.execute(query.offset(offset).limit(limit)).all()
        return [
            self._event(row) | {"prompt_text": body.text}
            for row in rows
            if isinstance(body := records.load_body(row), Prompt)
        ]

    def tool_uses(self, *conditions: ColumnElement[bool], limit: int = MAX_ROWS) -> list[Row]:
        rows = self.connection.execute(self._events(ToolCall.kind, *conditions).limit(limit)).all()
        return [
            self._event(row)
            | {"tool_use_id": (row.ref or row.uid).removeprefix("tool:"), "tool_name": call.name, "cwd": row.cwd}
            | {"tool_input": _encoded(call.arguments), "tool_response": _encoded(call.output), "agent_id": row.subagent}
            for row in rows
            if isinstance(call := records.load_body(row), ToolCall)
        ]

    def count(self, condition: ColumnElement[bool]) -> int:
        return self.connection.scalar(select(func.count()).where(*self.reader.own(schema.memories), condition)) or 0

    def sources(self) -> list[tuple[str, str]]:
        """Return each project's name with each platform that has worked in it."""
        query = select(projects.c.name, sessions.c.harness).join(projects).where(*self.reader.own(sessions)).distinct()
        return sorted((name, platform(harness)) for name, harness in self.connection.execute(query))

    def _events(self, kind: str, *conditions: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
        query = select(events, sessions.c.key, sessions.c.harness, projects.c.name).select_from(
            events.join(sessions).outerjoin(projects)
        )
        return query.where(events.c.kind == kind, *self.reader.own(sessions), *conditions).order_by(events.c.id.desc())

    def _event(self, row: Any) -> Row:
        ids = {"id": row.id, "session_db_id": row.session_id, "content_session_id": row.key}
        return ids | _common(row.name, row.harness, row.at, self._prompt_number(row.session_id, row.position))

    def _prompt_number(self, session_id: int, position: int) -> int:
        typed = events.c.session_id == session_id, records.steers_as(Prompt.kind)
        return self.connection.scalar(select(func.count()).where(*typed, events.c.position <= position)) or 0

    def _record(self, memory: Memory) -> Row:
        session = records.find(self.connection, memory.session_key, memory.agent) if memory.session_key else None
        name = self.connection.scalar(select(projects.c.name).where(projects.c.id == memory.project_id))
        number = self._prompt_number(session.id, memory.created_at + 1000) if session else None
        row = {"id": memory.id, "memory_session_id": memory.session_key, "discovery_tokens": 0}
        row |= _common(name, session.harness if session else _WITHOUT_SESSION, memory.created_at, number)
        details = memory.details
        if memory.kind == "summary":
            lists = {field: _encoded(details.get(field, [])) for field in ("files_read", "files_edited")}
            return (
                row
                | {"session_id": memory.session_key}
                | {field: details.get(field) for field in _SUMMARY_FIELDS}
                | lists
            )
        title, _, rest = memory.content.partition("\n")
        lists = {
            field: _encoded(details.get(field, [])) for field in ("facts", "concepts", "files_read", "files_modified")
        }
        return row | lists | {
            "type": memory.type if memory.kind == "observation" else "discovery",
            "title": details.get("title") or clip(title, 120),
            "subtitle": details.get("subtitle"),
            "narrative": details.get("narrative") or rest or title,
            "text": None,
            "generated_by_model": memory.made_by or None,
            "saved_by": memory.saved_by,
        }  # fmt: skip


def platform(harness: str) -> str:
    """Return claude-mem's name for a harness."""
    return _PLATFORMS.get(harness, harness)


def search(memory_service: MemoryService, asked: Query, caller: Caller) -> dict[str, list[Row]]:
    """Return the matching rows by group. Without a query, they are the latest that pass the filters."""
    since, until = requests.bounds(_date(asked.date_start), _date(asked.date_end), memory_service.clock())
    groups = ("observations", "sessions", "prompts")
    types = [*asked.obs_type, *(name for name in asked.type if name not in groups)]
    wanted = [name for name in groups if name in asked.type] or groups[: 1 if types else 3]
    limit, ids = min(asked.offset + asked.limit, 1000), dict[str, list[int]]()
    for group, kinds in zip(groups, (["observation", "memory"], ["summary"], ["turn"]), strict=True):
        if group in wanted and asked.query.strip():
            given = {
                "since": _date(asked.date_start),
                "until": _date(asked.date_end),
                "who": "user" if group == "prompts" else "",
            }
            one = Search.model_validate(
                {
                    "query": asked.query,
                    "kinds": kinds,
                    "project": asked.project or requests.ALL_PROJECTS,
                    "limit": 100,
                    **given,
                }
            )
            ids[group] = [hit.record.id for hit in memory_service.search(one, caller, noted=False).hits]
    found: dict[str, list[Row]] = {group: [] for group in groups}
    with memory_service.database.read() as connection:
        row_reader = RowReader(connection, memory_service.reader(connection, caller, asked.project))
        for group in wanted:
            table = events if group == "prompts" else schema.memories
            when = table.c.at if group == "prompts" else table.c.created_at
            conditions: list[ColumnElement[bool]] = [when.between(since or -records.END, until or records.END)]
            conditions += [table.c.id.in_(ids[group])] if group in ids else []
            conditions += [_of_platform(asked.platform_source, group)] if asked.platform_source else []
            most = 100 if group in ids else limit
            if group == "prompts":
                rows = row_reader.prompts(*conditions, limit=most, order=asked.order_by)
            else:
                # A hit among the memories is worth showing, whichever dialect saved it.
                if group == "sessions" or group not in ids:
                    conditions.append(SUMMARIES if group == "sessions" else OBSERVATIONS)
                if types and group == "observations":
                    conditions.append(_TABLE.type.in_(types))
                rows = row_reader.records(*conditions, limit=most, ascending=asked.order_by == "date_asc")
            if group in ids and asked.order_by == "relevance":
                rows.sort(key=lambda row, order=ids[group]: order.index(row["id"]))  # type: ignore[misc]
            else:
                rows.sort(key=lambda row: row["created_at_epoch"], reverse=asked.order_by != "date_asc")
            found[group] = rows[asked.offset : limit]
    return found


def table(found: dict[str, list[Row]]) -> str:
    """Render rows as the Markdown table that claude-mem's search returns."""
    prefixes = {"observations": "#", "sessions": "#S", "prompts": "#P"}
    lines = [
        f"| {prefixes[group]}{row['id']} | {row['created_at'][:16]} | {row.get('type', group[:-1])} | "
        + (f"({AGENT_LABEL}) " if row.get("saved_by") == "agent" else "")
        + clip(row.get("title") or row.get("request") or row.get("prompt_text") or "", 120).replace("|", "\\|")
        + " |"
        for group, rows in found.items()
        for row in rows
    ]
    return "\n".join(["| ID | Time | Type | Title |", "|---|---|---|---|", *lines]) if lines else "No results found."


def by_ids(
    memory_service: MemoryService, caller: Caller, ids: Sequence[int], project: str = "", order: str = ""
) -> list[Row]:
    with memory_service.database.read() as connection:
        row_reader = RowReader(connection, memory_service.reader(connection, caller, project))
        return row_reader.records(_TABLE.id.in_(ids), _TABLE.kind != "summary", ascending=order == "date_asc")


def _by_time(at: ColumnElement[int], row: ColumnElement[int], ascending: bool) -> tuple[ColumnElement[int], ...]:
    return (at, row) if ascending else (at.desc(), row.desc())


def _of_platform(name: str, group: str) -> ColumnElement[bool]:
    its = case(_PLATFORMS, value=sessions.c.harness, else_=sessions.c.harness)
    if group == "prompts":
        return its == name
    of_record = select(its).where(sessions.c.key == _TABLE.session_key, sessions.c.agent == _TABLE.agent)
    return func.coalesce(of_record.scalar_subquery(), platform(_WITHOUT_SESSION)) == name


def _date(text: str) -> str:
    """Return a date as text. It may be given in milliseconds since 1970."""
    return to_iso(int(text) * 1000) if text.isascii() and text.isdecimal() and 12 <= len(text) <= 13 else text


def _common(project: str | None, harness: str, at: int, prompt_number: int | None) -> Row:
    times = {"created_at": to_iso(at), "created_at_epoch": at // 1000}
    return {
        "project": project or "unknown",
        "platform_source": platform(harness),
        "prompt_number": prompt_number,
        **times,
    }


def _encoded(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
