"""An agent's sessions, whether OpenClaw keeps them in files or in SQLite."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holdover.editor import database, index
from holdover.editor.folders import AgentFolder

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Session:
    folder: AgentFolder
    ref: str
    """OpenClaw's session key, such as `agent:main:main`. It outlives forks and resets."""
    id: str
    """Empty if the entry is damaged."""
    entry: dict[str, Any]
    in_database: bool = False

    @property
    def transcript(self) -> Path | None:
        """None in the database, and where the entry names no file in the sessions folder."""
        return None if self.in_database else index.transcript_of(self.folder, self.entry)


def of_agent(folder: AgentFolder) -> list[Session]:
    # OpenClaw does not read a `sessions.json` that is left over from before its move to SQLite.
    if database.holds_sessions(folder.database):
        return [Session(folder, n.key, n.session_id, _entry(n), True) for n in database.nodes(folder.database)]
    return [indexed(folder, ref, entry) for ref, entry in index.read(folder).items()]


def indexed(folder: AgentFolder, ref: str, entry: object) -> Session:
    fields = entry if isinstance(entry, dict) else {}
    return Session(folder, ref, found if isinstance(found := fields.get("sessionId"), str) else "", fields)


def _entry(node: database.Node) -> dict[str, Any]:
    try:
        entry = json.loads(node.entry)
    except (TypeError, ValueError) as error:
        log.warning("the entry of OpenClaw's session %s cannot be read: %s", node.key, error)
        return {}
    return entry if isinstance(entry, dict) else {}
