"""Keeps a project's stored parts of memory files in step with the files, which it only reads."""

import re
import textwrap
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from holdover.forgetting import erasure
from holdover.harnesses.memory_files import MemoryFile
from holdover.history.admission import Admission, Redactor, redacted
from holdover.memory import saving
from holdover.privacy.scrub import Scrubber
from holdover.sessions import history_markers, markers, projects
from holdover.sessions.journal import Journal
from holdover.store import memories, schema
from holdover.store.database import Database, fact, set_fact
from holdover.store.memories import HARNESS_FILE, MEMORY_FILE, Memory

_NAMESPACE = uuid.UUID("a4c1e0b7-2f6d-4d39-8c1b-5e7d9b3a6f24")
_PART_CHARS = 2000
_MOST_PARTS = 2000
_HEADING = re.compile(r"#{1,6} ")
_READ_AT = "memory_files_read:"
# Marks a part from a hidden stretch, of which only the lines that were known before have been kept.
_SCREENED = "screened"


@dataclass(frozen=True, slots=True)
class FileReader:
    """Reads one project's memory files. A part that has not changed keeps its id and its date."""

    database: Database
    journal: Journal
    project_id: int
    project_uid: str

    def read(self, files: Sequence[tuple[str, MemoryFile]], at: int) -> int:
        """Make the stored parts those of the files, each with its harness, as of `at`. Return how many are new."""
        self._take_back_hidden(at)
        with self.database.read() as connection:
            allowed = [(harness, file) for harness, file in files if self._may_read(connection, file)]
            stored = {part.uid for part in self._stored(connection)}
            last_read = int(fact(connection, _READ_AT + self.project_uid) or at)
        parts = [part for harness, file in allowed for part in self._parts(harness, file, at)]
        drafts = {part.uid: part for part in parts[:_MOST_PARTS]}
        added = 0
        for draft in drafts.values():
            if draft.uid not in stored:
                added += self._add(draft, last_read)
        with self.database.write() as connection:
            for part in self._stored(connection):
                if part.uid not in drafts:
                    saving.erase(connection, part)
            set_fact(connection, _READ_AT + self.project_uid, str(at))
        return added

    def _take_back_hidden(self, at: int) -> None:
        """Erase the parts that a transcript has since shown to be private. What may stay of them is then read anew."""
        with self.database.read() as connection:
            admission = Admission(connection, self.project_id)
            redactor = Redactor.of(connection, self.journal.private_words, self.project_id)
            stored = self._stored(connection)
        for part in stored:
            was_hidden = admission.was_hidden(part.created_at, part.created_at + 1) and _SCREENED not in part.details
            if was_hidden or redacted(part.content, redactor.words_at(part.created_at)) != part.content:
                with self.database.write() as connection:
                    if memories.named(connection, part.uid) == part:
                        erasure.withdraw_quotations(connection, part, at)
                        saving.erase(connection, part)

    def _may_read(self, connection: Connection, file: MemoryFile) -> bool:
        """False for a file about a folder that is off, or one that comes from a session which is not ours to keep."""
        if not all(map(self.journal.projects.records, file.about)):
            return False
        if file.retells and not set(file.retells).isdisjoint(markers.marked_sessions(connection)):
            return False
        return not (file.begun_in and markers.is_session_gone(connection, file.begun_in))

    def _stored(self, connection: Connection) -> list[Memory]:
        column = schema.memories.c
        return memories.where(connection, column.project_id == self.project_id, column.source_type == HARNESS_FILE)

    def _parts(self, harness: str, file: MemoryFile, at: int) -> Iterator[Memory]:
        """Yield a file's parts as scrubbed records. It is scrubbed whole, since a span or a key may cross a heading."""
        clean, folder = Scrubber().text, history_markers.folder_number(file.folder)
        name = clean(file.name)
        for text in split(clean(file.text)):
            yield Memory(
                str(uuid.uuid5(_NAMESPACE, f"{self.project_uid}\0{folder}\0{name}\0{text}")),
                text,
                min(file.modified_at, at),
                origin=self.journal.origin,
                project_id=self.project_id,
                kind=MEMORY_FILE,
                details={"folder": folder},
                made_by=harness,
                who=harness,
                source_type=HARNESS_FILE,
                source_id=name,
                session_key=file.begun_in or None,
            )

    def _add(self, draft: Memory, last_read: int) -> bool:
        """Store what may be kept of a new part, and return whether anything was."""
        with self.database.write() as connection:
            if projects.described(connection, self.project_id) is None or memories.named(connection, draft.uid):
                return False
            admission, at = Admission(connection, self.project_id), draft.created_at
            part = self._without_private_words(connection, draft)
            # A file tells only when it was last written, so it may have been written in any stretch since it was read.
            if admission.was_hidden(at, at + 1) or admission.began_hiding(last_read, at):
                known = {name for each in self._stored(connection) for name in history_markers.names_of(each)}
                history_markers.keep_out(connection, set(history_markers.names_of(part)) - known)
                part = part.with_details({_SCREENED: True})
            part = _without_lines_kept_out(connection, part)
            if not history_markers.names_of(part):
                return False
            if admission.is_forgotten(part):
                history_markers.keep_out(connection, history_markers.names_of(part))
                return False
            saving.add(connection, part, ())
            return True

    def _without_private_words(self, connection: Connection, draft: Memory) -> Memory:
        """Redact a part. The words are known only for a week, so each line that held one is kept out as it was."""
        private = Redactor.of(connection, self.journal.private_words, self.project_id).words_at(draft.created_at)
        part = replace(
            draft, content=redacted(draft.content, private), source_id=redacted(draft.source_id or "", private)
        )
        history_markers.keep_out(connection, set(history_markers.names_of(draft)) - set(history_markers.names_of(part)))
        return part


def _without_lines_kept_out(connection: Connection, part: Memory) -> Memory:
    unwanted = history_markers.kept_out(connection, history_markers.names_of(part))
    lines = part.content.split("\n")
    kept = (line for line in lines if history_markers.line_name(part.details["folder"], line) not in unwanted)
    return replace(part, content="\n".join(kept).strip())


def split(text: str) -> Iterator[str]:
    """Split Markdown into parts of bounded size, each of which starts at a heading if it can."""
    lines: list[str] = []
    size, has_body, is_code = 0, False, False
    for whole in text.splitlines():
        is_code ^= whole.lstrip().startswith("```")
        for line in textwrap.wrap(whole, _PART_CHARS) if len(whole) > _PART_CHARS else [whole]:
            is_heading = not is_code and bool(_HEADING.match(line))
            if has_body and (is_heading or size + len(line) > _PART_CHARS):
                yield "\n".join(lines).strip()
                lines, size, has_body = [], 0, False
            lines.append(line)
            size += len(line) + 1
            has_body |= (bool(line.strip()) and not is_heading) or size > _PART_CHARS
    if has_body:
        yield "\n".join(lines).strip()
