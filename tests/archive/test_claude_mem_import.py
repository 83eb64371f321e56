"""With a made-up database in the shape of claude-mem 13's."""

import json
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from support.claude import files_holding

from holdover.compat.claude_mem import database_import

AT = 1772359200000
KEY = "sk-ant-api03-" + "Zq7x" * 12


def rows(folder):
    session = {"project": "shop", "platform_source": "claude", "started_at_epoch": AT}
    seen = {
        "type": "bugfix",
        "facts": '["Crates hold 12"]',
        "files_modified": '["src/pears.py"]',
        "narrative": f"Used {KEY}",
    }
    return {
        "sdk_sessions": [
            session | {"content_session_id": "a", "memory_session_id": "ma", "user_prompt": "Count the pears"},
            session
            | {"content_session_id": "b", "memory_session_id": "mb", "user_prompt": "<private>quokka</private>"},
        ],
        "user_prompts": [
            {
                "content_session_id": "a",
                "prompt_number": n,
                "prompt_text": "Count the pears",
                "created_at_epoch": AT + n * 100,
            }
            for n in (1, 2)
        ],
        "observations": [
            seen | {"memory_session_id": key, "title": title, "created_at_epoch": AT + 150}
            for key, title in (
                ("ma", "Pears round up — größe 梨"),
                ("ma", "Pears round up — größe 梨"),
                ("mb", "quokka"),
            )
        ],
        "session_summaries": [
            {
                "memory_session_id": "ma",
                "request": "Count",
                "learned": "Weights are grams",
                "created_at_epoch": AT + n * 150,
            }
            for n in (1, 2)
        ],
        "tool_uses": [
            {"tool_use_id": "t1", "content_session_id": "a", "tool_name": "Edit", "cwd": str(folder)}
            | {"tool_input": '{"file_path": "src/pears.py"}', "tool_response": "not JSON", "created_at_epoch": AT + 120}
        ],
    }


@pytest.fixture(params=["here", "elsewhere"])
def live(request, box):
    """Held open, so that all of its data is in the log."""
    (folder := box.folder / "claude-mem #1").mkdir()
    with closing(sqlite3.connect(folder / "claude-mem.db", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        for table, found in rows(box.project if request.param == "here" else "/elsewhere/shop").items():
            database.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, {', '.join(found[0])})")
            database.executemany(
                f"INSERT INTO {table} VALUES (NULL, {', '.join(f':{name}' for name in found[0])})", found
            )
        yield folder


def kinds(box):
    return Counter(each.get("kind") for each in map(json.loads, box.cli("export").stdout.splitlines()))


def test_a_live_database_is_imported_whole_once_and_scrubbed(box, live):
    before = [(live / name).read_bytes() for name in ("claude-mem.db", "claude-mem.db-wal")]
    for command in (("import", live / "claude-mem.db"), ("import", live), ("rebuild",)):
        box.cli(*command)
        box.start()
        box.settle()
        counts = kinds(box)
        assert [counts[kind] for kind in ("prompt", "tool_call", "observation", "summary")] == [2, 1, 2, 2]
    assert [(live / name).read_bytes() for name in ("claude-mem.db", "claude-mem.db-wal")] == before
    assert not files_holding(box.home.path, "quokka") and not files_holding(box.home.path, KEY)
    assert "bugfix: Pears round up — größe 梨" in box.chat().start()
    assert {hit["time"][:10] for hit in box.json("search", "grams")} == {"2026-03-01"}


def test_what_was_forgotten_does_not_come_back(box, live):
    box.cli("import", live)
    box.cli("forget", "--session", "a", "--yes")
    box.cli("import", live)
    assert not files_holding(box.home.path, "ears")


def test_a_project_that_is_off_is_left_out(box, live):
    box.configure(f"[projects]\noff = ['{box.project}', '/elsewhere']")
    assert "left out" in box.cli("import", live).stdout and not files_holding(box.home.path, "ears")


def test_another_database_is_refused(box):
    assert "not a claude-mem database" in box.cli("import", box.cli("backup").stdout.strip(), check=False).stderr


def test_doctor_notices_claude_mems_hooks(box):
    box.settings.parent.mkdir()
    box.settings.write_text('{"enabledPlugins": {"claude-mem@thedotmack": true}}')
    box.cli("install")
    assert "holdover import ~/.claude-mem" in box.cli("doctor").stdout


def test_prompts_that_both_recorded_are_kept_once(rig, box, live):
    rig.time = AT * 1000
    rig.chat("a").prompt("Count the pears")
    database_import.read(live / "claude-mem.db", rig.services.database, rig.services.journal, frozenset())
    assert rig.texts("prompt", "a") == ["Count the pears"] * 2
