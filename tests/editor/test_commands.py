import json

import pytest
from support.openclaw_state import REF, State, assistant, call, conversation, said, snapshot, user
from typer.testing import CliRunner

from holdover.cli.editor import app
from holdover.errors import HoldoverError


@pytest.fixture
def state(tmp_path):
    return State(tmp_path / "user" / ".openclaw")


def run(*arguments, stdin=None, code=0):
    done = CliRunner().invoke(app, list(arguments), input=stdin, catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


def test_list_and_show_keep_a_transcripts_text_away_from_the_terminal(state):
    state.add([*conversation(), user("u4", "\x1b[2J[bold]" + "long " * 200)], displayName="[red]\x07")
    assert run("list").stdout.splitlines()[1].split()[:2] == [REF, "9"]
    shown = run("show", "main").stdout
    assert "[tool call: read]" in shown and "\ufffd[2J[bold]" in shown and "--full shows them" in shown
    assert "\x07" not in run("list").stdout and "--full" not in run("show", "main", "--full").stdout
    assert [each["record_id"] for each in json.loads(run("show", REF, "--last", "1", "--json").stdout)["messages"]] == [
        "u4"
    ]


def test_writes_show_their_diff_and_the_history_lists_them(state, editor):
    state.add()
    original, before = said(editor), snapshot(state.path)
    assert "-It says green." in run("delete", "main", "u2", "--dry-run").stdout and snapshot(state.path) == before
    made = json.loads(run("insert", "main", "-", "--after", "a1", "--json", stdin="two\nlines\n").stdout)
    assert said(editor)[made["target_record_id"]] == "two\nlines"
    assert "    -Noted.\n    +Changed." in run("edit", "main", "a4", "Changed.", "--reason", "wording").stdout
    assert "no result" in run("delete", "main", "r1", "--cascade", "none").stderr
    for _ in range(3):
        run("undo", "main")
    history = run("history", "main").stdout
    assert said(editor) == original and history.count("(undone)") == 3 and "Reason: wording" in history


def test_check_fails_until_repair_has_mended_all_that_it_can(state):
    state.add([user("u1", "go"), assistant("a1", call("c1"))])
    assert "has no result" in run("check", code=1).stdout
    assert "nothing was written" in run("repair", "--dry-run").stdout
    state.add([user("u1", "never answered")], ref="agent:main:lonely")
    with pytest.raises(HoldoverError, match="agent:main:lonely: that would leave no assistant message"):
        run("repair")
    assert run("check", "main").stdout == "Nothing is broken.\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("show", "nobody"), "no session 'nobody'"),
        (("list", "--state-dir", "nowhere"), "holds no agents/ folder"),
        (("insert", "main", "x", "--start", "--after", "a1"), "only one of"),
        (("edit", "main", "a1"), "give the new text"),
        (("delete", "main", "a1", "--expect", "old"), "session has changed"),
        (("repair", "--from", "x.jsonl"), "name the session"),
        (("serve", "--host", "127.0.0.2"), "Add --public"),
    ],
)
def test_bad_command_says_why(state, arguments, cause):
    state.add()
    with pytest.raises(HoldoverError, match=cause):
        run(*arguments)
