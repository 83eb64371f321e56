"""The index's shortcuts give the results of the plain ways."""

from dataclasses import replace

import pytest
from sqlalchemy import select

from holdover.search import indexing
from holdover.sessions import journal, records
from holdover.store import text_index
from holdover.store.schema import entries, events
from holdover.store.text_query import Combined, Phrase


def turns_with(connection, word):
    return text_index.matching(connection, "turn", Phrase(word), None, 10)


@pytest.mark.databases("sqlite")
def test_an_event_that_changes_while_its_entries_are_worked_out_is_indexed_as_it_is_now(rig, monkeypatch):
    database = rig.services.database
    rig.chat("s1").prompt("The walrus sleeps.")
    work_out = indexing._work_out_entries

    def and_then_rewrite(*arguments):
        ready = work_out(*arguments)
        with database.write() as connection:
            stored = connection.execute(select(events).where(events.c.kind == "prompt")).one()
            journal.rewrite_event(connection, stored, replace(records.load_body(stored), text="The otter sleeps."))
        return ready

    monkeypatch.setattr(indexing, "_work_out_entries", and_then_rewrite)
    indexing.catch_up(database)
    with database.read() as connection:
        assert turns_with(connection, "otter") and not turns_with(connection, "walrus")


@pytest.mark.parametrize("share", [0.01, 0.9])
def test_few_matches_are_those_of_the_projects_and_many_are_left_to_the_plain_search(rig, tmp_path, share):
    (other := tmp_path / "other").mkdir()
    for n in range(3):
        rig.chat(f"here{n}").prompt(f"The walrus sleeps {n} hours.")
        rig.chat(f"there{n}", other).prompt(f"The walrus sleeps {n} days.")
    indexing.catch_up(rig.services.database)
    both = Combined("AND", (Phrase("walrus"), Phrase("sleeps")))
    with rig.services.database.read() as connection:
        projects = [connection.scalar(select(entries.c.project_id).order_by(entries.c.id).limit(1))]
        plain = text_index.matching(connection, "turn", both, projects, 10)
        few = text_index.matching_if_few(connection, "turn", both, projects, 10, share)
        assert len(plain) == 3
        assert few == (None if rig.services.database.is_shared else plain)
        assert text_index.matching_if_few(connection, "turn", both, projects, 3, share) is None
