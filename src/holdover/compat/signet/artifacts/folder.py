"""Names the artifacts, and reads and writes their front matter. No name from outside is part of a path as it came."""

import hashlib
import json
import logging
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holdover.app.wiring import Services
from holdover.events import DEFAULT_AGENT, to_iso
from holdover.store.storage import Storage, storage_of

log = logging.getLogger(__name__)

KEY = "artifacts"
"""For a write that only notes what has been filed."""


def token(*names: str) -> str:
    """Return a short hash of the names, for use in a file's name."""
    return hashlib.blake2b("\0".join(names).encode(errors="replace"), digest_size=8).hexdigest()


def safe(name: str) -> str:
    """Return the name if it is safe in a path, or else a safe one made from it."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        return name
    return f"{re.sub(r'[^a-z0-9]+', '-', name.lower())[:30].strip('-') or 'x'}.{token(name)}"


def stamp(at: int) -> str:
    """Return a time as it stands in a file's name."""
    return to_iso(at)[:23].replace(":", "-") + "Z"


@dataclass(frozen=True, slots=True)
class ArtifactFolder:
    """The place of the artifacts: files in the home, or rows under the same paths on PostgreSQL."""

    home: Path
    storage: Storage

    @classmethod
    def of(cls, services: Services) -> "ArtifactFolder":
        return cls(services.home.path, storage_of(services.database, services.home.path))

    @property
    def memory(self) -> Path:
        return self.home / "memory"

    def head(self, agent: str) -> Path:
        """Return the path of the agent's `MEMORY.md`."""
        return self.home / "MEMORY.md" if agent == DEFAULT_AGENT else self.home / "agents" / safe(agent) / "MEMORY.md"

    def transcript(self, harness: str) -> Path:
        return self.memory / safe(harness) / "transcripts" / "transcript.jsonl"

    def locked(self) -> AbstractContextManager[object]:
        """Lock the artifacts.

        Read the store inside this, so that nothing forgotten is written after the sweep for it.
        """
        return self.storage.locked()


def with_front_matter(fields: Mapping[str, Any], body: str) -> str:
    """Return the body under these fields. They are written as JSON, which is YAML and keeps each value on its line."""
    return "\n".join(["---", *(f"{name}: {json.dumps(value)}" for name, value in fields.items()), "---", "", body, ""])


def front_matter(text: str) -> tuple[dict[str, str], str]:
    """Return a file's plain fields, and its body."""
    if not (found := re.match(r"(?s)---\r?\n(.*?)\r?\n---\r?\n", text)):
        return {}, text
    fields = {name: _scalar(value.strip()) for name, value in re.findall(r"(?m)^(\w+):(.*)$", found[1])}
    return fields, text[found.end() :]


def _scalar(value: str) -> str:
    try:
        return str(json.loads(value)) if value.startswith('"') else "" if value == "null" else value.strip("'")
    except ValueError:
        log.debug("a quoted field of an artifact is not JSON")
        return value.strip('"')
