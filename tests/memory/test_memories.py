import pytest
from support.claude import repository

from holdover.errors import HoldoverError
from holdover.store import memories


def test_saving_the_same_twice_keeps_one_with_the_tags_of_both(rig):
    first = rig.remember("Prices are kept in cents.", tags="money", importance=0.4)
    second = rig.remember("  prices are kept  in cents", tags=["Schema"], pinned=True, importance=0.9)
    assert (second.uid, second.tags, second.pinned, second.importance) == (first.uid, ("money", "schema"), True, 0.9)
    assert rig.found("cents") == ["Prices are kept in cents."]


def test_an_idempotency_key_keeps_the_first(rig):
    first = rig.remember("The queue is Redis", idempotencyKey="k")
    assert rig.remember("The queue is now NATS", idempotencyKey="k").uid == first.uid


def test_a_superseded_memory_stays_as_history_and_is_not_recalled(rig):
    old = rig.remember("We deploy on Heroku")
    new = rig.remember("We deploy on Fly", supersedes=[old.alias])
    assert rig.found("deploy") == ["We deploy on Fly"] and "Heroku" not in rig.chat().start()
    assert f"Superseded by: [{new.alias}]" in rig.show(old.alias)
    assert f"Supersedes: [{old.alias}] (saved by an agent) We deploy on Heroku" in rig.show(new.uid)


def test_going_back_to_a_superseded_statement_makes_it_current(rig):
    old = rig.remember("We deploy on Heroku")
    new = rig.remember("We deploy on Fly", supersedes=[old.alias])
    rig.remember("We deploy on Heroku", supersedes=[new.alias])
    assert rig.found("deploy") == ["We deploy on Heroku"]


def test_a_link_shows_from_both_ends(rig):
    why = rig.remember("Floats lost a cent")
    what = rig.remember("Prices are Decimal", type="decision", links=[why.uid])
    assert f"Related: [{why.alias}]" in rig.show(what.alias) and f"Related: [{what.alias}]" in rig.show(why.alias)


def test_a_projects_memory_stays_there_and_a_user_wide_one_holds_everywhere(rig):
    other = str(repository(rig.folder / "elsewhere" / "shop"))
    rig.remember("Indent with tabs here")
    rig.remember("Indent Makefiles by hand", scope="user")
    assert rig.found("indent", project=other) == ["Indent Makefiles by hand"]
    assert len(rig.found("indent")) == len(rig.found("indent", project="all")) == 2


def test_prefixes_pin_and_tag(rig):
    memory = rig.remember("critical: [db, ops]: never drop the ledger")
    assert (memory.content, memory.pinned, memory.tags) == ("never drop the ledger", True, ("db", "ops"))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"content": " \n"}, "content: it is empty"),
        ({"content": "<private>x</private>"}, "content: it is wholly private"),
        ({"content": "x" * 60_000}, "content: it is over"),
        ({"content": "x", "importance": 5}, "importance"),
        ({"content": "x", "type": "rumour"}, "type"),
        ({"content": "x", "supersedes": ["m99"]}, "supersedes: there is no memory 'm99'"),
        ({"content": "x", "links": ["nope"]}, "links"),
        ({"content": "x", "createdAt": "soon"}, "createdAt"),
    ],
)
def test_bad_input_names_its_field_and_changes_nothing(rig, fields, message):
    with pytest.raises(HoldoverError, match=message):
        rig.remember(**fields)
    assert rig.exported() == ""


def test_nothing_is_saved_in_a_private_turn_or_a_project_that_is_off(rig):
    chat = rig.chat()
    chat.prompt("Hello there")
    chat.prompt("<private>remember my salary</private>")
    with pytest.raises(HoldoverError, match="private"):
        rig.remember("The salary is high", session="s1")
    rig.configure(f"[projects]\noff = ['{rig.project}']")
    with pytest.raises(HoldoverError, match="switched off"):
        rig.remember("The salary is high")


@pytest.mark.parametrize("derived", [0, 7, 30])
def test_the_latest_written_episodes_are_found_behind_any_number_of_derived_ones(rig, derived):
    with rig.services.database.write() as connection:
        for n, made_by in enumerate([""] * 3 + [memories.RULES] * derived):
            memories.add(connection, memories.Memory(f"u{n}", f"Day {n}", n, type="episodic", made_by=made_by))
        found = memories.written_episodes(connection, memories.DEFAULT_AGENT, None, 2)
    assert [memory.content for memory in found] == ["Day 2", "Day 1"]
