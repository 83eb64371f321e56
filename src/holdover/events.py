"""Defines the events that the journal keeps, which are the same for every harness.

Times are microseconds since 1970, UTC.
"""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, Literal, get_args

DEFAULT_AGENT = "default"
LOCAL_OWNER = "local"
"""The owner of what was made in this store. Any other is the member whose machine sent it through a team server."""
TEAMMATE = "@"
"""Starts the name of a teammate's agent on a user's machine."""
# Starts the `ref` of a turn that came with an id in the plain import format.
IMPORTED_ID = "id:"
# Starts the `delivery` of an event from a claude-mem database, which brings its own observations and summaries.
CLAUDE_MEM = "claude-mem:"

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def is_teammate(agent: str) -> bool:
    return agent.startswith(TEAMMATE)


def now() -> int:
    """Return the current time in microseconds since 1970."""
    return time.time_ns() // 1000


def to_iso(at: int) -> str:
    """Format a time as ISO 8601 in UTC, with microseconds."""
    return (_EPOCH + timedelta(microseconds=at)).isoformat(timespec="microseconds").replace("+00:00", "Z")


def from_iso(text: str) -> int:
    """Parse an ISO 8601 time. One without a zone is taken as UTC."""
    moment = datetime.fromisoformat(text)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


_FIRST_YEAR_ENDS, _LAST_YEAR_BEGINS = from_iso("0002-01-01"), from_iso("9999-01-01")


def plausible(at: int) -> int:
    """Return the time, or raise `ValueError` if it is in the calendar's first or last year.

    Programs write the ends of the calendar for "no date", and those cannot be shown in every time zone.
    """
    if not _FIRST_YEAR_ENDS < at < _LAST_YEAR_BEGINS:
        raise ValueError("the time is at an end of the calendar")
    return at


@dataclass(frozen=True, slots=True)
class SessionStarted:
    """The harness opened or reopened a session."""

    kind: ClassVar[str] = "session_started"
    source: str = "startup"
    """startup, resume, compact, clear or fork; or new, where it replaces `previous` in a chat that goes on."""
    previous: str | None = None
    """The key of the session that this one follows, where the harness says so."""


Sender = Literal["user", "program", "app", "script", "template", "harness", "agent"]
"""Who sent a prompt. Where two sources differ, the one later in this list knows more.

`program` came through an SDK, and counts as a script until it shows that a person types there: then it is `app`.
"""


@dataclass(frozen=True, slots=True)
class Prompt:
    """Something that was said to the agent in the user's role. `analysis.prompts.authorship` says whose words it is."""

    kind: ClassVar[str] = "prompt"
    text: str
    via: Literal["typed", "queued", "answer", "rejection"] = "typed"
    about: str = ""
    """The question that was answered, the tool call that was rejected, or the command that a template stands for."""
    own_words: bool = True
    """False where the user only sent on what the agent wrote, such as an approved plan."""
    after: tuple[str, ...] = ()
    """Opaque marks of the point in the conversation that this prompt follows. See `Rewind`."""
    speaker: str = ""
    """A name, in an imported conversation."""
    sender: Sender = "user"
    copied: bool = False
    """Whether a fork repeats it from its parent, where it was really said. Replies and tool calls have this too."""


OUTPUT_NOT_SEEN = "[output not seen]"
"""The output of a command that ran in the background, of which only the exit status was reported."""

Action = Literal["read", "edit", "run", "other"]
Outcome = Literal["ok", "failed", "rejected", "unknown"]


@dataclass(frozen=True, slots=True)
class ToolCall:
    """The agent called a tool. It holds both the input and the result."""

    kind: ClassVar[str] = "tool_call"
    name: str
    action: Action = "other"
    outcome: Outcome = "ok"
    paths: tuple[str, ...] = ()
    arguments: dict[str, Any] = field(default_factory=dict)
    """As the tool was given them. The command line of a `run` is under `command`. An `edit` has a `patch`, or
    `old_string` and `new_string`, or a list of those under `edits`, unless it writes a whole file."""
    output: str = ""
    exit_code: int | None = None
    copied: bool = False

    @property
    def command(self) -> str:
        """The command line of a `run`, or an empty string for any other action."""
        return str(self.arguments.get("command", "")) if self.action == "run" else ""


@dataclass(frozen=True, slots=True)
class Reply:
    """Something that the agent said."""

    kind: ClassVar[str] = "reply"
    text: str
    speaker: str = ""
    copied: bool = False


@dataclass(frozen=True, slots=True)
class Step:
    """One item of the agent's to-do list."""

    id: str
    text: str = ""
    status: str = ""
    """pending, in_progress, completed or deleted. Empty text or status leaves that part of a step as it was."""


@dataclass(frozen=True, slots=True)
class Plan:
    """The agent set or changed its to-do list, or the user approved a plan."""

    kind: ClassVar[str] = "plan"
    steps: tuple[Step, ...] = ()
    whole: bool = True
    """Whether `steps` is the whole list, or only changes to it."""
    document: str = ""
    """A plan in prose that the user approved."""


@dataclass(frozen=True, slots=True)
class Compaction:
    """The harness is about to replace the conversation with a summary, or has just done so."""

    kind: ClassVar[str] = "compaction"
    phase: Literal["before", "after"]
    trigger: str = ""
    text: str = ""
    """Before: what the user asked the summariser to keep. After: the harness's summary."""


@dataclass(frozen=True, slots=True)
class Subagent:
    """A sub-agent started or stopped."""

    kind: ClassVar[str] = "subagent"
    phase: Literal["started", "stopped"]
    role: str = ""
    text: str = ""


@dataclass(frozen=True, slots=True)
class Rewind:
    """The user went back: the earlier prompt that shares one of these marks no longer counts, nor what followed it."""

    kind: ClassVar[str] = "rewind"
    to: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Note:
    """The text of an explicit checkpoint, or the agent's digest."""

    kind: ClassVar[str] = "note"
    text: str


@dataclass(frozen=True, slots=True)
class InstructionDropped:
    """A standing instruction was dropped on request."""

    kind: ClassVar[str] = "instruction_dropped"
    instruction: str


@dataclass(frozen=True, slots=True)
class SessionEnded:
    """The harness closed the session."""

    kind: ClassVar[str] = "session_ended"
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Interrupted:
    """The agent's turn was cut off, by the user or by an error such as a rate limit. Only its time is stored."""

    kind: ClassVar[str] = "interrupted"


@dataclass(frozen=True, slots=True)
class Hidden:
    """Stands in for what must not be kept. It becomes a marker, never an event."""

    kind: ClassVar[str] = "hidden"
    reason: Literal["private", "off"]


@dataclass(frozen=True, slots=True)
class Withdrawn:
    """The user took back the queued prompt with this `row` before the agent saw it. Removes it; is not stored."""

    kind: ClassVar[str] = "withdrawn"


Body = (
    SessionStarted
    | Prompt
    | ToolCall
    | Reply
    | Plan
    | Compaction
    | Subagent
    | Rewind
    | Note
    | InstructionDropped
    | SessionEnded
    | Interrupted
    | Hidden
    | Withdrawn
)
BODIES: dict[str, type[Body]] = {body.kind: body for body in get_args(Body)}


@dataclass(frozen=True, slots=True)
class Setting:
    """What a source knows of the session around an event. Empty where it knows nothing."""

    folder: str = ""
    project: str = ""
    """A project's name, from a source that knows no folder."""
    branch: str = ""
    transcript: str = ""
    pid: int | None = None
    attended: bool | None = None
    """Whether a person, not a script, drives the session."""
    is_headless: bool = False
    """Whether this turn runs without the harness's own interface, although the session may have begun in it."""
    parent: str = ""
    """The key of the session whose sub-agent this one is."""
    forked_from: str = ""
    """The key of the session whose conversation this one began with."""
    remote: str = ""
    """`host/path` of the repository's origin. This and the next two tell whose a folder was, once it is gone."""
    repository: str = ""
    """The main checkout, where the folder may be a worktree."""
    slug: str = ""
    """The words of the folder's path, joined by dashes, from a source that knows no more of it."""


@dataclass(frozen=True, slots=True)
class Event:
    """One thing that happened in a session: a body, its time and place, and the ids by which it is recognised."""

    session: str
    harness: str
    at: int
    body: Body
    position: int = 0
    """Its place in the session: `at`, pushed forward wherever the clock stepped back. 0 asks for the end."""
    agent: str = DEFAULT_AGENT
    cwd: str = ""
    turn: str | None = None
    subagent: str | None = None
    ref: str | None = None
    """The harness's own id for it, the same from every source."""
    delivery: str | None = None
    """The id that the hook stamped on it."""
    row: str | None = None
    """The id of the transcript row that holds it."""
    id: str | None = None
    """Its global id, once stored."""
    alias: str = field(default="", compare=False)
    """Its short id in this store, such as `e12`, once it has been read from there."""
    had_private: bool = False
    may_be_doubled: bool = False
    """Whether a second hook of ours may report it at the same moment. Only the first is answered."""
    untimed: bool = False
    """From a transcript with neither times nor ids, which cannot be laid over what hooks recorded or hid."""
    known_by_input: bool = False
    """For a tool call without a `ref`: its sources agree on its name and arguments, and maybe on nothing else."""
    requires: str | None = None
    """The `ref` of an earlier event, without which this one is not recorded."""
    setting: Setting = Setting()


def is_copy(body: Body) -> bool:
    """Return whether a fork only repeats this from its parent."""
    return isinstance(body, Prompt | Reply | ToolCall) and body.copied
