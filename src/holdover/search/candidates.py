"""Runs a search: gathers passages by keywords and by meaning, adds those that may answer them, and ranks them all."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from sqlalchemy import Connection, ScalarSelect, bindparam, select, text, tuple_

from holdover.search import keywords, query, ranking
from holdover.search.keywords import Matches
from holdover.search.ranking import Around, Candidate, Scored
from holdover.search.scope import Scope
from holdover.search.text import ROLES
from holdover.store.database import among, is_postgresql, listed
from holdover.store.prepared import Prepared
from holdover.store.schema import entries, vectors

_NARROW = 2000
_CROWD = 30
_POLICIES = 200
# In characters. A reply or a plan says at its start what it comes to.
_HEAD = 700


@dataclass(frozen=True, slots=True)
class Breadth:
    """How many passages a search weighs."""

    by_keywords: int = 120
    by_meaning: int = 70
    with_neighbours: int = 60
    sessions: int = 3
    """In so many of the best sessions, passages that have none of the query's words are weighed too."""
    following: int = 30
    """How many of those, after the session's best match."""
    is_for_prompt: bool = False
    """A prompt has no time to weigh crowding. However short, it is a sentence, and its gate decides what is weak."""

    @classmethod
    def for_hits(cls, count: int) -> "Breadth":
        return cls(by_keywords=100 + 2 * count, by_meaning=60 + count)


class Meaning(Protocol):
    """How near entries are in meaning to one query, as cosines."""

    min_similarity: float

    def nearest(self, count: int) -> dict[int, float]: ...

    def similarity(self, ids: Collection[int]) -> dict[int, float]: ...

    def crowding(self, ids: Collection[int]) -> dict[int, float]:
        """Return how much nearer each entry is to its closest few among these than the others are to theirs."""


def _neighbour(step: int) -> ScalarSelect[int]:
    """Return a subquery for the passage of a turn that is `step` places after an entry, or before it if negative."""
    other = entries.alias()
    turns = select(other.c.id).where(other.c.session_id == entries.c.session_id, other.c.kind == "turn")
    theirs, ours = tuple_(other.c.position, other.c.start), tuple_(entries.c.position, entries.c.start)
    if step < 0:
        turns = turns.where(theirs < ours).order_by(other.c.position.desc(), other.c.start.desc())
    else:
        turns = turns.where(theirs > ours).order_by(other.c.position, other.c.start)
    return turns.offset(abs(step) - 1).limit(1).scalar_subquery()


_CANDIDATES = select(*(entries.c[name] for name in Candidate._fields)).where(among(entries.c.id, bindparam("ids")))
_AROUND = Prepared(select(entries.c.id, *map(_neighbour, (-2, -1, 1, 2))).where(among(entries.c.id, bindparam("ids"))))
_FOLLOWING = Prepared(
    select(entries.c.id)
    .where(entries.c.session_id == bindparam("session"), entries.c.kind == "turn")
    .where(entries.c.position >= bindparam("position"), entries.c.start < _HEAD, entries.c.tone != "narration")
    .order_by(entries.c.position, entries.c.start)
    .limit(bindparam("count"))
)
# The condition is spelled as in the index that serves it.
_POLICY_IDS = select(entries.c.id).where(text("tone = 'policy'"), among(entries.c.project_id, bindparam("projects")))
_ANY_POLICY = Prepared(_POLICY_IDS.limit(1))
_LATEST_POLICIES = Prepared(_POLICY_IDS.add_columns(_neighbour(-1)).order_by(entries.c.id.desc()).limit(_POLICIES))


def find(
    connection: Connection, asked: str, keyword_query: str, scope: Scope, breadth: Breadth, meaning: Meaning | None
) -> list[Scored]:
    """Return all relevant passages with their scores, the best first."""
    parsed = query.read(asked)
    if breadth.is_for_prompt and not parsed.is_literal:
        parsed = replace(parsed, phrase=None, is_sentence=True)
    if not parsed.terms and not keyword_query:
        return []
    matches = keywords.find(connection, parsed, scope, query.read_keywords(keyword_query))
    meaning = None if parsed.is_literal else meaning
    pool = _Pool(connection, scope, matches)

    by_keywords, similarity = matches.best(breadth.by_keywords), dict[int, float]()
    if meaning and scope.narrowing() is not None:
        similarity = meaning.similarity(_latest(connection, scope))
    if meaning:
        similarity |= meaning.nearest(breadth.by_meaning)
    by_meaning = sorted(similarity, key=similarity.__getitem__, reverse=True)[: 2 * breadth.by_meaning]
    policies = _policies(connection, scope, matches)
    pool.add({*by_keywords, *by_meaning, *policies})

    count = breadth.with_neighbours
    leading = {*pool.turns(by_keywords)[:count], *pool.turns(by_meaning)[: count // 2], *pool.turns(policies)}
    around = _around(connection, leading)
    nearby = {entry for ids in around.values() for entry in ids if entry}
    if not parsed.is_literal:
        for best in _best_of_sessions([pool.found[each] for each in leading], matches, similarity)[: breadth.sessions]:
            where = {"session": best.session_id, "position": best.position, "count": breadth.following}
            nearby.update(row.id for row in _FOLLOWING.run(connection, where))
    pool.add(nearby)
    around |= _around(connection, set(pool.turns(pool.found)) - leading)

    if meaning:
        embedded = (entry for entry, each in pool.found.items() if each.kind != "tool")
        similarity |= meaning.similarity([entry for entry in embedded if entry not in similarity])
    similarity = {entry: value for entry, value in similarity.items() if entry in pool.found}
    said = pool.turns(similarity)
    crowding = meaning.crowding(said) if meaning and not breadth.is_for_prompt and len(said) >= _CROWD else {}
    least = meaning.min_similarity if meaning else 1
    share_of_best = 0 if breadth.is_for_prompt else ranking.SHARE_OF_BEST
    return ranking.rank(parsed, matches, pool.found, around, similarity, crowding, least, share_of_best)


def has_policies(connection: Connection, scope: Scope) -> bool:
    """Return whether the user has laid down any rule in the projects of the scope."""
    return _ANY_POLICY.first(connection, {"projects": listed(scope.projects or ())}) is not None


class _Pool:
    """The candidates so far. Only what is in the scope, and meets the keyword query, gets in."""

    def __init__(self, connection: Connection, scope: Scope, matches: Matches) -> None:
        self._connection, self._required = connection, matches.required
        self._in_scope = _CANDIDATES.where(scope.condition())
        self.found: dict[int, Candidate] = {}

    def add(self, ids: set[int]) -> None:
        wanted = ids - self.found.keys()
        if wanted := wanted if self._required is None else wanted & self._required:
            rows = self._connection.execute(self._in_scope, {"ids": listed(wanted)}).all()
            self.found |= {each.id: each for each in map(Candidate._make, rows)}

    def turns(self, ids: Iterable[int]) -> list[int]:
        """Return those of the ids that are passages of turns, in the order given."""
        return [entry for entry in ids if entry in self.found and self.found[entry].kind == "turn"]


def _policies(connection: Connection, scope: Scope, matches: Matches) -> list[int]:
    """Return the user's rules that bear on the query. A rule often names its subject only by what it answers."""
    if scope.projects is None or "turn" not in scope.kinds:
        return []
    rows = _LATEST_POLICIES.run(connection, {"projects": listed(scope.projects)})
    return [rule for rule, answered in rows if matches.share_in(rule, answered) >= 1 / 3]


def _best_of_sessions(leading: list[Candidate], matches: Matches, similarity: dict[int, float]) -> list[Candidate]:
    """Return the best match of each agent's session, the best first, by a rough measure."""
    ours = [each for each in leading if each.speaker in ROLES]
    ours.sort(key=lambda each: (matches.share_in(each.id) + similarity.get(each.id, 0), each.id), reverse=True)
    best: dict[int | None, Candidate] = {}
    for each in ours:
        best.setdefault(each.session_id, each)
    return list(best.values())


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
    rows = _AROUND.run(connection, {"ids": listed(ids)}) if ids else ()
    return {row[0]: row[1:] for row in rows}
