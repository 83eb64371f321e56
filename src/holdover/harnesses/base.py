"""What a harness provides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holdover.events import Event, Reply, SessionStarted
from holdover.privacy.scrub import valid_text
from holdover.sessions.transcripts import Reader

MCP_NAME = "holdover"

_ID_CHARS = 4096


class PayloadError(ValueError):
    """A hook payload that cannot be recorded. The message holds none of its content."""


@dataclass(frozen=True, slots=True)
class Stamp:
    """What the hook adds to a payload."""

    id: str
    at: int
    environment: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Hooked:
    """What one payload says."""

    name: str
    """The harness's name for the hook."""
    events: tuple[Event, ...]
    catch_up: tuple[str, ...] = ()
    """Transcripts that are now worth reading."""

    @property
    def starts_session(self) -> bool:
        return any(isinstance(event.body, SessionStarted) for event in self.events)

    @property
    def ends_turn(self) -> bool:
        return any(isinstance(event.body, Reply) for event in self.events)


@dataclass(frozen=True, slots=True)
class Harness:
    name: str
    parse: Callable[[dict[str, Any], Stamp, frozenset[str]], Hooked]
    """A payload, its stamp and the tools to skip → events."""
    reply: Callable[[str, str, str], str]
    """The hook's name, text for the agent and a notice for the user → what the hook prints."""
    recognises: Callable[[dict[str, Any]], bool]
    """Whether a row is from one of its transcripts."""
    reader: Callable[[Path, frozenset[str], str], Reader]
    """A transcript's path, the tools to skip and a saved state → its reader."""
    companions: Callable[[Path], list[Path]]
    """The files of the session that a transcript belongs to, in the order to read them."""
    is_present: Callable[[], bool]
    settings_file: Callable[[], Path]
    hook_timeouts: Mapping[str, int]
    """The hooks to install, with their time limits in seconds."""
    hooks_off_key: str
    """The key in its settings that switches all hooks off."""
    session_variable: str
    """The environment variable that tells a command which session's agent runs it."""
    project_variable: str
    """The one that tells its MCP server the project's folder."""
    mcp_file: Callable[[], Path]
    user_document: Callable[[], Path]
    """The instruction file that its agent reads in every project."""
    history: Callable[[], Path]
    """Where it keeps past sessions."""
    probe: Callable[[str, str], dict[str, Any]]
    """A session key and a folder → the payload that starts that session."""


def text_at(record: Any, *names: str) -> str:
    """The first of these fields that holds text. Payloads come with any field missing or of any type."""
    for name in names if isinstance(record, dict) else ():
        if isinstance(value := record.get(name), str) and value:
            return value
    return ""


def id_at(record: Any, *names: str) -> str:
    """Like `text_at`, for the ids and paths that are stored without being scrubbed."""
    return valid_text(text_at(record, *names)[:_ID_CHARS])


def object_at(record: Any, name: str) -> dict[str, Any]:
    value = record.get(name) if isinstance(record, dict) else None
    return value if isinstance(value, dict) else {}


def objects_at(record: Any, name: str) -> list[dict[str, Any]]:
    value = record.get(name) if isinstance(record, dict) else None
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
