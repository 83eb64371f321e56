"""What a person supersedes stays superseded, and no short id names a second record."""

import json
from contextlib import closing

import pytest
from support.corrections import CORRECTION, correct, derived, fail, learn_a_fix, reread
from support.rig import Rig
from support.sandbox import Sandbox

from holdover.archive.rebuild import rebuild
from holdover.store import memories, migrate
from holdover.store.schema import metadata
from holdover.store.sqlite import make_engine

on_both = pytest.mark.databases("sqlite", "postgresql")


def rebuilt(rig):
    rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock())


def two_turns(rig):
    chat = learn_a_fix(rig)
    chat.prompt("Round the tax")
    chat.edit("cart.py", "round(tax)")
    chat.reply("The tax is rounded.")
    chat.end()
    rig.run_jobs()
    return chat


@on_both
@pytest.mark.parametrize("source", ["fix", "know-how", "run", "turn", "session"])
def test_a_superseded_record_stays_so_when_its_session_goes_on_and_at_a_rebuild(rig, source):
    chat = two_turns(rig)
    old = derived(rig, source)[-1]
    new = correct(rig, old)
    chat.start("resume")
    chat.edit("cart.py", "round(tax, 2)")
    chat.run("pytest -q")
    chat.prompt("Thanks")
    chat.reply()
    chat.end()
    rig.run_jobs()
    assert reread(rig, old).superseded_by == new.uid
    rebuilt(rig)
    assert reread(rig, old).superseded_by == new.uid


def test_a_sessions_summary_drops_the_turn_that_was_superseded(rig):
    two_turns(rig)
    assert "cart.py" in derived(rig, "session")[0].content
    correct(rig, derived(rig, "turn")[-1], "The tax was left alone")
    rig.run_jobs()
    rebuilt(rig)
    assert rig.found("cart.py", kinds=["summary"]) == []
    assert "cart.py" not in json.dumps(rig.call("session_start", summaryOnly=False)["sessionContext"])


def test_a_rule_that_two_sessions_stated_stays_superseded_until_it_is_stated_again(rig):
    for key in "ab":
        rig.chat(key).prompt("From now on, always use tabs for indentation.")
    rig.run_jobs()
    (rule,) = derived(rig, "signal")
    new = correct(rig, rule, "Indentation follows the formatter")
    rebuilt(rig)
    assert reread(rig, rule).superseded_by == new.uid
    rig.chat("c").prompt("From now on, always use tabs for indentation.")
    rig.run_jobs()
    assert reread(rig, rule).superseded_by is None


@on_both
def test_an_error_gets_the_persons_text_whatever_fixes_it_later(rig):
    learn_a_fix(rig)
    correct(rig, derived(rig, "fix")[0])
    learn_a_fix(rig, "again")
    assert len(derived(rig, "fix")) == 1
    learn_a_fix(rig, "otherwise", "pip install ruamel.yaml")
    chat = rig.chat("later")
    assert CORRECTION in chat.start()
    hint = fail(chat)
    assert "the user corrected" in hint and CORRECTION in hint and "pip install" not in hint
    assert fail(chat) == ""


def test_an_agents_replacement_of_a_fix_is_given_as_an_agents(rig):
    learn_a_fix(rig)
    rig.remember(CORRECTION, supersedes=[derived(rig, "fix")[0].uid])
    assert "an agent corrected" in fail(rig.chat("later"))


@on_both
def test_forgetting_a_replacement_brings_back_what_it_replaced(rig):
    learn_a_fix(rig)
    first = correct(rig, derived(rig, "fix")[0])
    second = correct(rig, first, "Vendor the parser")
    rig.forget(ids=[second.alias])
    assert CORRECTION in fail(rig.chat("b"))
    rig.forget(ids=[first.alias])
    assert "pip install pyyaml" in fail(rig.chat("c"))


def test_the_preview_says_what_comes_back(box):
    box.cli("remember", "Deploy on Monday")
    box.cli("remember", "Deploy on Tuesday", "--supersedes", "m1")
    box.cli("remember", "Deploy on Friday", "--supersedes", "m2")
    assert "brings back" not in box.cli("forget", "m2").stdout
    assert "brings back 1 superseded memory:\n[m2] Deploy on Tuesday" in box.cli("forget", "m3").stdout
    shown = box.json("forget", "m2", "m3")
    assert ([each["short_id"] for each in shown["brings_back"]], shown["forgotten"]) == (["m1"], False)
    assert box.json("forget", "m2", "m3", "--yes")["forgotten"]
    assert "Monday" in box.cli("brief").stdout


def test_a_correction_holds_in_a_home_that_imports_it(rig, tmp_path):
    learn_a_fix(rig)
    correct(rig, derived(rig, "fix")[0])
    (export := tmp_path / "export.jsonl").write_text(rig.exported() + "\n")
    with closing(Sandbox(tmp_path, user="other")) as other:
        other.cli("import", export)
        other.cli("rebuild")
        other.start()
        assert CORRECTION in fail(other.chat("later"))


def test_a_restore_keeps_later_corrections_and_gives_no_id_again(box):
    box.cli("remember", "Deploy on Monday")
    backup = box.cli("backup").stdout.strip()
    box.cli("remember", "Deploy on Friday", "--supersedes", "m1")
    last = box.json("remember", "Lost with the restore")["short_id"]
    box.cli("checkpoint", "A lost session")
    box.cli("restore", backup)
    handed = box.cli("brief").stdout
    assert "Friday" in handed and "Monday" not in handed and "Lost" not in handed
    box.cli("remember", "Another")
    box.cli("checkpoint", "Another session")
    assert [box.cli("show", name, check=False).stdout for name in (last, "s1")] == ["", ""]


@on_both
def test_a_forgotten_sessions_id_is_not_given_again(rig):
    rig.chat("a").prompt("A throwaway")
    alias = rig.session("a").alias
    rig.forget(ids=[alias])
    rig.chat("b").prompt("The payroll")
    assert rig.session("b").alias != alias


@pytest.fixture
def old_store(tmp_path):
    """Yield a function that adds a row to a store of schema 0010, with blanks for the columns not given."""
    (tmp_path / "home").mkdir()
    engine = make_engine(tmp_path / "home" / "holdover.db")
    with engine.begin() as connection:
        migrate._upgrade(connection, "0010", migrate.SCRIPTS)

    def add(table, **given):
        with engine.begin() as connection:
            columns = connection.exec_driver_sql(f"PRAGMA table_info({table})").all()
            row = {each.name: "" if each.type == "TEXT" else 0 for each in columns if each.notnull and not each.pk}
            row |= given
            names = ", ".join(f'"{name}"' for name in row)
            marks = ", ".join("?" * len(row))
            connection.exec_driver_sql(f"INSERT INTO {table} ({names}) VALUES ({marks})", tuple(row.values()))

    yield add
    engine.dispose()


def test_an_upgrade_skips_the_ids_of_sessions_that_were_forgotten_before_it(old_store, tmp_path):
    old_store("sessions", id=1, uid="u", key="kept", agent="default")
    old_store("markers", session_key="gone", agent="default", scope="stretch", value="x", reason="forgotten")
    with closing(Rig(tmp_path)) as rig:
        rig.chat("new").prompt("The payroll")
        assert (rig.session("kept").id, rig.session("new").id) == (1, 3)
        with rig.services.database.read() as connection:
            counting = "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"
            found = set(connection.exec_driver_sql(counting).scalars())
    assert found == {name for name, each in metadata.tables.items() if each.dialect_options["sqlite"]["autoincrement"]}
    assert found >= {"sessions", "events", "memories", "tasks", "messages", "documents"}


def test_an_upgrade_tells_a_persons_memories_from_an_agents(old_store, tmp_path):
    stored = {
        "by hand": {},
        "learned": {"source_type": "signal", "made_by": "rules", "session_key": "s"},
        "reworded": {"source_type": "agent"},
        "in a shell": {"session_key": "s", "who": "codex"},
        "by a tool": {"source_type": "agent", "pinned": 1},
        "pinned": {"source_type": "agent", "pinned": 1},
        "by a token": {"agent": "bot"},
        "in place of a rule": {},
        "a fix": {"source_type": "fix", "made_by": "rules"},
    }
    usual = {"source_type": "manual", "agent": "default", "owner": "local", "tags": "[]", "entities": "[]"}
    for uid, fields in stored.items():
        old_store("memories", **usual | fields, uid=uid, details="{}")
    old_store("audit", uid="1", action="edit", by_person=1, ids='["reworded"]', details="{}")
    old_store("audit", uid="2", action="pin", by_person=1, ids='["pinned"]', details="{}")
    old_store("audit", uid="3", action="supersede", ids="[]", details='{"successor": "in place of a rule"}')
    with closing(Rig(tmp_path)) as rig, rig.services.database.read() as connection:
        found = memories.where(connection)
    assert [each.uid for each in found if each.by_person] == ["by hand", "learned", "reworded"]
    assert [each.uid for each in found if each.pinned_by_person] == ["pinned"]
