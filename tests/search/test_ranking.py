from datetime import datetime

import numpy as np
import pytest

from holdover.events import DAY, SECOND
from holdover.search import query, ranking
from holdover.search.keywords import Matches
from holdover.store import vector_index

JUNE_3 = int(datetime(2025, 6, 3, 12).timestamp()) * SECOND


def ranked(text, times, matches=None, similarity=None, crowding=None):
    """Of turns that are each in a session of their own, numbered from 0."""
    turns = {n: ranking.Candidate(n, "turn", None, n, n, at, "user", 40, False) for n, at in enumerate(times)}
    asked = query.read(text)
    matches = matches or Matches([1.0] * len(asked.terms), [set() for _ in asked.terms])
    return [turn.id for turn, *_ in ranking.rank(asked, matches, turns, {}, similarity or {}, crowding or {}, 0.3)]


def test_one_rare_word_outranks_two_common_ones_of_the_same_weight_together():
    matches = Matches([4.0, 2.0, 2.0], [{0}, {1}, {1}])
    assert ranked("does the walrus deploy work?", [0, 1], matches) == [0, 1]


def test_a_turn_that_is_like_many_others_gives_way_and_is_still_found():
    asked = "why was it slow?", [0, 1], None, {0: 0.5, 1: 0.52}
    assert ranked(*asked) == [1, 0] and ranked(*asked, {0: -0.05, 1: 0.3}) == [0, 1]


def test_a_turn_of_the_day_that_is_asked_about_needs_none_of_the_words():
    similarity = {0: 0.5, 1: 0.25, 2: 0.25}
    assert ranked("what broke on 3 June 2025?", [JUNE_3, JUNE_3, JUNE_3 - 9 * DAY], None, similarity) == [0, 1]


@pytest.mark.databases("sqlite", "postgresql")
def test_vectors_with_many_close_neighbours_are_crowded(rig):
    alike, apart = [np.eye(32)[0] + np.eye(32)[n] for n in range(1, 12)], list(np.eye(32)[20:31] * -3)
    rows = [{"entry_id": n, "project_id": 0, "kind": "turn", "vector": v} for n, v in enumerate(alike + apart, 1)]
    with rig.services.database.write() as connection:
        vector_index.add(connection, rows)
        found = vector_index.crowding(connection, range(1, 99))
        assert found == pytest.approx({n: 0.25 if n <= 11 else -0.25 for n in range(1, 23)}, abs=0.001)
        assert vector_index.crowding(connection, [1, 2]) == vector_index.crowding(connection, [99]) == {}
