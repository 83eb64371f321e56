"""A search from end to end: fresh events are indexed, the model is asked if it can be, and repeats are held back."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from holdover.errors import HoldoverError
from holdover.events import is_copy
from holdover.search import candidates, indexing, lookup, origins
from holdover.search.candidates import Breadth
from holdover.search.embeddings import embedder
from holdover.search.embeddings.embedder import Embedder, Options, WorkerError
from holdover.search.lookup import Record
from holdover.search.origins import Origin
from holdover.search.ranking import Scored
from holdover.search.scope import Scope
from holdover.sessions import delivered
from holdover.sessions.records import Session, load_body
from holdover.store import schema
from holdover.store.database import Database, among, listed
from holdover.store.schema import memories, sources
from holdover.store.shredding import writes_are_held

log = logging.getLogger(__name__)

MAX_LIMIT = 100

_INDEXING_SECONDS = 2
_PASSAGES_PER_HIT = 4
# A prompt waits for its search, so that weighs fewer passages, and gives up on a model that is slow.
_AT_PROMPT = Breadth(by_keywords=40, by_meaning=20, with_neighbours=20, sessions=1, following=30, is_for_prompt=True)
_ONLY_POLICIES = Breadth(by_keywords=0, by_meaning=0, with_neighbours=0, sessions=0, is_for_prompt=True)
_PATIENCE_AT_PROMPT = 1.0
_RETOLD = (
    select(sources.c.memory_id)
    .join(memories)
    .where(among(sources.c.event_id, bindparam("events")), memories.c.kind == "summary", memories.c.made_by == "rules")
)


class Quote(NamedTuple):
    """Where a passage that was found stands in the text of its record."""

    start: int
    stop: int | None
    score: float


@dataclass(frozen=True, slots=True)
class Hit:
    """A record that a search found, with its score."""

    record: Record
    score: float
    handed: delivered.How | None = None
    """How the session has had it already, if it has."""
    quotes: tuple[Quote, ...] = ()
    """The passages that were found, the best first. The record's `speaker` is their author."""
    origin: Origin | None = None

    @property
    def is_in_passages(self) -> bool:
        """False for a record that is found as a whole, as a saved memory and a tool call are."""
        is_cut = self.record.kind == "turn" or bool(self.record.memory and self.record.memory.is_evidence)
        return is_cut and bool(self.quotes) and self.quotes[0].stop is not None

    def quoted(self, quotes: Sequence[Quote] = ()) -> str:
        """Return the text of these passages, or else of the best one."""
        return self.record.stretches([(quote.start, quote.stop) for quote in quotes or self.quotes[:1]])


@dataclass(frozen=True, slots=True)
class Found:
    """The result of a search."""

    hits: list[Hit]
    shortfall: str | None
    """Why the search was on keywords alone, if it was."""
    held_back: list[Hit] = field(default_factory=list)
    epoch: int | None = None

    @property
    def method(self) -> str:
        return "keyword" if self.shortfall else "hybrid"

    @property
    def notice(self) -> str | None:
        return self.shortfall and f"Searched by keywords only: {self.shortfall}."


@dataclass(frozen=True, slots=True)
class Searcher:
    """Runs searches over one database."""

    database: Database
    embedder: Embedder
    options: Options

    def search(
        self,
        text: str,
        scope: Scope,
        limit: int,
        *,
        keywords: str = "",
        session: Session | None = None,
        include_recalled: bool = False,
        without: Collection[str] = (),
    ) -> Found:
        """Return the best hits for a query.

        With a `session`, what it was handed in this epoch is held back, and what it gets now is noted.
        """
        if not (text.strip() or keywords.strip()):
            raise HoldoverError("query: it is empty")
        limit = min(limit, MAX_LIMIT)
        self.catch_up(scope.kinds)
        ranked, shortfall = self._ranked(text, keywords, scope, limit)
        by_record: dict[str, list[Scored]] = {}
        for each in ranked:
            by_record.setdefault(each.passage.alias, []).append(each)
        wanted = [alias for alias in by_record if alias not in without]
        with self.database.read() as connection:
            wanted = _without_retellings(connection, _without_copies(connection, wanted), limit)
            had = delivered.received(connection, session)
            held = [] if include_recalled else [alias for alias in wanted[:limit] if alias in had]
            fresh = [alias for alias in wanted if include_recalled or alias not in had][:limit]
            sessions = origins.of_sessions(connection, {by_record[each][0].passage.source for each in fresh})
            hits = [
                _hit(record, by_record[record.alias], had.get(record.alias), sessions)
                for record in lookup.load(connection, fresh + held)
            ]
        if session and hits and not writes_are_held(self.database):
            with self.database.write(key=f"handed to {session.id}") as connection:
                delivered.note(connection, session, fresh + held, "recalled")
        return Found(
            [hit for hit in hits if hit.record.alias in fresh],
            shortfall,
            [hit for hit in hits if hit.record.alias in held],
            session.epoch if session else None,
        )

    def warm(self, connection: Connection) -> None:
        """Have the model loaded in the background, if there is one, so that it is there for the next prompt."""
        if not embedder.shortfall(connection, self.options):
            self.embedder.warm(self.options)

    def for_prompt(self, connection: Connection, prompt: str, scope: Scope) -> list[Scored]:
        """Return the passages that may bear on a prompt. It never waits for the model to load, nor for the index."""
        if self.options.understands(prompt) and not embedder.shortfall(connection, self.options):
            if self.embedder.is_warm(self.options):
                try:
                    with self.embedder.meaning(self.options, prompt, scope, _PATIENCE_AT_PROMPT) as meaning:
                        return candidates.find(connection, prompt, "", scope, _AT_PROMPT, meaning)
                except WorkerError as error:
                    log.info("a prompt is searched by keywords only: %s", error)
            self.embedder.warm(self.options)
        return candidates.find(connection, prompt, "", scope, _AT_PROMPT, None)

    def policies_for(self, connection: Connection, prompt: str, scope: Scope) -> list[Scored]:
        """Return only the user's rules that may bear on a prompt, with their neighbours. It needs no model."""
        if not candidates.has_policies(connection, scope):
            return []
        return candidates.find(connection, prompt, "", replace(scope, kinds=("turn",)), _ONLY_POLICIES, None)

    def catch_up(self, kinds: Collection[str] = ("turn",)) -> None:
        """Index what was said a moment ago, so that it is found. A large backlog is left to its job."""
        if "turn" in kinds or "tool" in kinds:
            indexing.catch_up_briefly(self.database, _INDEXING_SECONDS)

    def _ranked(self, text: str, keywords: str, scope: Scope, limit: int) -> tuple[list[Scored], str | None]:
        breadth = Breadth.for_hits(limit)
        with self.database.read() as connection:
            shortfall = embedder.shortfall(connection, self.options)
            if not shortfall and self.options.understands(text) and scope.kinds != ("tool",):
                try:
                    with self.embedder.meaning(self.options, text, scope) as meaning:
                        return candidates.find(connection, text, keywords, scope, breadth, meaning), None
                except WorkerError as error:
                    shortfall = str(error)
                    log.warning("searching on keywords only: %s", shortfall)
            return candidates.find(connection, text, keywords, scope, breadth, None), shortfall


def _without_copies(connection: Connection, aliases: list[str]) -> list[str]:
    """Drop what a fork copied, if the original or an earlier copy is found too. Otherwise it may be all there is."""
    events = schema.events.c
    ids = listed(int(alias[1:]) for alias in aliases if alias[0] == "e")
    query = select(events.id, func.coalesce(events.ref, events.digest)).where(among(events.id, bindparam("ids")))
    alike: dict[str, list[int]] = {}
    for event_id, known_as in connection.execute(query, {"ids": ids}):
        alike.setdefault(known_as, []).append(event_id)
    copies: set[int] = set()
    for group in (sorted(group) for known_as, group in alike.items() if known_as and len(group) > 1):
        rows = connection.execute(select(events.id, events.kind, events.body).where(events.id.in_(group)))
        copied = {row.id for row in rows if is_copy(load_body(row))}
        copies |= copied if len(copied) < len(group) else set(group[1:])
    return [alias for alias in aliases if alias[0] != "e" or int(alias[1:]) not in copies]


def _hit(record: Record, found: list[Scored], handed: delivered.How | None, sessions: dict[int, Origin]) -> Hit:
    """Make one hit of a record's passages. It is shown under the author of the best, so it takes none of another's."""
    best = found[0].passage
    same = [each for each in found if each.passage.speaker == best.speaker][:_PASSAGES_PER_HIT]
    quotes = tuple(Quote(each.passage.start, each.passage.stop, each.score) for each in same)
    if record.memory is None:
        record = replace(record, kind=best.kind, speaker=best.speaker)
    return Hit(record, round(found[0].score, 4), handed, quotes, sessions.get(best.source))


def _without_retellings(connection: Connection, aliases: list[str], limit: int) -> list[str]:
    """Drop the summaries by rules that quote an event among the hits, since they add nothing to it."""
    events = [int(alias[1:]) for alias in aliases[:limit] if alias[0] == "e"]
    retold = {f"m{each}" for each in connection.scalars(_RETOLD, {"events": listed(events)})} if events else set()
    return [alias for alias in aliases if alias not in retold]
