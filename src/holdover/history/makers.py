"""Works out which session made a commit, from the commands that it ran."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, select

from holdover.analysis import commit_messages
from holdover.analysis.commands import git
from holdover.events import DEFAULT_AGENT, HOUR, LOCAL_OWNER, MINUTE, ToolCall
from holdover.sessions import records
from holdover.store.memories import Memory
from holdover.store.schema import events, sessions

# A call is dated by its start or its end, and may run the tests before or after it commits.
_LONGEST_CALL = HOUR
# A message is weaker evidence than a hash.
_SAME_MOMENT = 10 * MINUTE


@dataclass(frozen=True, slots=True)
class _Call:
    """A command that committed, with the hashes that git printed and the message that it was given."""

    session_key: str
    at: int
    hashes: tuple[str, ...]
    message: list[str]


class Makers:
    """The commands with which a project's sessions committed, around the times given."""

    def __init__(self, connection: Connection, project_id: int, times: Collection[int]) -> None:
        self._calls = _calls(connection, project_id, min(times), max(times)) if times else []

    def session_of(self, commit: Memory) -> str | None:
        """Return the key of the session that made a commit: by its hash, or by its message if it was rebased."""
        times, message = times_of(commit), commit.content.split()
        near = sorted((min(abs(call.at - at) for at in times), number) for number, call in enumerate(self._calls))
        calls = [(distance, self._calls[number]) for distance, number in near if distance < _LONGEST_CALL]
        by_hash = (call for _, call in calls if (commit.source_id or "").startswith(call.hashes))
        by_message = (call for distance, call in calls if distance < _SAME_MOMENT and call.message == message)
        found = next(by_hash, None) or next(by_message, None)
        return found.session_key if found else None


def times_of(commit: Memory) -> tuple[int, int]:
    """Return when a commit was first made, and when it was last amended or rebased."""
    return commit.created_at, commit.details["committed_at"]


def _calls(connection: Connection, project_id: int, since: int, until: int) -> list[_Call]:
    since, until = since - _LONGEST_CALL, until + _LONGEST_CALL
    ours = sessions.c.project_id == project_id, sessions.c.agent == DEFAULT_AGENT, sessions.c.owner == LOCAL_OWNER
    query = (
        select(events.c.kind, events.c.body, events.c.at, sessions.c.key)
        .join(sessions)
        .where(*ours, sessions.c.active_at >= since, events.c.position.between(since, until))
        .where(events.c.kind == ToolCall.kind, events.c.body.contains("git "))
    )
    calls = []
    for row in connection.execute(query):
        body = records.load_body(row)
        if isinstance(body, ToolCall) and body.command:
            hashes = tuple(commit_messages.hashes_made(body.output))
            message = commit_messages.without_boilerplate(git.commit_message(body.command)).split()
            if hashes or message:
                calls.append(_Call(row.key, row.at, hashes, message))
    return calls
