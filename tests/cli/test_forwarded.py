"""A running daemon answers the commands that only read, as their own process would."""

import io
import json
import os
import subprocess
import sys
import threading

import pytest
from typer.testing import CliRunner

from holdover import __main__, __version__
from holdover.cli import forwarded, terminal
from holdover.cli.app import app
from holdover.client import calls as client_calls
from holdover.client import statusline
from holdover.daemon import calls
from holdover.hook import spool


@pytest.fixture
def ask(rig, monkeypatch):
    """Forwards a command from the project's folder, which is not this process's."""
    monkeypatch.setenv("HOLDOVER_HOME", str(rig.home))
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    rig.chat().prompt("Add the invoice export, as CSV with a header.")
    rig.run_jobs()
    CliRunner().invoke(app, ["sessions"])  # The first command looks for old secrets.
    health = {"problems": [], "pid": 7, "url": "http://127.0.0.1:1", "version": __version__}
    offered = calls.on_socket(rig.daemon, lambda: health, forwarded.run)

    def ask(*arguments, **changes):
        request = {
            "version": __version__,
            "arguments": list(arguments),
            "folder": str(rig.project),
            "variables": {},
            "settings": {},
            "time_zone": os.environ.get("TZ"),
            "user_home": os.path.expanduser("~"),
        }
        return offered["command"](request | changes)

    return ask


def test_the_client_forwards_what_the_daemon_offers():
    assert set(forwarded.COMMANDS) == __main__.ANSWERED_BY_DAEMON


@pytest.mark.parametrize("options", [[], ["--project", "."], ["--project", "../shop"], ["--project=shop", "--json"]])
def test_paths_are_read_from_the_terminals_folder(ask, options):
    answer = ask("brief", *options)
    assert "invoice export" in answer["output"] and answer["status"] == 0


def test_search_and_status_need_no_socket_inside_the_daemon(ask):
    assert "invoice export" in ask("search", "invoice", "export")["output"]
    assert ask("status")["output"].startswith("Running, pid 7")


def test_the_status_line_greets_the_daemon_once(monkeypatch, capsys):
    answers = {
        "greeting": {"version": __version__, "variables": []},
        "command": {"output": "Holdover: off", "messages": "", "status": 0},
    }
    made = []
    monkeypatch.setattr(client_calls, "call", lambda home, name, *_, **__: made.append(name) or answers[name])
    assert statusline.answer(["statusline"], is_bare=True) == 0
    assert (made, capsys.readouterr().out) == (["greeting", "command"], "Holdover: off")


def test_a_failure_has_its_message_and_status(ask):
    answer = ask("brief", "--project", "shpo")
    assert (answer["output"], answer["status"]) == ("", 1)
    assert answer["messages"].startswith("holdover: ") and "Did you mean 'shop'?" in answer["messages"]


@pytest.mark.parametrize(
    "changes",
    [
        {"version": "0.0.1"},
        {"settings": {"HOLDOVER_CONTEXT__PROFILE": "none"}},
        {"settings": {"HOLDOVER_DATABASE_URL": "postgresql://elsewhere/holdover"}},
        {"time_zone": "Pacific/Chatham"},
        {"user_home": "/home/another"},
    ],
)
def test_a_process_that_differs_from_the_daemons_runs_the_command_itself(ask, changes):
    assert ask("brief", **changes) is None


@pytest.mark.parametrize("arguments", [["brief", "--nonsense"], ["search"], ["forget", "m1"], ["remember", "x"]])
def test_wrong_arguments_and_commands_that_write_are_left_to_their_process(ask, arguments):
    assert ask(*arguments) is None


def test_a_command_is_not_answered_from_a_store_that_lacks_spooled_events(ask, monkeypatch):
    monkeypatch.setattr(spool, "listing", lambda home: ["waiting"])
    assert ask("brief") is None


def test_another_thread_keeps_its_own_output(rig, monkeypatch):
    monkeypatch.setattr(sys, "stdout", own := io.StringIO())
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    with terminal.running(command := terminal.Forwarded(rig.services, {}, "/", {})):
        other = threading.Thread(target=print, args=["theirs"])
        other.start()
        other.join()
        print("ours")
    assert (command.stdout.getvalue(), own.getvalue()) == ("ours\n", "theirs\n")


@pytest.mark.databases("sqlite")
def test_with_a_real_daemon_the_command_imports_no_library_and_prints_the_same(box):
    def run(entry, *arguments):
        script = f"import atexit, json, sys; atexit.register(lambda: print(json.dumps([*sys.modules]))); {entry}"
        command = [sys.executable, "-c", script, *arguments]
        done = subprocess.run(command, env=box.environment, cwd=box.project, capture_output=True, text=True)
        *printed, modules = done.stdout.splitlines()
        return (done.returncode, printed, done.stderr), set(json.loads(modules))

    box.start()
    box.chat().prompt("Add the größe column to the export")
    box.settle()
    box.cli("sessions")
    for arguments in (["search", "größe"], ["recall", "nothing"], ["show", "e999"], ["status", "--json"]):
        thin, modules = run("from holdover.__main__ import main; main()", *arguments)
        whole, _ = run("from holdover.cli.app import run; run()", *arguments)
        assert thin == whole
        assert not modules & {"typer", "pydantic", "sqlalchemy"}
