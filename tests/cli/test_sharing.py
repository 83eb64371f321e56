"""The commands, in this process: they open the store themselves."""

import json

import pytest
from typer.testing import CliRunner

from holdover.cli.app import app
from holdover.errors import HoldoverError


@pytest.fixture
def run(rig, monkeypatch):
    monkeypatch.setenv("HOLDOVER_HOME", str(rig.home.path))
    monkeypatch.chdir(rig.project)

    def run(*arguments):
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run


def test_a_person_works_through_a_task(run):
    assert (
        run("task", "add", "Fix", "the", "cart", "--to", "claude-code") == "[t1] open, for claude-code: Fix the cart\n"
    )
    run("task", "edit", "t1", "--description", "It rounds twice", "--importance", "5")
    assert "From a person, just now; importance 5\nIt rounds twice" in run("task", "show", "t1")
    assert "in progress, with user" in run("task", "claim", "t1")
    run("task", "done", "t1")
    assert run("task") == "" and [each["status"] for each in run("task", "--all", "--json")] == ["done"]
    assert "open" in run("task", "reopen", "t1") and "Forgot 1 task." in run("forget", "t1", "--yes")


def test_a_person_sends_and_reads_messages(rig, run):
    for arguments in (("claude-code", "One"), ("--to", "claude-code", "Two"), ("send", "Three")):
        run("message", *arguments)
    assert [(each["to"], each["fromKind"]) for each in run("message", "--json")] == [
        *[("claude-code", "person")] * 2,
        ("any", "person"),
    ]
    with pytest.raises(HoldoverError, match="'please' is not known"):
        run("message", "please", "rebase")
    rig.call("send_message", to="user", content="It is done", agentId="ann")
    assert "From the agent ann to user" in run("message", "read") and run("message", "read") == ""


def test_a_vault_without_a_repository_has_documents_and_an_access_list(rig, run):
    run("vault", "create", "handbook")
    run("agent", "ann", "--label", "Release bot")
    for text in ("One", "Two"):
        run("doc", "write", "soul", text, "--project", "handbook")
    assert run("doc", "soul", "--version", "1", "--project", "handbook") == "One\n" and run("doc") == ""
    assert [each["version"] for each in run("doc", "history", "soul", "--project", "handbook", "--json")] == [2, 1]
    run("vault", "access", "ann", "read", "--project", "handbook")
    assert run("vault") == "handbook  0 memories, 0 notes, 1 document  (any: write, ann: read)\n"
    start = rig.call("session_start", agentId="ann", project="handbook")
    assert (start["agentLabel"], start["documents"][0]["content"], start["vaults"][0]["role"]) == (
        "Release bot",
        "Two",
        "read",
    )


def test_a_command_in_an_agents_shell_is_the_agents(rig, run, monkeypatch):
    rig.chat().start()
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s1")
    assert run("message", "user", "Done", "--json")["from"] == "claude-code"
    with pytest.raises(HoldoverError, match="only a person"):
        run("vault", "access", "default", "manage")


def test_an_addressee_alone_is_not_sent_as_a_message(run):
    with pytest.raises(HoldoverError, match="holdover message codex TEXT"):
        run("message", "codex")
    assert run("message", "--json") == [] and run("message", "--to", "user", "codex", "--json")["content"] == "codex"


def test_options_may_come_before_the_words(run):
    assert run("message", "--project", "all", "codex", "Hello", "--json")["to"] == "codex"
    assert run("message", "--json", "--to", "user", "Hello")["to"] == "user"
    assert [each["to"] for each in run("message", "--limit", "1", "--json")] == ["user"]
    run("doc", "--project", "all", "write", "plan", "One")
    assert run("doc", "--project=all", "plan") == "One\n"
