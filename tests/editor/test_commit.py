import json
import os
import signal
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support.openclaw_state import REF, assistant, chain, lines, said, snapshot, user

from holdover.editor import files, revisions, swap, views
from holdover.editor.errors import DamagedError
from holdover.editor.operations import Editor, Intent
from holdover.errors import ConflictError

# Forks one editor after another, and kills each before one more of the calls that change the disk.
KILLER = """
import os, shutil, signal, sys
from itertools import count
from pathlib import Path
from holdover.editor.operations import Editor

def dying(name):
    real = getattr(os, name)
    def call(*arguments, **options):
        if next(calls) == last:
            os.kill(os.getpid(), signal.SIGKILL)
        return real(*arguments, **options)
    setattr(os, name, call)

for last in count():
    state = shutil.copytree(sys.argv[1], f"{sys.argv[1]}-{last}")
    if not (pid := os.fork()):
        calls = count()
        for name in ("open", "fchmod", "fsync", "replace", "unlink", "mkdir"):
            dying(name)
        Editor(Path(state)).edit(sys.argv[2], "a1", "Changed.")
        os._exit(0)
    print(code := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
    if code != -signal.SIGKILL:
        break
"""


def lock(path, pid=None, age=0, **fields):
    created = (datetime.now(UTC) - timedelta(seconds=age)).isoformat().replace("+00:00", "Z")
    (held := Path(f"{path}.lock")).write_text(json.dumps({"pid": pid or os.getpid(), "createdAt": created, **fields}))
    return held


def dead_pid():
    with subprocess.Popen(["true"]) as process:
        return process.pid


def before_call(monkeypatch, module, name, action, times=1):
    """Lets the test play the gateway at one moment of a commit."""
    real, left = getattr(module, name), iter(range(times))

    def call(*arguments, **options):
        if next(left, None) is not None:
            action()
        return real(*arguments, **options)

    monkeypatch.setattr(module, name, call)


def test_killed_at_each_step_the_old_or_the_new_session_is_active_and_whole(state, editor):
    path = state.add()
    state.put(REF, state.entries()[REF] | {"sessionFile": path.name})
    old = said(editor)
    done = subprocess.run([sys.executable, "-c", KILLER, state.path, REF], capture_output=True, check=True, text=True)
    *killed, finished = map(int, done.stdout.split())
    assert (set(killed), finished) == ({-signal.SIGKILL}, 0) and len(killed) > 20
    swapped = []
    for number in range(len(killed)):
        left = Editor(Path(f"{state.path}-{number}"), wait=0)
        session = left.session(REF)
        swapped.append(session.id != path.stem)
        assert said(left) == (old | {"a1": "Changed."} if swapped[-1] else old)
        assert len(chain(session.transcript)) == 10
        assert (session.folder.sessions / path.name).read_bytes() == path.read_bytes()
        assert [status for _, status in views.edits(session)] == ["active"] * swapped[-1]
        assert [each.holds for each in revisions.of_agent(session.folder)] == [True] * swapped[-1]
        left.edit(REF, "a4", "No lock or temporary file is in the way.")
        kept = sorted(each.suffix for each in session.folder.edits.glob("*/edit_*"))
        assert kept == sorted([".json", ".zst"] * (1 + swapped[-1]))
        if swapped[-1]:
            left.undo(REF, views.edits(left.session(REF))[0][0].edit_id)
            assert said(left)["a1"] == old["a1"]
    assert swapped == sorted(swapped) and set(swapped) == {False, True}


def test_each_file_is_on_the_disk_before_its_rename_and_its_folder_after(state, editor, monkeypatch):
    state.add()
    steps, fsync, replace = [], os.fsync, os.replace
    monkeypatch.setattr(os, "fsync", lambda fd: steps.append("folder" if os.path.isdir(fd) else "file") or fsync(fd))
    monkeypatch.setattr(os, "replace", lambda old, new: steps.append(Path(new).name) or replace(old, new))
    edit = editor.edit(REF, "a1", "Changed.")
    written = [f"{edit.edit_id}.pending", f"{edit.edit_id}.jsonl.zst", f"{edit.new_session_id}.jsonl", "sessions.json"]
    assert steps == [*(step for name in written for step in ("file", name, "folder")), f"{edit.edit_id}.json", "folder"]


def test_swap_keeps_other_fields_modes_and_owners(state, editor):
    path = state.add(novel={"cut": "\ud83d", "é": 1.5}, totalTokens=7)
    state.add(ref="agent:main:other")
    owner = (4321, 4322) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    for each, mode in ((path, 0o640), (state.folder.index, 0o604), (state.folder.path, 0o755)):
        os.chown(each, *owner)
        each.chmod(mode)
    before = state.entries()
    new_id = editor.edit(REF, "a1", "Changed.").new_session_id
    assert state.entries() == before | {
        REF: before[REF] | {"sessionId": new_id, "sessionFile": str(state.transcript())}
    }
    assert [each.stat().st_mode & 0o777 for each in (state.transcript(), state.folder.index)] == [0o640, 0o604]
    assert {(each.stat().st_uid, each.stat().st_gid) for each in (state.transcript(), state.folder.index)} == {owner}
    assert {each.stat().st_uid for each in state.folder.edits.rglob("*")} == {owner[0]}
    assert len(list(state.folder.sessions.iterdir())) == 4


@pytest.mark.parametrize("folder", ["", "/home/node/.openclaw/agents/main/sessions/"])
def test_session_file_keeps_the_gateways_spelling_of_the_folder(state, editor, folder):
    path = state.add()
    state.put(REF, state.entries()[REF] | {"sessionFile": folder + path.name})
    new_id = editor.edit(REF, "a1", "Changed.").new_session_id
    assert state.entries()[REF]["sessionFile"] == f"{folder}{new_id}.jsonl"


def test_session_file_outside_the_folder_is_neither_read_nor_followed(state, editor, tmp_path):
    (outside := tmp_path / "outside.jsonl").write_bytes(b"".join(lines([user("u1", "not yours")])))
    state.add(sessionFile=str(outside))
    assert said(editor)["u1"] == "hello one"
    editor.edit(REF, "a1", "Changed.")
    assert state.entries()[REF]["sessionFile"] == str(state.transcript())
    assert sorted(each.name for each in tmp_path.iterdir()) == ["outside.jsonl", "state", "user"]


def test_dry_run_writes_nothing_even_during_a_turn(state, editor):
    lock(path := state.add())
    before = snapshot(state.path)
    edit = editor.delete(REF, "u2", intent=Intent(dry_run=True))
    assert (edit.deleted_record_ids, edit.new_session_id) == (["u2", "a2", "r1", "a3"], path.stem)
    assert snapshot(state.path) == before and not state.folder.edits.exists()


@pytest.mark.parametrize("content", [None, "", "not json"])
def test_turn_in_progress_is_refused(state, editor, content):
    held = lock(state.add())
    if content is not None:
        held.write_text(content)
    before = snapshot(state.path)
    with pytest.raises(ConflictError, match="in a turn"):
        editor.edit(REF, "a1", "Changed.")
    assert snapshot(state.path) == before


def test_lock_of_a_gateway_in_another_container_is_honoured_whatever_its_pid(state, editor):
    lock(path := state.add(), dead_pid())
    state.put(REF, state.entries()[REF] | {"sessionFile": f"/home/node/.openclaw/agents/main/sessions/{path.name}"})
    with pytest.raises(ConflictError, match="in a turn"):
        editor.edit(REF, "a1", "Changed.")


def test_turn_that_ends_within_the_wait_is_part_of_the_fork(state):
    held = lock(path := state.add())

    def finish():
        with path.open("ab") as file:
            file.writelines(lines([user("u4", "more") | {"parentId": "a4"}, assistant("a5", "Late.")])[1:])
        held.unlink()

    threading.Timer(0.1, finish).start()
    editor = Editor(state.path, wait=30)
    editor.edit(REF, "a1", "Changed.")
    assert said(editor)["a5"] == "Late."


@pytest.mark.parametrize("why", ["dead", "old", "reused"])
def test_stale_locks_are_taken_over(state, editor, why):
    if why == "reused" and sys.platform != "linux":
        pytest.skip("only Linux says when a process started in OpenClaw's unit")
    path = state.add(status="running" if why == "dead" else "done")
    fields = {"dead": {"pid": dead_pid()}, "old": {"age": 1801}, "reused": {"starttime": 1 << 60}}[why]
    held = [lock(each, **fields) for each in (path, state.folder.index)]
    editor.edit(REF, "a1", "Changed.")
    assert said(editor)["a1"] == "Changed." and not any(each.exists() for each in held)


def test_locked_index_is_waited_for_and_then_left_alone(state, editor, monkeypatch):
    state.add()
    monkeypatch.setattr(swap.locks, "INDEX_WAIT_SECONDS", 0.05)
    lock(state.folder.index)
    before = snapshot(state.path)
    with pytest.raises(ConflictError, match=r"sessions\.json\.lock"):
        editor.edit(REF, "a1", "Changed.")
    assert snapshot(state.path) == before


def test_record_appended_while_the_fork_is_written_is_not_lost(state, editor, monkeypatch):
    path = state.add()
    late = lines([assistant("a5", "Late.") | {"parentId": "a4"}])[1]
    before_call(monkeypatch, files, "sync_folder", lambda: path.write_bytes(path.read_bytes() + late))
    editor.edit(REF, "a1", "Changed.")
    assert {"a1": "Changed.", "a5": "Late."}.items() <= said(editor).items()
    assert len(list(state.folder.sessions.glob("*.jsonl"))) == 2


def test_index_written_without_its_lock_is_not_overwritten(state, editor, monkeypatch):
    state.add()
    before_call(monkeypatch, swap, "replace_index", lambda: state.add(ref="agent:main:new"))
    editor.edit(REF, "a1", "Changed.")
    assert list(state.entries()) == [REF, "agent:main:new"] and said(editor)["a1"] == "Changed."


def test_swap_that_openclaw_undoes_is_reported_at_once_or_on_a_later_read(state, editor, monkeypatch):
    state.add()
    entry = state.entries()[REF]
    before_call(monkeypatch, views.history, "save", lambda: state.put(REF, entry))
    with pytest.raises(ConflictError, match="did not hold"):
        editor.edit(REF, "a1", "Changed.")
    second = editor.edit(REF, "a1", "Changed.")
    assert not views.conversation(editor.session(REF)).warnings
    state.put(REF, entry)
    assert f"OpenClaw has undone {second.edit_id}" in views.conversation(editor.session(REF)).warnings[-1]
    assert [status for _, status in views.edits(editor.session(REF))] == ["reverted", "reverted"]


@pytest.mark.parametrize("failing", [0, 1, 2])
def test_full_disk_leaves_the_session_as_it_was(state, editor, monkeypatch, failing):
    state.add()
    before, calls = snapshot(state.path), iter(range(99))

    def fail():
        if next(calls) == failing:
            raise OSError(28, "No space left on device")

    before_call(monkeypatch, swap, "commit", lambda: before_call(monkeypatch, os, "fsync", fail, times=99))
    with pytest.raises(DamagedError, match="No space left"):
        editor.edit(REF, "a1", "Changed.")
    assert snapshot(state.path) == before


def test_edit_holds_when_its_record_cannot_be_written(state, editor):
    state.add()
    state.folder.edits.touch()
    assert "cannot be undone" in editor.edit(REF, "a1", "Changed.").warnings[0]
    assert said(editor)["a1"] == "Changed."
