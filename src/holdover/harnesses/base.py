"""Defines the interface that each harness implements."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Protocol

from holdover.errors import HoldoverError
from holdover.events import Event, Reply, SessionStarted
from holdover.harnesses.installing import Component, Launch
from holdover.harnesses.installing.guides import Guide
from holdover.harnesses.memory_files import MemoryFile
from holdover.sessions.transcripts import Reader


class PayloadError(ValueError):
    """A hook payload that cannot be recorded. The message holds none of its content."""


@dataclass(frozen=True, slots=True)
class Stamp:
    """What the hook adds to a payload."""

    id: str
    at: int
    environment: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class PendingCall:
    """A tool call that is about to run. It is no event, and is never stored."""

    session: str
    cwd: str
    command: str
    """Empty for any tool but the shell."""


@dataclass(frozen=True, slots=True)
class Hooked:
    """The result of parsing one hook payload."""

    name: str
    """The harness's name for the hook."""
    events: tuple[Event, ...]
    catch_up: tuple[str, ...] = ()
    """Transcripts that are now worth reading."""
    transcript_lag: int = 0
    """How long after the hook, in microseconds, the harness may still be writing what came before it."""
    injects: bool = True
    """Whether what this hook prints reaches the agent. Nothing counts as handed over where it does not."""
    makes_up: tuple[str, ...] = ()
    """The kinds of session start at which this harness cannot inject, so that this hook has to do it."""
    may_follow_steering: bool = False
    """Whether the user may have typed a message into the turn before this, of which only the transcript tells."""
    runtime_path: str = ""
    """`plugin` or `legacy`, in a harness that has both. Only the one that claims a session records it."""
    is_endless: bool = False
    """Whether the session may never end, and so is summarised as it goes."""
    is_between_turns: bool = False
    """Whether a turn of such a session is now known to be over."""
    pending: PendingCall | None = None
    """The call that this hook may stop. Any text that the harness's `reply` is then given denies it."""

    @property
    def starts_session(self) -> bool:
        return any(isinstance(event.body, SessionStarted) for event in self.events)

    @property
    def ends_turn(self) -> bool:
        return any(isinstance(event.body, Reply) for event in self.events)


@dataclass(frozen=True, slots=True)
class Obstacle:
    """Something that keeps installed hooks from running, and how to remove it."""

    detail: str
    remedy: str
    is_certain: bool = True
    """False for one that depends on an answer that the user has yet to give the harness."""


@dataclass(frozen=True, slots=True)
class InstalledPlugin:
    """Holdover as a harness's own plugin manager has installed it."""

    kind: str
    """What the harness calls it."""
    root: Path
    removal: str
    """The command that removes it."""
    is_everywhere: bool = True
    """False if it is enabled for one project only."""


class ConversationEdit(Protocol):
    """A change that was made to a harness's stored conversation after the fact."""

    @property
    def id(self) -> str: ...

    @property
    def holds(self) -> bool:
        """False once the harness has gone back to the conversation as it was."""

    @property
    def row_ids(self) -> set[str]:
        """The transcript's rows that were changed or deleted."""

    def session_key(self) -> str: ...

    def former_events(self, skipped: frozenset[str]) -> list[Event]:
        """Return the events of the changed messages as they were before."""

    def present_events(self, skipped: frozenset[str]) -> Iterator[Event]:
        """Return the events of the whole conversation as it is now."""


def _no_reader(path: Path, skipped: frozenset[str], saved: str) -> NoReturn:
    raise HoldoverError(f"{path} is a kind of transcript that Holdover does not read.")


@dataclass(frozen=True, slots=True)
class Harness:
    """Everything that Holdover knows about one coding agent: its hooks, its transcripts and its settings."""

    name: str
    parse: Callable[[dict[str, Any], Stamp, frozenset[str]], Hooked]
    """Turns a payload, its stamp and the tools to skip into events."""
    reply: Callable[[str, str, str], str]
    """Turns the hook's name, text for the agent and a notice for the user into what the hook prints."""
    probe: Callable[[str, str], dict[str, Any]]
    """Given a session key and a folder, returns a test payload that is recorded in that session."""
    is_present: Callable[[], bool]
    components: Callable[[Launch], Sequence[Component]]
    """Returns the components that `install` puts in."""
    guides: Callable[[], Sequence[Guide]] = tuple
    """Returns the files of the skill and the commands, which `install` adds unless the plugin brings them."""
    plugin: Callable[[], InstalledPlugin | None] = lambda: None
    """Returns Holdover's plugin, if the user has installed and enabled it with the harness's own commands."""
    receipt_field: str = ""
    """The field of a hook's JSON output whose line the user sees and the model does not. Empty if there is none."""
    reopen: Callable[[str], Sequence[str] | None] | None = None
    """Given a session's key, returns the command that reopens it in its folder, or None if the harness has lost it.

    The key holds only letters, digits and `_.:-`, and does not start with a dash.
    """
    start: Callable[[str], Sequence[str]] | None = None
    """Given a first prompt, returns the command that starts an interactive session in the current folder."""
    to_do: str = ""
    """What `install` leaves to the user."""
    obstacles: Callable[[], Iterable[Obstacle]] = tuple
    """Returns what `doctor` should report once the components are installed."""
    history: Callable[[], Iterable[Path]] = tuple
    """The files that hold its past sessions."""
    history_days: int = 0
    """After how many days it deletes those by default. 0 if it keeps them."""
    transcript_pattern: str = ""
    """Where a session's transcript lies in the settings folder, for a harness whose user may have several such."""
    recognises: Callable[[dict[str, Any]], bool] = lambda row: False
    """Whether a row is from one of its JSON Lines transcripts."""
    owns: Callable[[Path, dict[str, Any]], bool] | None = None
    """Tells its transcripts, by their path and a row that it recognises, from another harness's of the same format."""
    reader: Callable[[Path, frozenset[str], str], Reader] = _no_reader
    """Makes a reader from a transcript's path, the tools to skip and a saved state."""
    is_steered_unseen: bool = False
    """Whether no hook tells of a message that is typed into a running turn."""
    companions: Callable[[Path], list[Path]] = lambda path: [path]
    """The files of the session that a transcript belongs to, in the order to read them."""
    possible_parents: Callable[[Path, Iterable[str]], list[Path]] = lambda path, keys: []
    """Given a transcript and session keys, returns those sessions' transcripts that it may be a fork of."""
    read_store: Callable[[Path, frozenset[str]], Iterator[Event] | None] = lambda path, skipped: None
    """Reads the events of another kind of file, such as a database. Returns None for another harness's file."""
    state_folder_of: Callable[[Path], Path | None] = lambda transcript: None
    """Returns the state folder that holds a transcript, for a harness whose conversations can be edited."""
    edits: Callable[[Path], Iterable[ConversationEdit]] = lambda state: ()
    """Returns the edits of the conversations in a state folder, each session's oldest first."""
    withdraw_context: Callable[[Path], None] = lambda state: None
    """Empties the copies of hand-overs that the harness keeps in its state folder."""
    sent: Callable[[dict[str, Any], Mapping[str, str]], bool] = lambda payload, environment: False
    """Tells whether this harness is what really ran a hook that was installed for another."""
    instruction_files: Callable[[], Sequence[Sequence[str | Path]]] = tuple
    """What its agent is sure to have read: of each group, the first that exists. A relative path is in the project."""
    follows_imports: bool = False
    """Whether `@path` in an instruction file brings in that file too."""
    memory_files: Callable[[Sequence[str], Path | None], Iterable[MemoryFile]] = lambda folders, profile: ()
    """Returns what its model has written into its own memory about the project that has these folders.

    It looks in the profile, as `profile_of` gives it, or else in the usual settings folder.
    """
    session_variable: str = ""
    """The environment variable that tells a command which session's agent runs it."""
    shell_variable: str = ""
    """An environment variable that tells a command only that some agent runs it."""
    project_variable: str = ""
    """The environment variable that tells the MCP server the project's folder."""
    mcp_session_field: str = ""
    """The field of an MCP call's `_meta` that names the calling session."""

    def profile_of(self, transcript: str) -> Path | None:
        """Return the settings folder of the session that writes this transcript, or None if its path does not tell.

        One daemon serves all of a user's profiles, so its own environment cannot say which a session runs under.
        """
        path, pattern = Path(transcript), self.transcript_pattern
        return path.parents[pattern.count("/")] if pattern and path.is_absolute() and path.match(pattern) else None


def folder(variable: str, default: str) -> Path:
    """Return the path in an environment variable, or else the default."""
    return Path(os.environ.get(variable) or default).expanduser()


def is_installed(settings: Path, *programs: str) -> bool:
    """Return whether the settings folder exists, or one of the programs is on the PATH."""
    return settings.is_dir() or any(map(shutil.which, programs))
