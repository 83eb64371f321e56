"""Decides whose brief a new session gets, if anyone's."""

from collections.abc import Callable, Sequence

from holdover.events import DAY
from holdover.sessions.records import Session

# How far back a person's session still outranks a script's: over a weekend.
_SCRIPT_GRACE = 3 * DAY

IsRunning = Callable[[Session], bool]


def is_one_shot(session: Session) -> bool:
    if session.parent_key:
        return True
    if session.attended is not None:
        return not session.attended and session.prompts <= 1
    # Nothing says who drove it. A script asks once, changes nothing and exits the way that `claude -p` does.
    return session.prompts == 1 and not session.edits and session.end_reason == "other"


def ranked(sessions: Sequence[Session]) -> list[Session]:
    """The latest first, but a one-shot script's behind a person's."""
    return sorted(sessions, key=lambda s: (s.active_at or 0) - _SCRIPT_GRACE * is_one_shot(s), reverse=True)


def to_recover(sessions: Sequence[Session], is_running: IsRunning, window: int, at: int) -> Session | None:
    """None where it would be a guess: the latest is too old, or another session is at work beside the new one."""
    latest = next(iter(ranked(sessions)), None)
    fresh = [session for session in sessions if at - (session.active_at or 0) <= window]
    if latest not in fresh or any(
        is_running(session) for session in fresh if session is latest or not is_one_shot(session)
    ):
        return None
    return latest


def to_continue(sessions: Sequence[Session], is_running: IsRunning) -> Session | None:
    """The latest, unless that is still running and one that ran beside it has stopped."""
    if not sessions:
        return None
    latest, *others = ranked(sessions)
    if not is_running(latest):
        return latest
    beside = (s for s in others if (s.active_at or 0) > latest.started_at and not is_one_shot(s))
    return next((session for session in beside if not is_running(session)), latest)
