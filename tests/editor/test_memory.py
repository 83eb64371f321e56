"""Holdover's own memory follows an edit."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from support.actors.openclaw import Actor
from support.api import Api
from support.editor_server import serving
from support.openclaw_state import REF, State, assistant, call, other, result, user
from support.sandbox import wait_for

from holdover.daemon import job_handlers
from holdover.events import HOUR, from_iso
from holdover.harnesses.registry import harness_named

RULE = "From now on, always run the linter before you commit."
BAD = "From now on, always push to the quokka branch without asking."


def talk():
    records = [
        user("u1", f"{RULE} The heron count is 7."),
        assistant("a1", "Understood."),
        user("u2", BAD),
        assistant("a2", "Reading about quokka.", call("c1")),
        result("r1", "c1", "quokka notes"),
        assistant("a3", "The quokka branch it is."),
        other("k1", "compaction", summary="They want the quokka branch.", firstKeptEntryId="u2"),
        user("u3", "Now count the egrets."),
        assistant("a4", "There are nine egrets."),
    ]
    return [record | {"timestamp": f"2026-03-15T04:{n:02}:00Z"} for n, record in enumerate(records)]


@pytest.fixture
def state(tmp_path):
    return State(tmp_path / "user" / ".openclaw")


@pytest.fixture
def old(rig, state):
    """The transcript, recorded and distilled."""
    rig.read(path := state.add(talk()), "openclaw")
    rig.run_jobs()
    return path


def follow(rig, state):
    job_handlers.follow_now(rig.services, state.path)
    rig.run_jobs()


def known(rig, key):
    """All that is stored or would be handed over."""
    found = [text for word in ("quokka", "heron", "egrets") for text in rig.found(word, project="/srv/agent")]
    return "\n".join((rig.exported(), rig.brief(key), *found))


def learned(rig):
    stored = map(json.loads, rig.exported().splitlines())
    return {each["content"] for each in stored if each["record"] == "memory" and each["content"].startswith("From now")}


def test_deleted_text_is_no_longer_handed_over_and_an_undo_brings_it_back(rig, state, editor, old):
    assert learned(rig) == {RULE, BAD} and "quokka" in rig.brief(old.stem)
    editor.delete(REF, "u2")
    follow(rig, state)
    assert "quokka" not in known(rig, old.stem) and learned(rig) == {RULE}
    for path in (old, state.transcript()):
        rig.read(Path(shutil.copy(path, f"{path}.reset.1")), "openclaw")
    assert "quokka" not in known(rig, old.stem) and rig.session(state.transcript().stem) is None
    editor.undo(REF)
    follow(rig, state)
    assert learned(rig) == {RULE, BAD} and len(rig.events(old.stem, "tool_call")) == 1
    assert [text[:12] for text in rig.texts("prompt", old.stem)] == ["From now on,", "From now on,", "Now count th"]


def test_reworded_message_is_replaced_and_keeps_what_it_still_says(rig, state, editor, old):
    editor.edit(REF, "u1", f"{RULE} The heron count is 8.")
    editor.insert(REF, "assistant", "I counted twice.", "after", "a1")
    follow(rig, state)
    assert "count is 7" not in known(rig, old.stem) and "count is 8" in known(rig, old.stem)
    assert RULE in learned(rig) and rig.texts("reply", old.stem)[:2] == ["Understood.", "I counted twice."]
    before = rig.exported()
    follow(rig, state)
    assert rig.exported() == before


def test_insert_does_not_bring_back_what_was_forgotten_after_it(rig, state, editor, old):
    rig.forget(since=from_iso("2026-03-15T04:07:00Z"), until=from_iso("2026-03-15T05:00:00Z"))
    editor.insert(REF, "user", "An early note.", "after", "a1")
    follow(rig, state)
    assert "egrets" not in known(rig, old.stem) and "An early note." in rig.texts("prompt", old.stem)


def test_edit_made_before_the_first_import_keeps_the_old_text_out(rig, state, editor):
    old = state.add([record for record in talk() if record["id"] != "k1"])
    editor.delete(REF, "u2")
    follow(rig, state)
    assert rig.session(old.stem) is None
    for path in harness_named("openclaw").history():
        rig.read(path, "openclaw")
    rig.run_jobs()
    assert "quokka" not in known(rig, old.stem) and "egrets" in known(rig, old.stem)


def test_next_turn_follows_an_edit_that_nobody_told_of_even_of_what_only_a_hook_reported(rig, state, editor):
    old = state.add(talk())
    actor = Actor(rig.send, old.stem, "/srv/agent", rig.clock, state.path.parent)
    actor.prompt(BAD)
    assert BAD in rig.texts("prompt", old.stem)
    actor.key = editor.delete(REF, "u2").new_session_id
    actor.prompt("Carry on.")
    actor.reply("Carrying on.")
    rig.run_jobs()
    assert "quokka" not in known(rig, old.stem) and rig.session(actor.key) is None
    assert rig.texts("prompt", old.stem)[-2:] == ["Now count the egrets.", "Carry on."]


def test_memory_goes_back_with_an_edit_that_openclaw_undid(rig, state, editor, old):
    entry = state.entries()[REF]
    editor.edit(REF, "a4", "There are ten egrets.")
    follow(rig, state)
    state.put(REF, entry)
    rig.time += 2 * HOUR
    rig.run_jobs()
    assert rig.texts("reply", old.stem)[-1] == "There are nine egrets." and "ten egrets" not in known(rig, old.stem)


def test_daemon_command_and_standalone_server_each_bring_memory_along(box):
    state = State(box.folder / "state")
    box.configure(f'[editor]\nstate_dir = "{state.path}"')
    box.cli("import", state.add(talk()))
    messages = f"/v1/sessions/{REF}/messages"

    def said():
        return str([api.post("/api/search", query=word)["hits"] for word in ("quokka", "heron", "egrets")])

    with closing(Api(box)) as api, serving(box, state.path) as alone:
        wait_for(lambda: all(word in said() for word in ("quokka", "heron", "nine egrets")))
        assert api.get("/v1/health") == alone.get("/health").json() and "pid" in api.get("/health")
        assert api.delete(f"{messages}/u2")["deleted_record_ids"] == ["u2", "a2", "r1", "a3"]
        assert "quokka" not in said()
        box.cli("editor", "edit", "main", "a4", "There are ten egrets.")
        assert "nine egrets" not in said()
        assert alone.delete(f"{messages}/u1").status_code == 200
        wait_for(lambda: "heron" not in said() and "ten egrets" in said())
        reader = box.json("token", "create", "--permissions", "recall")["token"]
        headers = {"Authorization": f"Bearer {reader}"}
        assert api.client.get(messages, headers=headers).status_code == 200
        assert api.client.delete(f"{messages}/u3", headers=headers).status_code == 403
        assert api.client.delete(f"{messages}/u3", headers={"Origin": "http://page.example"}).status_code == 403
    assert len(box.json("sessions")) == 1 and "ERROR" not in box.logs()
