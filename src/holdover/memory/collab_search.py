"""Searches tasks, messages and documents by their words.

They are few, and who may see one changes with each grant and each new version. So they are read where they are stored,
under the rules of their own listings, and no index holds a copy.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from sqlalchemy import Connection

from holdover.access.callers import Caller
from holdover.collab import documents, messages, tasks
from holdover.collab.actors import Actor
from holdover.collab.records import CollabRecord
from holdover.events import to_iso
from holdover.memory import format, requests
from holdover.memory.requests import Search
from holdover.memory.service import MemoryService
from holdover.search import query
from holdover.search.text import indexed, spaced
from holdover.text.passages import split_passages
from holdover.text.quoting import clip, one_line
from holdover.text.words import stem, words
from holdover.vocabulary import CollabKind

HEADING = "Tasks, messages and documents, in their authors' words:"

_BESIDE_OTHER_HITS = 3
_LEAST_SHARE = 0.6
_LATEST = 1000


@dataclass(frozen=True, slots=True)
class Match:
    """A task, a message or a document, with its passage that has the largest share of the query's words."""

    record: CollabRecord
    passage: str
    score: float

    @property
    def kind(self) -> str:
        return type(self.record).__name__.lower()

    @property
    def line(self) -> str:
        return f"[{self.record.alias}] {describe(self.record)}: {one_line(self.passage)}"

    def shown(self) -> dict[str, Any]:
        record = self.record
        names = {"kind": self.kind, "id": record.uid, "short_id": record.alias}
        about = {"speaker": record.author, "time": to_iso(record.created_at)}
        return {**names, **about, "text": record.text, "passage": self.passage, "score": self.score}


def search(memory_service: MemoryService, asked: Search, caller: Caller) -> list[Match]:
    """Return the best matches that the caller may see. Only a few come unless their kinds are asked for."""
    kinds = [kind for kind in get_args(CollabKind) if kind in asked.kinds or not asked.kinds]
    parsed = query.read(asked.query)
    if asked.is_of_memories or asked.session or asked.scope or asked.keyword_query or not (kinds and parsed.terms):
        return []
    since, until = requests.bounds(asked.since, asked.until, memory_service.clock())
    with memory_service.database.read() as connection:
        actor = memory_service.actor(connection, caller, asked.project, memory_service.session_of(connection, caller))
        records = [record for kind in kinds for record in _candidates(connection, actor, kind)]
    matches = (
        _best_passage(record, parsed)
        for record in records
        if (since or 0) <= record.created_at <= (until or record.created_at)
        and asked.who.lower() in ("", record.author.lower())
    )
    good = [match for match in matches if match.score >= (1 if parsed.is_literal else _LEAST_SHARE)]
    good.sort(key=lambda match: (match.score, match.record.created_at), reverse=True)
    return good[: asked.limit if asked.kinds else min(asked.limit, _BESIDE_OTHER_HITS)]


def lines(matches: list[Match]) -> list[str]:
    """Return the matches under their heading, or nothing if there are none."""
    return [HEADING, *(match.line for match in matches)] if matches else []


def describe(record: CollabRecord) -> str:
    """Say what a record is, and when and by whom it was written."""
    if isinstance(record, tasks.Task):
        what = f"task, {record.status}, for {record.assignee}"
    elif isinstance(record, messages.Message):
        what = f"message to {record.recipient}"
    elif isinstance(record, documents.Document):
        what = f"document {record.name}, version {record.version}"
    return clip(f"{format.local_time(record.created_at):%Y-%m-%d %H:%M}, {what}, from {record.signature}", 300)


def among(connection: Connection, actor: Actor, names: Iterable[str]) -> dict[str, CollabRecord]:
    """Return the tasks, messages and documents that some of these ids name and that the actor may read, by id."""
    found: dict[str, CollabRecord | None] = {
        name: tasks.Task.named(connection, name, *actor.sees(tasks.Task.table))
        or messages.Message.named(connection, name, messages.readable_by(actor))
        or documents.Document.named(connection, name, *actor.sees(documents.Document.table))
        for name in names
    }
    return {name: record for name, record in found.items() if record}


def in_full(record: CollabRecord) -> str:
    """Return a record's whole text, quoted, under a line about it."""
    return "\n".join([f"[{record.alias}] {describe(record)}", *format.quoted(record.text)])


def _candidates(connection: Connection, actor: Actor, kind: CollabKind) -> Sequence[CollabRecord]:
    if kind == "task":
        table = tasks.Task.table
        latest = (table.c.created_at.desc(),)
        return tasks.Task.where(connection, actor.here(table), *actor.sees(table), order=latest, limit=_LATEST)
    if kind == "message":
        return messages.listing(connection, actor, _LATEST)
    if actor.project_id is None:
        return documents.listing(connection, actor, _LATEST)
    return [documents.read(connection, actor, name) for name in documents.names(connection, actor)]


def _best_passage(record: CollabRecord, parsed: query.Query) -> Match:
    if parsed.is_quoted and parsed.phrase:
        wanted = [(_stems(parsed.phrase.text), 1.0)]
    else:
        wanted = [(_stems(term.word), term.emphasis) for term in parsed.terms]

    def scored(passage: str) -> Match:
        stems = _stems(indexed(passage))
        held = sum(weight for term, weight in wanted if term in stems)
        return Match(record, passage, held / sum(weight for _, weight in wanted))

    text = record.text
    return max((scored(text[start:stop]) for start, stop in split_passages(text)), key=lambda match: match.score)


def _stems(text: str) -> str:
    """Return a text's stems with a space around each, so that words in a row can be sought as a substring."""
    return f" {' '.join(map(stem, words(spaced(text))))} "
