"""Keeps a session's files: its turns in the harness's `transcript.jsonl`, its summaries, and their manifest.

Each names what it was made from, so the sweep after forgetting needs no list of them.
"""

import json
import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, select

from holdover.access.readers import Reader
from holdover.app.wiring import Services
from holdover.compat.signet.artifacts.folder import KEY, ArtifactFolder, front_matter, stamp, token, with_front_matter
from holdover.compat.signet.artifacts.tree import SummaryTree
from holdover.events import Compaction, to_iso
from holdover.sessions import dialogue, masks, records
from holdover.sessions.markers import ForgottenMemories, SessionMarkers
from holdover.sessions.records import Session
from holdover.store import memories
from holdover.store.database import Database
from holdover.store.schema import events
from holdover.store.storage import Files

log = logging.getLogger(__name__)

LEGACY = "*--transcript.md"
_TRANSCRIPTS, _MARKDOWN = "memory/*/transcripts/transcript.jsonl", "memory/*--*--*.md"


@dataclass(frozen=True, slots=True)
class SessionFiles:
    """Writes, reads and sweeps the files of sessions."""

    database: Database
    folder: ArtifactFolder

    @classmethod
    def of(cls, services: Services) -> "SessionFiles":
        return cls(services.database, ArtifactFolder.of(services))

    def file(self, session_id: int, *, summary: bool = False) -> None:
        """Write what is not written yet. With `summary`, also write that of a session that has ended."""
        with self.folder.locked():
            with self.database.read() as connection:
                if (session := records.by_id(connection, session_id)) is None:
                    return
                through = self._append_turns(connection, session)
                self._write_compactions(connection, session)
                if summary and session.ended_at is not None:
                    self._write_summary(connection, session)
                self._write_manifest(session)
            with self.database.write(key=KEY) as connection:
                records.change(connection, session, filed_through=through)

    def read(self, agent: str, name: str, key: str) -> str | None:
        """Return the agent's file of that name, or its session's manifest, or its `MEMORY.md`.

        Of a transcript, only the agent's own turns are returned.
        """
        storage, head = self.folder.storage, self.folder.head(agent)
        if key and not name:
            return next(map(storage.read, self._named(token(agent, key), "manifest")), None)
        if name in ("", self._relative(head)):
            return storage.read(head) if storage.has(head) else None
        # Only what is listed can be named, so no name leads out of the home.
        if (path := self.folder.home / name) in storage.paths(_TRANSCRIPTS):
            return "".join(line for line in storage.lines(path) if _is_of(line, agent, key)) or None
        if path in storage.paths(_MARKDOWN):
            return text if front_matter(text := storage.read(path))[0].get("agent_id") == agent else None
        return None

    def sweep(self) -> None:
        """Take out all that the store no longer bears out, as after forgetting."""
        storage, changed = self.folder.storage, dict[int, Session]()
        for path in self.folder.memory.rglob("*.partial"):
            path.unlink()
        renamed: dict[int, Session] = {}
        with self.database.read() as connection:
            for path in storage.paths(_TRANSCRIPTS):
                storage.keep_lines(path, partial(_line_stands, connection, path, renamed))
            for each_renamed in renamed.values():
                self._append_turns(connection, replace(each_renamed, filed_through=0), each_renamed.filed_through)
            # What an older Signet left is in the home, wherever ours are kept.
            for each in {storage, Files(self.folder.home)}:
                for path in each.paths(_MARKDOWN):
                    fields, body = front_matter(each.read(path))
                    session = records.find(connection, *session_named(fields, path))
                    if not _stands(connection, path, fields, body, session):
                        each.remove(path)
                        changed |= {session.id: session} if session else {}
                    elif session and _names_old_folder(fields.get("project"), session):
                        changed[session.id] = session
        for session in changed.values():
            self._write_manifest(session)

    def _append_turns(self, connection: Connection, session: Session, through: int = records.END) -> int:
        """Append the turns that are not filed yet, and return the id of the last event that was looked at."""
        ours = events.c.session_id == session.id, events.c.id.between(session.filed_through + 1, through)
        new = {row.uid: row.id for row in connection.execute(select(events.c.uid, events.c.id).where(*ours))}
        lines = [
            {"id": event.id, **_about(session), "captured_at": to_iso(event.at), "position": event.position}
            | {"role": dialogue.role(said), "content": said.text}
            for event, said in (dialogue.turns(connection, session) if new else ())
            if event.id in new
        ]
        if lines:
            text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
            self.folder.storage.append(self.folder.transcript(session.harness), text)
        return max([session.filed_through, *new.values()])

    def _write_compactions(self, connection: Connection, session: Session) -> None:
        found = select(events).where(events.c.session_id == session.id, events.c.kind == Compaction.kind)
        for row in connection.execute(found) if session.epoch else ():
            body = records.load_body(row)
            if isinstance(body, Compaction) and body.phase == "after" and body.text:
                self._write_once(session, "compaction", row.at, body.text, event=row.uid)

    def _write_summary(self, connection: Connection, session: Session) -> None:
        tree = SummaryTree(connection, Reader(session.agent), most=0)
        if text := tree.summary(session).content():
            made_from = ",".join(memory.uid for memory in tree.records_of(session) if memory.kind == "summary")
            self._write_once(session, "summary", session.ended_at or 0, text, records=made_from)

    def _write_once(self, session: Session, kind: str, at: int, text: str, **sources: str) -> None:
        if not self.folder.storage.has(path := self._path(session, kind, at)):
            fields = {"kind": kind, **_about(session), "captured_at": to_iso(at), "erasures": session.erasures}
            manifest = self._relative(self._manifest(session))
            text = with_front_matter(fields | sources | {"manifest_path": manifest}, text)
            self.folder.storage.write(path, text, is_final=True)

    def _write_manifest(self, session: Session) -> None:
        links: dict[str, object] = {}
        for kind in ("summary", "compaction"):
            paths = list(map(self._relative, self._named(_token(session), kind)))
            links |= {f"{kind}_path": paths[-1] if paths else None, f"{kind}_paths": paths}
        links["transcript_path"] = self._relative(self.folder.transcript(session.harness))
        fields = {"kind": "manifest", **_about(session), "captured_at": to_iso(session.started_at)}
        text = with_front_matter(fields | {"parent_session_key": session.parent_key} | links, "# Session manifest")
        self.folder.storage.write(self._manifest(session), text)

    def _manifest(self, session: Session) -> Path:
        return next(iter(self._named(_token(session), "manifest")), self._path(session, "manifest", session.started_at))

    def _named(self, session_token: str, kind: str) -> list[Path]:
        return self.folder.storage.paths(f"memory/*--{session_token}--{kind}.md")

    def _path(self, session: Session, kind: str, at: int) -> Path:
        return self.folder.memory / f"{stamp(at)}--{_token(session)}--{kind}.md"

    def _relative(self, path: Path) -> str:
        return str(path.relative_to(self.folder.home))


def session_named(fields: dict[str, str], path: Path) -> tuple[str, str]:
    """Return the session's key and the agent in an artifact's front matter."""
    return fields.get("session_key") or fields.get("session_id") or path.stem, fields.get("agent_id") or "default"


def _token(session: Session) -> str:
    return token(session.agent, session.key)


def _about(session: Session) -> dict[str, str]:
    return {
        "agent_id": session.agent,
        "session_key": session.key,
        "harness": session.harness,
        "project": session.folder,
    }


def _stands(connection: Connection, path: Path, fields: dict[str, str], body: str, session: Session | None) -> bool:
    """Return whether a file may stay, because nothing that it was made from has been forgotten."""
    is_ours = "erasures" in fields or "summary_paths" in fields
    if not is_ours:
        body = "\n".join([body, *fields.values()])
    if ForgottenMemories(connection, session_named(fields, path)[1]).covers("", body, 0):
        return False
    if not is_ours:
        # Another program's file is left, unless something of its session has been forgotten.
        return not SessionMarkers(connection, *session_named(fields, path)).has_gaps
    if session is None or fields["kind"] == "manifest":
        return session is not None
    made_from = filter(None, fields.get("records", "").split(","))
    return fields["erasures"] == str(session.erasures) and all(memories.named(connection, uid) for uid in made_from)


def _is_of(line: str, agent: str, key: str) -> bool:
    """Return whether a transcript's line is the agent's, and that session's if `key` is given."""
    try:
        row = json.loads(line)
        return bool(row["agent_id"] == agent and key in ("", row["session_key"]))
    except (ValueError, KeyError, TypeError):
        log.debug("a line of a transcript does not say whose it is")
        return False


def _names_old_folder(project: object, session: Session) -> bool:
    """Return whether a file gives the session's folder as it was before a part of it was forgotten."""
    return masks.is_masked(session.folder) and project != session.folder


def _line_stands(connection: Connection, path: Path, renamed: dict[int, Session], line: str) -> bool:
    """Return whether a transcript's line may stay.

    One that only names a forgotten folder goes too, and its session is noted in `renamed` to be filed again.
    """
    try:
        row = json.loads(line)
        ours = records.SESSIONS.join(events).where(events.c.uid == str(row["id"]))
        if "position" not in row:
            return _foreign_stands(connection, row)
        if (found := connection.execute(ours).first()) is None:
            return False
        if _names_old_folder(row.get("project"), session := Session(*found)):
            renamed[session.id] = session
        return session.id not in renamed
    except (ValueError, KeyError, TypeError):
        log.warning("dropped a line of %s that cannot be read, since it may hold what was forgotten", path)
        return False


def _foreign_stands(connection: Connection, row: dict[str, object]) -> bool:
    fields = {name: value for name, value in row.items() if isinstance(value, str)}
    return _stands(connection, Path(), fields, fields.get("content", ""), None)
