"""Markers that keep commits and memory files out. Their sources stay on disk, and are read again and again.

A project that is forgotten loses its id. So a marker names a repository by a digest of its path or its remote, in place
of a session's key, and a commit or a line by a digest of its own.
"""

import hashlib
import zlib
from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select, update

from holdover.sessions import markers
from holdover.sessions.markers import EVERYWHERE, FORGOTTEN, Marker
from holdover.store import schema
from holdover.store.database import among, listed
from holdover.store.memories import COMMIT, Memory
from holdover.workspace import Place

ANY_REPOSITORY = "history:"

_SWITCHED_OFF = "switched off"
_COLUMN = schema.markers.c
_KEPT_OUT = select(_COLUMN.value).where(
    _COLUMN.session_key == EVERYWHERE,
    _COLUMN.agent == EVERYWHERE,
    _COLUMN.scope == "memory",
    among(_COLUMN.value, bindparam("names")),
)


def _digest(*parts: object) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(errors="replace"), digest_size=12).hexdigest()


def key_of(place: Place) -> str:
    """Return the key of the markers for the repository at a place."""
    return ANY_REPOSITORY + _digest(f"path:{place.repository}")


def keys_of(connection: Connection, project_id: int) -> list[str]:
    """Return the keys of the markers for a project: one for each of its paths, and one for its remote."""
    column = schema.project_aliases.c
    aliases = connection.scalars(select(column.alias).where(column.project_id == project_id))
    return [ANY_REPOSITORY + _digest(alias) for alias in aliases if alias.startswith(("path:", "remote:"))]


def under(connection: Connection, keys: Iterable[str]) -> list[Marker]:
    """Return the markers with these keys, and those that hold in any repository."""
    query = select(schema.markers).where(_COLUMN.session_key.in_([ANY_REPOSITORY, *keys]))
    return [Marker(*row) for row in connection.execute(query)]


def note_unrecorded(connection: Connection, key: str, activity: str, at: int) -> None:
    """Start or lengthen the stretch of an activity that goes unrecorded, such as a session in a project that is off."""
    markers.save(connection, Marker(key, EVERYWHERE, "stretch", _digest(activity), "off", at, at + 1))


def switch_off(connection: Connection, place: Place, at: int) -> None:
    """Open a stretch, which lasts until the repository is switched on."""
    markers.save(connection, Marker(key_of(place), EVERYWHERE, "stretch", f"off@{at}", _SWITCHED_OFF, at))


def switch_on(connection: Connection, keys: Iterable[str], at: int) -> None:
    """Close the stretches that `switch_off` opened."""
    still_open = _COLUMN.session_key.in_(keys), _COLUMN.reason == _SWITCHED_OFF, _COLUMN.until.is_(None)
    connection.execute(update(schema.markers).where(*still_open).values(until=at))


def forget_period(connection: Connection, project_id: int | None, since: int, until: int) -> None:
    """Keep out what was written in a period, in one project or in all, even if it has not been read yet."""
    for key in [ANY_REPOSITORY] if project_id is None else keys_of(connection, project_id):
        period = f"{FORGOTTEN}@{since}-{until}"
        markers.save(connection, Marker(key, EVERYWHERE, "stretch", period, FORGOTTEN, since, until))


def forget_text(connection: Connection, project_id: int, fingerprint: str) -> None:
    """Keep a text out of one project's history."""
    for key in keys_of(connection, project_id):
        markers.save(connection, Marker(key, EVERYWHERE, "text", fingerprint, FORGOTTEN))


def hash_name(commit_hash: str) -> str:
    """Return the name under which a commit is kept out."""
    return _digest(COMMIT, commit_hash)


def message_name(commit: Memory) -> str:
    """Return the name that a commit shares with the copies that a rebase or a cherry-pick makes of it."""
    return _digest(COMMIT, commit.created_at, commit.content)


def folder_number(folder: str) -> int:
    """Return a number for a memory file's folder, which is stored in place of its path."""
    return zlib.crc32(folder.encode(errors="replace"))


def line_name(folder: int, line: str) -> str:
    """Return the name of a line in a folder of memory files, or an empty string for a heading or a line of signs."""
    says_something = any(map(str.isalnum, line)) and not line.startswith("#")
    return _digest(folder, *line.split()) if says_something else ""


def names_of(evidence: Memory) -> list[str]:
    """Return the names by which a commit, or each line of a part of a memory file, is known again."""
    if evidence.kind == COMMIT:
        return [hash_name(evidence.source_id or ""), message_name(evidence)]
    names = (line_name(evidence.details.get("folder", 0), line) for line in evidence.content.split("\n"))
    return [name for name in names if name]


def keep_out(connection: Connection, names: Iterable[str]) -> None:
    """Keep out the commits and lines that have these names, for good."""
    for name in filter(None, names):
        markers.forget_memory(connection, name, None)


def kept_out(connection: Connection, names: Iterable[str]) -> set[str]:
    """Return those of the names that are kept out."""
    return set(connection.scalars(_KEPT_OUT, {"names": listed(names)}))
