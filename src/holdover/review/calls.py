"""Finds the recorded tool calls that edited a file or hold a text. The search index names the few that are read."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import ColumnElement, Connection, select

from holdover import gitdir
from holdover.access.readers import Reader
from holdover.analysis import edits
from holdover.analysis.edits import Change
from holdover.events import Rewind, ToolCall
from holdover.search.text import spaced
from holdover.sessions import moves, projects, records
from holdover.sessions.records import Session
from holdover.store import text_index
from holdover.store.schema import entries, events, sessions, unindexed
from holdover.store.text_query import Combined, Match, Phrase
from holdover.text.words import words
from holdover.workspace import Workspaces

_MAX_MENTIONS = 5000
_MAX_EDITS = 1000
_MAX_CALLS = 100
_MAX_UNINDEXED = 1000
_PHRASE_WORDS = 30


@dataclass(frozen=True, slots=True)
class Recorded:
    """A tool call, with its session and its place in that."""

    session: Session
    alias: str
    position: int
    at: int
    cwd: str
    call: ToolCall


@dataclass(frozen=True, slots=True)
class Edit:
    """A call that changed a file."""

    recorded: Recorded
    name: str
    """The file's path from the top of its work tree."""
    changes: list[Change]


@dataclass(frozen=True)
class Calls:
    """The tool calls of the reader's project. Those that a fork copied, and those of rewound turns, do not count."""

    connection: Connection
    workspaces: Workspaces
    reader: Reader
    _sessions: dict[int, tuple[Session, list[range]]] = field(default_factory=dict)
    _actions: dict[str, str] = field(default_factory=dict)
    _tops: dict[tuple[str, int, str], bool] = field(default_factory=dict)

    def edits_of(self, names: Sequence[str], spelling: Sequence[str] = ()) -> list[Edit]:
        """List the edits of the file that has had these names, the earliest first.

        Of very many calls only the latest are read, and those that hold one of the texts `spelling`.
        """
        mentions = self._mentions(_any_of(names))
        ids = [event for event, action in mentions if action == "edit"][:_MAX_EDITS]
        ids += [event for event, action in mentions if action == "run"][:_MAX_CALLS]
        if spelling:
            file_names = _any_of([posixpath.basename(name) for name in names])
            spelled = self._mentions(Combined("AND", (file_names, _any_of(spelling))))
            ids += [event for event, action in spelled if action in ("edit", "run")][:_MAX_CALLS]
        found = self._read(ids)
        return [edit for recorded in found for name in names if (edit := self._edit(recorded, name))]

    def holding(self, text: str, *, prefix: bool = False, session: Session | None = None) -> list[Recorded]:
        """List the latest calls whose input or output may hold a text, the earliest first."""
        where = entries.c.session_id == session.id if session else None
        mentions = self._mentions(_phrase(text, prefix=prefix), where)
        found = self._read([event for event, _ in mentions[:_MAX_CALLS]])
        return [each for each in found if session is None or each.session.id == session.id]

    def is_file(self, recorded: Recorded, name: str, path: str) -> bool:
        """Return whether a path in a call is the project's file of this name, in any worktree or clone."""
        if not path.endswith(f"/{name}"):
            return False
        key = path.removesuffix(f"/{name}"), recorded.session.id, recorded.cwd
        if key not in self._tops:
            self._tops[key] = self._is_top(key[0], recorded)
        return self._tops[key]

    def _edit(self, recorded: Recorded, name: str) -> Edit | None:
        call = recorded.call
        if call.action == "edit" and call.outcome == "ok":
            path = next((path for path in call.paths if self.is_file(recorded, name, path)), None)
            return Edit(recorded, name, edits.changes_in(call, path)) if path else None
        if call.outcome != "rejected" and posixpath.basename(name) in call.command:
            path = posixpath.join(recorded.session.workspace, name)
            if changes := edits.changes_by_command(call.command, path, recorded.cwd):
                return Edit(recorded, name, changes)
        return None

    def _is_top(self, folder: str, recorded: Recorded) -> bool:
        """Return whether a folder is, or was, the top of one of the project's work trees."""
        workspace = recorded.session.workspace
        if folder == workspace:
            return True
        place = self.workspaces.locate(folder)
        if place.fingerprint or place.is_plain_folder:
            is_top = self.workspaces.locate(posixpath.dirname(folder)).workspace != place.workspace
            return is_top and projects.find(self.connection, place) == self.reader.project_id
        # It is gone, or on another machine.
        if gitdir.is_within(folder, workspace):
            return posixpath.dirname(folder).endswith("worktrees")
        return gitdir.is_within(recorded.cwd, folder)

    def _mentions(self, match: Match, where: ColumnElement[bool] | None = None) -> list[tuple[int, str]]:
        """Return the id and the action of each call that matches, the latest first."""
        project = [self.reader.project_id or -1]
        matching = text_index.matching(self.connection, "tool", match, project, _MAX_MENTIONS, where)
        query = select(entries.c.event_id, entries.c.speaker).where(entries.c.id.in_(matching))
        rows = self.connection.execute(query.order_by(entries.c.at.desc())).all()
        return [(row.event_id, self._action_of(row.speaker, row.event_id)) for row in rows]

    def _action_of(self, tool: str, event_id: int) -> str:
        """Return what a tool does, going by one call of it, so that the calls which only read need not be loaded."""
        if tool not in self._actions:
            body = records.bodies_by_alias(self.connection, [f"e{event_id}"]).get(f"e{event_id}")
            if body is None:
                return ""  # It was forgotten, and is yet to be taken out of the index.
            self._actions[tool] = body.action if isinstance(body, ToolCall) else ""
        return self._actions[tool]

    @cached_property
    def _unindexed(self) -> list[Recorded]:
        latest = select(unindexed.c.event_id).order_by(unindexed.c.event_id.desc()).limit(_MAX_UNINDEXED)
        return self._load(self.connection.scalars(latest).all())

    @cached_property
    def _moves(self) -> list[moves.Move]:
        return moves.of_project(self.connection, self.reader.project_id)

    def _read(self, ids: Sequence[int]) -> list[Recorded]:
        """Read these calls, and those that are too new for the index, in the order of time."""
        found = {each.alias: each for each in [*self._load(ids), *self._unindexed]}
        return sorted(found.values(), key=lambda each: (each.at, each.position))

    def _load(self, ids: Sequence[int]) -> list[Recorded]:
        query = select(events).where(events.c.id.in_(ids), events.c.kind == ToolCall.kind)
        rows, found = self.connection.execute(query).all(), []
        self._note_sessions({row.session_id for row in rows})
        for row in rows:
            session, rewound = self._sessions.get(row.session_id, (None, []))
            if session is None or any(row.position in stretch for stretch in rewound):
                continue
            cwd, body = moves.current([] if session.is_mirrored else self._moves, row.at, row.cwd, row.body)
            call = records.body_codec(row.kind).validate_json(body)
            if isinstance(call, ToolCall) and not call.copied:
                found.append(Recorded(session, f"e{row.id}", row.position, row.at, cwd, call))
        return found

    def _note_sessions(self, ids: set[int]) -> None:
        """Read those of the sessions that the reader can see, each with its rewound stretches."""
        if not (ids := ids - self._sessions.keys()):
            return
        rewinds = events.c.session_id.in_(ids), records.steers_as(Rewind.kind)
        rewound = set(self.connection.scalars(select(events.c.session_id).where(*rewinds)))
        for row in self.connection.execute(records.SESSIONS.where(sessions.c.id.in_(ids))).all():
            if self.reader.sees_session(session := Session(*row)):
                stretches = records.rewound_stretches(self.connection, session) if session.id in rewound else []
                self._sessions[session.id] = session, stretches


def _phrase(text: str, *, prefix: bool = False) -> Phrase:
    return Phrase(" ".join(words(spaced(text))[:_PHRASE_WORDS]), prefix)


def _any_of(texts: Sequence[str]) -> Match:
    return Combined("OR", tuple(map(_phrase, texts)))
