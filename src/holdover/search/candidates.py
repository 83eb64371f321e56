"""Runs a search: gathers candidates by keywords and by meaning, and ranks them."""

from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

from sqlalchemy import Connection, ScalarSelect, bindparam, select

from holdover.search import keywords, query, ranking
from holdover.search.ranking import Around, Candidate
from holdover.search.scope import Scope
from holdover.store.database import among, is_postgresql, listed
from holdover.store.schema import entries, vectors

_BY_KEYWORDS = 100
_BY_MEANING = 60
_WITH_NEIGHBOURS = 60
_NARROW = 2000
_CROWD = 30


class Meaning(Protocol):
    """How near entries are in meaning to one query, as cosines."""

    min_similarity: float

    def nearest(self, count: int) -> dict[int, float]: ...

    def similarity(self, ids: Collection[int]) -> dict[int, float]: ...

    def crowding(self, ids: Collection[int]) -> dict[int, float]:
        """Return how much nearer each entry is to its closest few among these than the others are to theirs."""


def _neighbour(step: int) -> ScalarSelect[int]:
    """Return a subquery for the turn that is `step` turns after an entry, or before it if negative."""
    other = entries.alias()
    turns = select(other.c.id).where(other.c.session_id == entries.c.session_id, other.c.kind == "turn")
    if step < 0:
        turns = turns.where(other.c.position < entries.c.position).order_by(other.c.position.desc())
    else:
        turns = turns.where(other.c.position > entries.c.position).order_by(other.c.position)
    return turns.offset(abs(step) - 1).limit(1).scalar_subquery()


_CANDIDATES = select(*(entries.c[name] for name in Candidate._fields)).where(among(entries.c.id, bindparam("ids")))
_AROUND = select(entries.c.id, *map(_neighbour, (-2, -1, 1, 2))).where(among(entries.c.id, bindparam("ids")))


def find(
    connection: Connection, text: str, keyword_query: str, scope: Scope, limit: int, meaning: Meaning | None
) -> list[tuple[Candidate, float]]:
    """Return all relevant candidates with their scores, the best first. `limit` only says how many will be wanted."""
    asked = query.read(text)
    if not asked.terms and not keyword_query:
        return []
    matches = keywords.find(connection, asked, scope, query.read_keywords(keyword_query))
    condition, meaning = scope.condition(), None if asked.is_literal else meaning
    in_scope = _CANDIDATES.where(condition)

    def load(ids: Iterable[int]) -> dict[int, Candidate]:
        wanted = [entry for entry in ids if matches.required is None or entry in matches.required]
        rows = connection.execute(in_scope, {"ids": listed(wanted)}).all() if wanted else ()
        return {each.id: each for each in map(Candidate._make, rows)}

    by_keywords, similarity = matches.best(_BY_KEYWORDS + 2 * limit), dict[int, float]()
    if meaning and scope.narrowing() is not None:
        similarity = meaning.similarity(_latest(connection, scope))
    if meaning:
        similarity |= meaning.nearest(_BY_MEANING + limit)
    by_meaning = sorted(similarity, key=similarity.__getitem__, reverse=True)[: 2 * (_BY_MEANING + limit)]
    candidates = load({*by_keywords, *by_meaning})

    def turns(ids: list[int]) -> list[int]:
        return [entry for entry in ids if entry in candidates and candidates[entry].kind == "turn"]

    leading = {*turns(by_keywords)[:_WITH_NEIGHBOURS], *turns(by_meaning)[: _WITH_NEIGHBOURS // 2]}
    around = _around(connection, leading)
    candidates |= load({entry for ids in around.values() for entry in ids if entry} - set(candidates))
    around |= _around(connection, set(turns(list(candidates))) - leading)
    if meaning:
        embedded = (entry for entry, each in candidates.items() if each.kind != "tool")
        similarity |= meaning.similarity([entry for entry in embedded if entry not in similarity])
    similarity = {entry: value for entry, value in similarity.items() if entry in candidates}
    said = turns(list(similarity))
    crowding = meaning.crowding(said) if meaning and len(said) >= _CROWD else {}
    least = meaning.min_similarity if meaning else 1
    return ranking.rank(asked, matches, candidates, around, similarity, crowding, least)


def _latest(connection: Connection, scope: Scope) -> Sequence[int]:
    """Return the latest entries of a narrow scope, which may hold none of the nearest entries of the whole store."""
    key, latest = entries.c.id, select(entries.c.id).where(scope.condition(), entries.c.kind != "tool")
    if scope.projects is not None and is_postgresql(connection):
        # Only the vectors have an index by project. The offset keeps the planner from starting with the entries.
        key = vectors.c.entry_id
        theirs = vectors.c.project_id.in_(scope.projects) & vectors.c.kind.in_(scope.kinds)
        latest = select(key).where(theirs, latest.where(entries.c.id == key).offset(0).exists())
    return connection.scalars(latest.order_by(key.desc()).limit(_NARROW)).all()


def _around(connection: Connection, ids: Collection[int]) -> dict[int, Around]:
    rows = connection.execute(_AROUND, {"ids": listed(ids)}).all() if ids else ()
    return {row[0]: row[1:] for row in rows}
