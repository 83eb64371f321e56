"""Chooses the earlier session that a session takes over from. Nothing else makes that choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from sqlalchemy import Connection

from holdover.events import DAY, SECOND
from holdover.sessions import records
from holdover.sessions.records import Session
from holdover.workspace import Workspaces

# How far back a person's session still outranks a script's: over a weekend.
_SCRIPT_GRACE = 3 * DAY
_CONSIDERED = 20
_SAME_MOMENT = 10 * SECOND


def is_one_shot(session: Session) -> bool:
    """Return whether a script or another agent ran the session, rather than a person."""
    if session.parent_key:
        return True
    if session.attended is not None:
        return not session.attended and session.prompts <= 1
    # Nothing says who drove it. A script asks once, changes nothing and exits the way that `claude -p` does.
    return session.prompts == 1 and not session.edits and session.end_reason == "other"


def ranked(sessions: Sequence[Session]) -> list[Session]:
    """Sort the latest first, but a one-shot script's behind a person's."""
    return sorted(sessions, key=lambda s: (s.active_at or 0) - (_SCRIPT_GRACE if is_one_shot(s) else 0), reverse=True)


@dataclass(frozen=True)
class PreviousSessions:
    """The sessions that worked where `session` is, and the choice among them."""

    connection: Connection
    workspaces: Workspaces
    session: Session
    at: int

    @cached_property
    def others(self) -> list[Session]:
        """The latest sessions in the same folder, and those of the project on the user's other machines."""
        session = self.session
        in_folder = partial(records.in_workspace, self.connection, session.workspace, session.project_id, session.agent)
        found = in_folder(_CONSIDERED)
        # Scripts may have crowded out the last session of a person's.
        if len(found) == _CONSIDERED and any(map(is_one_shot, found)):
            found = in_folder()
        if elsewhere := records.on_other_machines(self.connection, session.project_id, session.agent, _CONSIDERED):
            distinct = {each.id: each for each in found + elsewhere}
            found = sorted(distinct.values(), key=lambda each: -(each.active_at or 0))
        return [other for other in found if other.id != session.id]

    @cached_property
    def ranked(self) -> list[Session]:
        """The others, the likeliest to matter first."""
        return ranked(self.others)

    def is_running(self, other: Session) -> bool:
        """Return whether the other session's process is still there. A process has one session at a time."""
        if other.pid is None or other.has_ended or other.pid == self.session.pid:
            return False
        return self.workspaces.is_running(other.pid, other.pid_seen_at)

    def at_start(self, source: str, window: int) -> Session | None:
        """Return the session to brief a new one on, unasked. None where that would be a guess.

        It is the one that the harness named, or else the latest, if that is within `window` and none is at work.
        """
        if source == "clear":
            return None
        if (named := self._named()) and not (source == "new" and self._was_taken_over(window)):
            return named
        latest = self._latest_within(window)
        at_work = (s for s in self._within(window) if (s is latest or not is_one_shot(s)) and self.is_running(s))
        return None if latest is None or any(at_work) else latest

    def to_continue(self) -> Session | None:
        """Return the session that the user means by asking to go on."""
        if known := self._named() or self._cleared():
            return known
        if not self.ranked:
            return None
        latest, *others = self.ranked
        if not self.is_running(latest):
            return latest
        beside = (s for s in others if (s.active_at or 0) > latest.started_at and not is_one_shot(s))
        return next((other for other in beside if not self.is_running(other)), latest)

    def _named(self) -> Session | None:
        """Return the session that this one is known to follow, if work was done in it."""
        key = self.session.previous_key
        previous = records.find(self.connection, key, self.session.agent) if key else None
        return previous if previous and previous.active_at is not None else None

    def _cleared(self) -> Session | None:
        """Return the session that the user cleared in this very process, just as this one began."""
        for other in self.others:
            is_same_moment = abs((other.ended_at or 0) - self.session.started_at) < _SAME_MOMENT
            if other.end_reason == "clear" and other.pid == self.session.pid and is_same_moment:
                return other
        return None

    def _within(self, window: int) -> list[Session]:
        return [other for other in self.ranked if self.at - (other.active_at or 0) <= window]

    def _latest_within(self, window: int) -> Session | None:
        return next((other for other in self.ranked[:1] if other in self._within(window)), None)

    def _was_taken_over(self, window: int) -> bool:
        """Return whether another harness has worked here since the session that this one replaces."""
        latest = self._latest_within(window)
        return latest is not None and latest.harness != self.session.harness
