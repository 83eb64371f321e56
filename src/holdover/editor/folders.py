"""Locates OpenClaw's state folder and the files in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

MAIN = "main"


@dataclass(frozen=True, slots=True)
class AgentFolder:
    """The paths within `agents/<name>/` in the state folder."""

    state: Path
    name: str

    @property
    def path(self) -> Path:
        return self.state / "agents" / self.name

    @property
    def sessions(self) -> Path:
        return self.path / "sessions"

    @property
    def index(self) -> Path:
        return self.sessions / "sessions.json"

    @property
    def edits(self) -> Path:
        return self.path / "session_edits"

    @property
    def database(self) -> Path:
        return self.path / "agent" / "openclaw-agent.sqlite"


def state_folder(environment: Mapping[str, str]) -> Path:
    """Return the state folder that OpenClaw itself would use. It need not exist."""
    if named := environment.get("OPENCLAW_STATE_DIR", "").strip():
        return Path(named).expanduser().absolute()
    home = Path(environment.get("OPENCLAW_HOME", "").strip() or "~").expanduser().absolute()
    current, former = home / ".openclaw", home / ".clawdbot"
    return former if former.exists() and not current.exists() else current


def agent_folders(state: Path) -> list[AgentFolder]:
    """List the agents' folders, the main agent's first."""
    names = [path.name for path in (state / "agents").glob("*") if path.is_dir()]
    return [AgentFolder(state, name) for name in sorted(names, key=lambda name: (name != MAIN, name))]
