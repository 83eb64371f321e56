"""OpenCode's database and settings. The rows in `fixtures/opencode` are from OpenCode 1.19.5."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.actors import actor_of
from support.claude import files_holding

from holdover.cli import install
from holdover.errors import HoldoverError
from holdover.events import Prompt
from holdover.harnesses.opencode import HARNESS, tools
from holdover.sessions.transcripts import read_events

ROWS = Path(__file__).parent.parent / "fixtures" / "opencode" / "rows.jsonl"
KEY = "ses_d535b31dcffekka6J6DofQrF05"
PLANT = "quokkaberry7719"


@pytest.fixture
def store(tmp_path):
    (folder := tmp_path / "user/.local/share/opencode").mkdir(parents=True)
    path = folder / "opencode.db"
    change(path, "PRAGMA journal_mode = wal")
    change(path, f"CREATE TABLE credential AS SELECT '{PLANT}' AS value")
    with closing(sqlite3.connect(path)) as connection, connection:
        for row in map(json.loads, ROWS.read_text().splitlines()):
            table = row.pop("table")
            connection.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(row)})")
            values = [json.dumps(value) if isinstance(value, dict) else value for value in row.values()]
            connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", values)
    return path


def change(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement, values)


def reword(store, old, new):
    change(store, "UPDATE part SET data = replace(data, ?, ?)", old, new)


def read(rig, store):
    return read_events(rig.services.database, rig.services.journal, HARNESS.read_store(store, frozenset())).added


def test_import_reads_the_sessions_once_and_leaves_the_database_as_it_was(rig, store):
    before = store.read_bytes()
    assert list(HARNESS.history()) == [store] and read(rig, store) > 0 and read(rig, store) == 0
    assert rig.texts("prompt", KEY) == ["USETOOL read the note", "MCPCALL now", "SPAWN child", "after compaction"]
    assert rig.texts("reply", KEY) == ["Reply 3.", "Reply 5.", "Reply 8.", "Reply 10."]
    assert rig.texts("subagent", KEY) == ["", "Reply 7."] and rig.texts("compaction", KEY) == ["Summary 9."]
    assert [event.body.name for event in rig.events(KEY, "tool_call")] == ["read", "mem_ping", "task"]
    assert list(store.parent.iterdir()) == [store] and store.read_bytes() == before
    assert not files_holding(rig.home.path, PLANT)


def test_a_private_turn_hides_its_subagent_and_the_summary(rig, store):
    reword(store, "SPAWN child", "<private>SPAWN child</private>")
    for said in ("Reply 7.", "Reply 8.", "Summary 9."):
        reword(store, said, PLANT)
    read(rig, store)
    assert rig.texts("reply", KEY) == ["Reply 3.", "Reply 5.", "Reply 10."] and not files_holding(rig.home.path, PLANT)


def test_a_prompt_that_opencode_sends_again_after_an_overflow_is_not_doubled(rig, store):
    reword(store, '"auto": false', '"auto": true, "overflow": true')
    reword(store, "after compaction", "SPAWN child")
    read(rig, store)
    assert rig.texts("prompt", KEY) == ["USETOOL read the note", "MCPCALL now", "SPAWN child"]


def test_a_broken_row_is_named_and_the_rest_are_read(rig, store, caplog):
    change(store, "UPDATE part SET data = '{\"cut' WHERE data LIKE '%Reply 3.%'")
    read(rig, store)
    assert rig.texts("reply", KEY) == ["Reply 5.", "Reply 8.", "Reply 10."]
    assert f"prt_2aca4d568001WMu0kuoP61Ps3B in {store}" in caplog.text


def test_an_unknown_schema_is_named_and_other_files_are_not_claimed(rig, store):
    change(store, "ALTER TABLE part RENAME COLUMN message_id TO owner")
    with pytest.raises(HoldoverError, match=r"opencode\.db cannot be read as OpenCode's database: no such column"):
        read(rig, store)
    change(store, "DROP TABLE part")
    assert HARNESS.read_store(store, frozenset()) is None and HARNESS.read_store(ROWS, frozenset()) is None


def bodies(name, arguments, **state):
    found = tools.bodies("p", name, {"status": "completed", "input": arguments, **state}, "/shop", frozenset({"Skill"}))
    return [body for _, body in found]


@pytest.mark.parametrize(
    ("state", "outcome"),
    [
        ({"metadata": {"exit": 0}}, "ok"),
        ({"metadata": {"exit": 2}}, "failed"),
        ({"metadata": {"exit": None}}, "unknown"),
        ({"status": "running"}, "unknown"),
        ({"status": "error", "error": "No shell"}, "failed"),
        ({"status": "error", "error": "Tool execution aborted", "metadata": {"interrupted": True}}, "unknown"),
    ],
)
def test_the_outcome_of_a_command(state, outcome):
    assert [call.outcome for call in bodies("bash", {"command": "make"}, **state)] == [outcome]


def test_patches_answers_searches_and_skipped_tools():
    patch = "*** Begin Patch\n*** Update File: a.py\n+x\n*** Add File: b/c.py\n+y\n*** End Patch"
    assert bodies("apply_patch", {"patchText": patch})[0].paths == ("/shop/a.py", "/shop/b/c.py")
    answered = bodies("question", {"questions": [{"question": "Which?"}]}, metadata={"answers": [["Decimal"]]})
    assert answered == [Prompt("Decimal", "answer", about="Which?")]
    assert bodies("skill", {"name": "release"}) == []


def test_words_in_the_middle_of_a_turn_do_not_end_it(rig):
    actor = actor_of("opencode")(rig.send, "s1", rig.project, rig.clock, rig.folder)
    actor.prompt("Fix the cart.")
    actor.hook("AssistantText", part_id="p1", last_assistant_message="I will look first.")
    assert rig.texts("reply") == ["I will look first."] and not rig.session().stopped_at
    actor.hook("Stop")
    assert rig.session().stopped_at


def test_the_server_is_removed_from_its_own_file_after_the_other_has_appeared(tmp_path):
    folder = tmp_path / "user/.config/opencode"
    install.install(["opencode"], import_past=False)
    assert set(json.loads((folder / "opencode.json").read_text())["mcp"]["holdover"]) == {
        "type",
        "command",
        "environment",
    }
    (folder / "opencode.jsonc").write_text("{}")
    install.install(["opencode"], import_past=False)
    install.uninstall(["opencode"])
    assert {path.name: path.read_text() for path in folder.rglob("*.js*")} == {"opencode.jsonc": "{}"}


def test_doctor_knows_when_plugins_are_switched_off(monkeypatch):
    assert not list(HARNESS.obstacles())
    monkeypatch.setenv("OPENCODE_PURE", "1")
    assert "OPENCODE_PURE" in next(iter(HARNESS.obstacles())).detail
