"""The plain import format: any conversation, as JSON Lines of `session`, `text` and a few optional fields."""

import json
import logging
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from holdover.events import IMPORTED_ID, SECOND, Event, Prompt, Reply, Setting, plausible
from holdover.harnesses.fields import id_at, number_at, text_at
from holdover.privacy.scrub import Scrubber
from holdover.sessions.matching import text_digest
from holdover.store.database import Database, fact, set_fact
from holdover.text.dates import read_period

log = logging.getLogger(__name__)

NAME = "conversation"

_USER_ROLES = ("", "user", "human")
# Larger than any time in seconds, and smaller than any recent one in milliseconds.
_MILLISECONDS = 1e11


def recognises(row: dict[str, Any]) -> bool:
    return "session" in row and "text" in row


def keys(database: Database) -> Callable[[str, str], str]:
    """Return a function that gives the session key for a conversation's name and project.

    The key is the name, unless another project has taken that: then it is `PROJECT/NAME`.
    """
    taken: dict[str, str] = {}

    @cache
    def key_for(name: str, project: str) -> str:
        fact_name = f"conversation:{text_digest(name)}"
        if name not in taken:
            with database.write() as connection:
                taken[name] = fact(connection, fact_name) or text_digest(project)
                set_fact(connection, fact_name, taken[name])
        return name if not project or taken[name] == text_digest(project) else f"{project}/{name}"

    return key_for


class ConversationReader:
    """Turns the rows of the plain import format into events.

    `key_for` is given a session's name and project, and says under which key it is kept.
    """

    def __init__(self, path: Path, key_for: Callable[[str, str], str], saved: str) -> None:
        self._key_for, self._written_at = key_for, path.stat().st_mtime_ns // 1000
        self._sessions: dict[str, tuple[int, int]] = json.loads(saved or "{}")
        """The count of turns and the last position of each."""

    def state(self) -> str | None:
        # With very many sessions, reading the file again is cheaper than saving them all at each commit.
        return json.dumps(self._sessions) if len(self._sessions) <= 200 else None

    def unfinished(self) -> list[Event]:
        return []

    def read(self, row: dict[str, Any]) -> list[Event]:
        name, text, project = _name(row, "session"), text_at(row, "text"), _name(row, "project")
        if not name or not isinstance(row.get("text"), str):
            raise ValueError(f"it has no {'text' if name else 'session'}")
        key, at = self._key_for(name, project), self._time(row.get("time"))
        count, position = self._sessions.get(key, (0, 0))
        # Without a time its place is its count, which is the same however often the file is written anew.
        self._sessions[key] = count, position = count + 1, max(at or 0, position + 1)
        role, speaker = id_at(row, "role").lower(), _name(row, "speaker")[:100]
        speaker = speaker or ("" if role in (*_USER_ROLES, "assistant") else role[:100])
        body = Prompt(text, speaker=speaker) if role in _USER_ROLES else Reply(text, speaker=speaker)
        given_id = _name(row, "id")
        ref = IMPORTED_ID + given_id if given_id else f"line:{count}:{text_digest(Scrubber().text(text))}"
        folder = os.path.expanduser(project) if project.startswith(("/", "~")) else ""
        setting = Setting(folder=folder, project="" if folder else project)
        return [Event(key, NAME, at or self._written_at, body, position=position, ref=ref, row=ref, setting=setting)]

    def _time(self, value: Any) -> int | None:
        if isinstance(value, int | float) and 0 < value < _MILLISECONDS * 1000:
            return int(value * (1000 if value > _MILLISECONDS else SECOND))
        try:
            return plausible(read_period(str(value), self._written_at)[0]) if value else None
        except ValueError:
            log.warning("a turn has a time that cannot be read, and is given the file's. Write 2026-03-01T09:00")
            return None


def _name(row: dict[str, Any], field: str) -> str:
    """Return a field that may be a text or a number, as text."""
    number = row[field] if type(row.get(field)) is int else number_at(row, field)
    return id_at(row, field) if number is None else str(number)
