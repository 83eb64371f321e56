"""Finds what a session should be told after an edit: that another has changed the same file, or the branch has moved.

A session that works alone costs two small queries and a look at one file's time.
"""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection

from holdover.analysis.commands.head_moves import may_move_head
from holdover.analysis.prompts import authorship, continuation
from holdover.events import MINUTE, SECOND, Event, Prompt, ToolCall
from holdover.learning.turns import opens_turn
from holdover.sessions import records, warnings
from holdover.sessions.records import Session
from holdover.state.checkpoints import working_state
from holdover.text.quoting import age, clip, relative
from holdover.workspace import HeadMove, Workspaces

_RECENT = 30 * MINUTE
_MAX_NEIGHBOURS = 6
_MAX_FILES = 5
_REQUEST_CHARS = 240
# A reflog's times are whole seconds.
_REFLOG_STEP = SECOND


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing to tell, and the key by which it is told only once."""

    key: str
    text: str


@dataclass(frozen=True)
class SideBySide:
    """Looks at what has happened in a session's work tree that the session did not do."""

    connection: Connection
    workspaces: Workspaces
    session: Session
    at: int

    def shared_files(self, paths: tuple[str, ...]) -> Iterator[Finding]:
        """Yield the recent and uncommitted edits of these files by other live sessions, unless told already."""
        editing = [other for other in self._neighbours if other.edits]
        given = warnings.given(self.connection, self.session) if editing else set()
        for other in editing:
            keys = {path: warnings.key_of(other.uid, relative(path, self.session.roots)) for path in paths[:_MAX_FILES]}
            untold = {path: key for path, key in keys.items() if key not in given}
            edits = self._recent_edits(other, untold) if untold else {}
            for path, key in untold.items():
                name = relative(path, self.session.roots)
                if name in edits and not self.workspaces.is_committed_since(self.session.workspace, name, edits[name]):
                    yield Finding(
                        key,
                        f"Another session also changed {name}, {age(self.at - edits[name])}, and has not committed it:"
                        f" {self._described(other)}",
                    )

    def moved_branch(self, since: int) -> Iterator[Finding]:
        """Yield the latest move of HEAD after a time that none of the session's own commands made."""
        moves = self.workspaces.head_moves(self.session.workspace)
        # One in the very second of `since` may be from before it. The last is known to be later, by the file's time.
        new = [move for move in moves if move.at > since or (move is moves[-1] and move.at + _REFLOG_STEP > since)]
        if move := next((move for move in reversed(new) if not self._has_made(self.session, move)), None):
            branch = clip(self.workspaces.branch(self.session.workspace), 80)
            text = (
                f"The branch moved {age(self.at - move.at)}, not by a command of this session:"
                f' "{clip(move.what, 160)}". HEAD is now {branch} at {moves[-1].commit}.'
            )
            if mover := next((other for other in self._neighbours if self._has_made(other, move)), None):
                text += f" Another session did that: {self._described(mover)}"
            yield Finding(warnings.key_of(move), text)

    @cached_property
    def _neighbours(self) -> list[Session]:
        """The other sessions that are live in the same work tree."""
        session = self.session
        found = records.in_workspace(
            self.connection, session.workspace, session.project_id, session.agent, _MAX_NEIGHBOURS
        )
        return [other for other in found if other.id != session.id and self._is_live_beside(other)]

    def _is_live_beside(self, other: Session) -> bool:
        session = self.session
        if other.has_ended or other.is_mirrored or self.at - (other.active_at or 0) > _RECENT:
            return False
        if other.key == session.parent_key or other.parent_key == session.key:
            return False
        if other.pid is None:
            # With no process to look at, one that this session took over from is over unless it has gone on since.
            return other.key != session.previous_key or (other.active_at or 0) > session.started_at
        return other.pid != session.pid and self.workspaces.is_running(other.pid, other.pid_seen_at)

    def _recent_edits(self, other: Session, paths: Iterable[str]) -> dict[str, int]:
        """Return when a session last changed files in the last half hour, by each file's name in the work tree.

        It looks only at the calls that name one of `paths`, since reading them all would hold up every edit.
        """
        names = map(posixpath.basename, paths)
        return {
            relative(path, other.roots): event.at
            for event in records.calls_naming(self.connection, other, names, self.at - _RECENT)
            for path in changed_paths(event)
        }

    def _has_made(self, session: Session, move: HeadMove) -> bool:
        """Return whether the session was running a command then that may move HEAD. A call's time is its end."""
        for event in records.read_events(self.connection, session, move.at - 1):
            if isinstance(event.body, ToolCall) and may_move_head(event.body.command):
                return True
            # Calls run side by side, so a later one may have begun before the move. A later turn's cannot have.
            is_call = isinstance(event.body, ToolCall)
            if event.at > move.at + (MINUTE if is_call else _REFLOG_STEP) and not event.subagent:
                break
        return False

    def _described(self, other: Session) -> str:
        """Name a session and quote what it was last asked to do."""
        request = clip(self._request_of(other), _REQUEST_CHARS)
        named = f"[{other.alias}] in {clip(other.harness, 40)}"
        return f'{named}, which was asked: "{request}"' if request else f"{named}."

    def _request_of(self, other: Session) -> str:
        """Return a session's latest request that stands alone. Its prompts mostly tell, which spares a long fold."""
        prompts = records.prompts_before(self.connection, other, records.END)
        for event in records.outside(records.rewound_stretches(self.connection, other), prompts):
            if not (opens_turn(event) and isinstance(event.body, Prompt) and authorship.is_from_user(event.body)):
                continue
            if continuation.stands_alone(text := authorship.request_text(event.body)):
                return text
        requests = working_state(self.connection, other).requests
        return requests[0].text if requests else other.title


def changed_paths(event: Event) -> tuple[str, ...]:
    """Return the files that an event changed, if it is an edit that succeeded."""
    call = event.body
    return call.paths if isinstance(call, ToolCall) and (call.action, call.outcome) == ("edit", "ok") else ()
