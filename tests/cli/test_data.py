import gzip
import json
from contextlib import closing

import pytest
from support.claude import files_holding
from support.sandbox import Sandbox

from holdover.cli.app import app


def worked(box, key="s1", hooks=True):
    chat = box.chat(key)
    chat.hooks = hooks
    chat.prompt("Round the totals. Never use floats. Don't commit yet.")
    chat.run("pytest", error="Exit code 1\nKeyError: 'cents'")
    chat.reply()
    return chat


@pytest.mark.quick
def test_import_takes_folders_and_gzip_and_adds_only_what_is_new(box):
    chat, packed = worked(box, hooks=False), worked(box, "s2", hooks=False).path
    packed.with_suffix(".jsonl.gz").write_bytes(gzip.compress(packed.read_bytes() + b"{broken\n"))
    packed.write_text('{"other": "program"}\n')
    done = box.cli("import", chat.path.parent)
    assert "Imported 6 new events" in done.stdout and "1 broken line skipped" in done.stdout
    assert "[1/3]" in done.stderr and "s2.jsonl is not a transcript" in done.stderr
    chat.prompt("more")
    assert "Imported 1 new event " in box.cli("import", chat.path.parent).stdout
    assert "not a transcript" in box.cli("import", packed, check=False).stderr
    assert "does not exist" in box.cli("import", "nowhere", check=False).stderr


def test_brief_prints_one_sessions_or_all_that_a_new_one_would_get(box, tmp_path):
    worked(box)
    own = box.cli("brief", "--session", "s1", cwd=tmp_path).stdout
    assert own.startswith("## Session Recovery Context") and "Standing" not in own and "KeyError" in own
    full = box.cli("brief", "--session", "s1", "--full", cwd=tmp_path).stdout
    assert full.startswith(own.strip()) and "## Standing Instructions" in full
    assert box.cli("brief", "--full").stdout == full
    assert box.cli("brief", "--project", box.project, cwd=tmp_path).stdout.strip() == box.chat("new").start()
    assert box.cli("brief", cwd=tmp_path).stdout == ""
    assert "no session 'nobody'" in box.cli("brief", "--session", "nobody", check=False).stderr


def test_a_checkpoint_note_reaches_the_next_session_even_with_none_before(box):
    box.cli("checkpoint", check=False)
    box.cli("checkpoint", "Decimal is next")
    assert "Checkpoint note: Decimal is next" in box.chat().start()


def test_a_dropped_instruction_stays_dropped(box):
    chat = worked(box)
    floats, commit = box.json("instructions")
    assert "Nothing was dropped" in box.cli("instructions", "--drop", "nope", check=False).stderr
    box.cli("instructions", "--drop", floats["id"])
    box.cli("rebuild")
    assert box.json("instructions") == [commit]
    assert "floats" not in chat.compact().partition("## Standing Instructions")[2]


def test_an_export_is_read_back_whole_with_its_markers(box, tmp_path):
    chat = worked(box)
    box.settle()
    box.cli("checkpoint", "Decimal is next")
    box.cli("project", "off")
    chat.prompt("quokka")
    box.settle()
    exported = box.cli("export").stdout
    assert {json.loads(line)["record"] for line in exported.splitlines()} == {
        "session",
        "event",
        "marker",
        "memory",
        "checkpoint",
    }
    (tmp_path / "export.jsonl").write_text(exported)
    with closing(Sandbox(tmp_path, "second")) as second:
        second.cli("import", tmp_path / "export.jsonl")
        assert second.cli("export").stdout == exported
        assert "Imported 0 new" in second.cli("import", tmp_path / "export.jsonl", chat.path).stdout
        # Reading the transcript's hidden row marks it against forks.
        added = set(second.cli("export").stdout.splitlines()) ^ set(exported.splitlines())
        assert {json.loads(line).get("scope") for line in added} == {"copy"}
        assert second.json("sessions") == box.json("sessions")


def test_an_import_counts_the_tasks_messages_and_documents_that_are_new(rig, box, tmp_path):
    for title in ("Add a logo", "Round the totals"):
        rig.call("create_task", title=title)
    rig.call("send_message", to="user", content="The logo is green")
    rig.call("write_document", documentType="notes", content="Prices are in cents")
    (file := tmp_path / "export.jsonl").write_text(f"{rig.exported()}\n")
    assert box.cli("import", file).stdout.endswith("; 2 new tasks; 1 new message; 1 new document version\n")
    assert box.cli("import", file).stdout == "Imported 0 new events from 1 file\n"


def test_restore_brings_a_backup_back_and_honours_later_markers(box):
    chat = worked(box)
    backup = box.cli("backup").stdout.strip()
    box.chat("later").prompt("Add a logo")
    box.cli("project", "off")
    chat.prompt("quokka")
    box.cli("project", "on")
    assert "not a Holdover backup" in box.cli("restore", "nowhere", check=False).stderr
    assert "damaged" in box.cli("restore", chat.path, check=False).stderr
    assert "previous database is kept" in box.cli("restore", backup).stderr
    assert [session["key"] for session in box.json("sessions")] == ["s1"] and box.json("status")["running"]
    box.cli("import", chat.path)
    assert not files_holding(box.home.path, "quokka")


def test_restore_replaces_a_damaged_database(box):
    worked(box)
    backup = box.cli("backup", box.folder / "copy.db").stdout.strip()
    box.cli("stop")
    for path in box.home.path.glob("holdover.db*"):
        path.write_bytes(b"rubbish" * 1000)
    assert "holdover restore" in box.cli("sessions", check=False).stderr
    box.cli("restore", backup)
    assert "s1" in box.cli("sessions").stdout


@pytest.mark.quick
def test_start_stop_and_status(box):
    assert [box.json("status")[key] for key in ("running", "pid", "url", "pending")] == [False, None, None, 0]
    url = box.start()
    assert [box.json("status")[key] for key in ("running", "pid", "url")] == [True, box.daemon().pid, url]
    assert "already running" in box.cli("serve", check=False).stderr
    box.daemon().suspend()
    assert box.cli("stop").stdout == "Stopped\n" and box.cli("stop").stdout == "Not running\n"


@pytest.mark.quick
def test_the_demo_prints_a_brief_and_leaves_nothing(box):
    printed = box.cli("demo").stdout
    assert "Failing: `uv run pytest -q`" in printed and "Standing Instructions" in printed and "tulip" not in printed
    assert "## Conversation Excerpt" in printed and "round(total, 3)" in printed
    assert list(box.user.iterdir()) == []


def test_every_command_is_in_the_manual(request):
    manual = (request.config.rootpath / "docs" / "commands.md").read_text()
    assert [command.name for command in app.registered_commands if f"`holdover {command.name}" not in manual] == []
