"""Finds which entries hold which of a query's words, at a cost that does not grow with the store.

The rare words lead: all of their matches are read, however old. A common word is looked for only among those, and
together with the other common ones, the latest first.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from holdover.search.english import TIME_WORDS
from holdover.search.query import Query
from holdover.search.scope import Scope
from holdover.store import text_index
from holdover.store.schema import entry_counts
from holdover.store.text_query import Combined, Match, Phrase

_COUNTS = select(entry_counts).where(entry_counts.c.entries > 0)
_RARE = 600
_LEADING = 1500
_LATEST = 100
_ENOUGH = 20
_REQUIRED = 1000
# In a small store every word is rare or everywhere. Counting some entries that it does not have evens that out.
_PRIOR_ENTRIES = 20
_OF_NO_WORD = 0.25
_TIME = Combined("OR", tuple(map(Phrase, TIME_WORDS)))


@dataclass(slots=True)
class Matches:
    """The entries that match a query's words."""

    weights: list[float] = field(default_factory=list)
    """The weight of each term, which is greater the rarer it is."""
    holders: list[set[int]] = field(default_factory=list)
    """For each term, the entries that hold it."""
    exact: set[int] = field(default_factory=set)
    """The entries that hold the whole query, in order."""
    required: set[int] | None = None
    """The entries that satisfy the keyword query, if there is one."""
    timed: set[int] = field(default_factory=set)
    """For a query that asks when: turns that speak of a time."""
    average_length: dict[str, float] = field(default_factory=dict)
    rarest: float = 1
    """The weight of a word that only one entry holds."""

    def share_in(self, *ids: int | None) -> float:
        """Return the share of the terms' weight that these entries hold between them."""
        held = sum(weight for weight, ours in zip(self.weights, self.holders, strict=True) if not ours.isdisjoint(ids))
        return held / (sum(self.weights) or 1)

    def best(self, count: int) -> list[int]:
        """Return the entries that hold the greatest weight of terms."""
        sums: dict[int, float] = defaultdict(float, dict.fromkeys(self.required or (), 0))
        for weight, holders in zip([*self.weights, sum(self.weights)], [*self.holders, self.exact], strict=True):
            for entry in holders if self.required is None else holders & self.required:
                sums[entry] += weight
        # Among equals, the latest.
        return sorted(sorted(sums, reverse=True), key=sums.__getitem__, reverse=True)[:count]


def find(connection: Connection, query: Query, scope: Scope, required: Match | None) -> Matches:
    """Look up a query's terms in the index of each kind of entry in the scope."""
    found = Matches(holders=[set() for _ in query.terms], required=set() if required else None)
    counts, total = [0.0] * len(query.terms), _PRIOR_ENTRIES
    rows = connection.execute(_COUNTS).all()
    for kind in scope.kinds:
        every = [row for row in rows if row.kind == kind]
        ours = [row for row in every if scope.projects is None or row.project_id in scope.projects]
        if size := sum(row.entries for row in ours):
            total += size
            found.average_length[kind] = max(sum(row.length for row in ours) / size, 1)
            # Each project named in the query has its price, and one that holds nothing changes nothing.
            projects = None if len(ours) == len(every) else [row.project_id for row in ours]
            search = _KindSearch(connection, kind, projects, size / sum(row.entries for row in every), scope, found)
            for n, count in enumerate(search.run(query, required, size)):
                counts[n] += count
    found.weights = [_rarity(count, total) * term.emphasis for count, term in zip(counts, query.terms, strict=True)]
    for n, term in enumerate(query.terms):
        # Such a run of characters, if nothing holds it, is no rare word: it is the end of one and the start of another.
        if query.is_sentence and not counts[n] and " " in term.word and not term.word.isascii():
            found.weights[n] *= _OF_NO_WORD
    found.rarest = _rarity(1, total)
    return found


def _rarity(count: float, total: int) -> float:
    """Return the inverse document frequency of a word that `count` of all the entries hold."""
    return math.log(1 + (total - count + 0.5) / (max(count, 1) + 0.5))


class _KindSearch:
    """Searches the index of one kind of entry, adding what it finds to a shared `Matches`."""

    def __init__(
        self, connection: Connection, kind: str, projects: list[int] | None, share: float, scope: Scope, found: Matches
    ) -> None:
        self._connection, self._kind, self._found = connection, kind, found
        self._projects, self._share, self._where = projects, share, scope.narrowing()

    def run(self, query: Query, required: Match | None, size: int) -> list[float]:
        """Run the search, and return about how many entries hold each term."""
        found, terms = self._found, [term.match for term in query.terms]
        if required and found.required is not None:
            found.required.update(self._matching(required, _REQUIRED))
        lists = [self._matching(term, _RARE) for term in terms]
        for n, term in enumerate(terms):
            # Part of a name, as in `user_conf`.
            if (
                not lists[n]
                and len(terms) <= 3
                and isinstance(term, Phrase)
                and len(term.text) >= 4
                and n == len(terms) - 1
            ):
                terms[n] = Phrase(term.text, prefix=True)
                lists[n] = self._matching(terms[n], _RARE)
            found.holders[n].update(lists[n])
        rare = sorted((n for n in range(len(terms)) if 0 < len(lists[n]) < _RARE), key=lambda n: len(lists[n]))
        # The further back that its latest matches reach, the less common a word is.
        common = sorted((n for n in range(len(terms)) if len(lists[n]) == _RARE), key=lambda n: lists[n][-1])
        while sum(len(lists[n]) for n in rare) > _LEADING:
            rare.pop()
        if rare:
            for n in common:
                led = Combined("AND", (terms[n], Combined("OR", tuple(terms[each] for each in rare))))
                found.holders[n].update(self._few(led, _LEADING))
        # A phrase is slow to look for, and cannot be there if no entry with a rare word of it has all the others.
        if query.phrase and all(lists) and (not rare or set(lists[rare[0]]).intersection(*found.holders)):
            found.exact.update(self._few(query.phrase, _LATEST))
            for holders in found.holders:
                holders.update(found.exact)
        if query.asks_when and self._kind == "turn":
            latest = self._matching(_TIME, _RARE)
            found.timed.update(latest)
            if rare and len(latest) == _RARE:
                led = Combined("AND", (_TIME, Combined("OR", tuple(terms[each] for each in rare))))
                found.timed.update(self._few(led, _LEADING))
        for count in range(min(len(common), 4), 1, -1):
            together = self._few(Combined("AND", tuple(terms[n] for n in common[:count])), _LATEST)
            for n in common[:count]:
                found.holders[n].update(together)
            if len(together) >= _ENOUGH:
                break
        # A common word's count is not known. It is placed between the cap and the whole, by how common it is.
        shares = {n: (place + 1) / (len(common) + 2) for place, n in enumerate(common)}
        return [len(lists[n]) * (size / _RARE) ** shares.get(n, 0) for n in range(len(terms))]

    def _few(self, match: Match, limit: int) -> list[int]:
        """Return the same as `_matching`, for a match that seldom reaches the limit."""
        if self._where is None:
            found = text_index.matching_if_few(self._connection, self._kind, match, self._projects, limit, self._share)
            if found is not None:
                return found
        return self._matching(match, limit)

    def _matching(self, match: Match, limit: int) -> list[int]:
        return text_index.matching(self._connection, self._kind, match, self._projects, limit, self._where)
