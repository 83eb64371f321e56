"""A fork copies its parent's rows under a new id, and the markers follow them."""

import json

import pytest
from sqlalchemy import delete
from support.claude import files_holding

from holdover.store import schema


def fork_of(rig, parent, since=0):
    """Copies the rows as Claude Code does, and returns the new session."""
    fork = rig.chat("fork")
    rows = [json.loads(line) | {"sessionId": "fork"} for line in parent.path.read_text().splitlines()[since:]]
    fork.path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    fork.leaf = rows[-1]["uuid"]
    return fork


def go_on(rig, fork):
    fork.start("fork")
    fork.prompt("the other way")
    fork.reply()
    rig.run_jobs()


def talk(chat, word):
    chat.prompt(f"about {word}")
    chat.run(f"echo {word}")
    chat.reply(f"It is {word}.")


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize("keeps_transcript", [True, False])
def test_a_fork_of_a_forgotten_session_has_only_its_own_turns(rig, ids, keeps_transcript):
    parent = rig.chat(ids=ids)
    talk(parent, "quokka")
    rig.run_jobs()
    rig.forget(session=rig.session())
    fork = fork_of(rig, parent)
    if not keeps_transcript:
        parent.path.unlink()
    go_on(rig, fork)
    assert rig.texts("prompt", "fork") == ["the other way"]
    assert not files_holding(rig.home.path, "quokka")


def test_so_has_a_fork_of_one_that_was_forgotten_before_markers_followed_rows(rig):
    parent = rig.chat()
    talk(parent, "quokka")
    rig.run_jobs()
    rig.forget(session=rig.session())
    with rig.services.database.write() as connection:
        connection.execute(delete(schema.markers).where(schema.markers.c.scope == "copy"))
    go_on(rig, fork_of(rig, parent))
    assert not files_holding(rig.home.path, "quokka")


def test_forgetting_a_session_reaches_the_copies_that_a_fork_already_has(rig):
    parent = rig.chat()
    talk(parent, "quokka")
    go_on(rig, fork_of(rig, parent))
    assert "about quokka" in rig.texts("prompt", "fork")
    rig.forget(session=rig.session())
    assert rig.texts("prompt", "fork") == ["the other way"]
    assert not files_holding(rig.home.path, "quokka")


def test_forgetting_a_fork_leaves_its_parent_whole(rig):
    parent = rig.chat()
    talk(parent, "quokka")
    go_on(rig, fork_of(rig, parent))
    before = rig.events()
    rig.forget(session=rig.session("fork"))
    parent.compact("A summary.")
    rig.run_jobs()
    assert rig.events()[: len(before)] == before
    assert "A summary." in rig.texts("compaction")


@pytest.mark.parametrize("ids", [True, False])
def test_a_stretch_that_was_off_stays_out_of_a_fork(rig, ids):
    parent = rig.chat(ids=ids)
    talk(parent, "before")
    rig.run_jobs()
    rig.configure(f'[projects]\noff = ["{rig.project}"]')
    talk(parent, "quokka")
    rig.configure("")
    go_on(rig, fork_of(rig, parent))
    assert rig.texts("prompt", "fork") == ["about before", "the other way"]
    assert not files_holding(rig.home.path, "quokka")


@pytest.mark.parametrize("hooks", [True, False])
@pytest.mark.parametrize(("said", "summary"), [("<private>quokka</private>", ""), ("quokka", "It is about quokka.")])
def test_a_fork_keeps_its_parents_summary_only_if_that_retells_nothing_private(rig, hooks, said, summary):
    parent = rig.chat()
    parent.hooks = hooks
    parent.prompt(f"Add a form for {said}")
    parent.compact("It is about quokka.")
    rig.read(fork_of(rig, parent, since=1).path)
    assert rig.texts("compaction", "fork") == [summary]


def test_unrelated_sessions_may_share_a_short_id(rig):
    for key in ("s1", "s2"):
        chat = rig.chat(key)
        chat.hooks = False
        chat.row("assistant", [{"type": "tool_use", "id": "call_1", "name": "Bash", "input": {"command": "ls"}}])
        chat.row("user", [{"type": "tool_result", "tool_use_id": "call_1", "content": "ok"}])
        rig.read(chat.path)
    rig.forget(session=rig.session())
    assert len(rig.events("s2")) == 1
