"""A hook that Codex's shared server runs takes its switches from the open terminals."""

import json
import os
import posix
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

from holdover.hook import client, codex_switches, processes

DISABLE, NO_INJECT = {b"HOLDOVER_DISABLE": b"1"}, {b"HOLDOVER_INJECT": b"0"}
SERVER = [b"/opt/codex", b"app-server", b"--listen", b"unix://"]


class Described(processes.Process):
    """A process that a test describes."""

    def __init__(self, arguments, environment=None, folder=b""):
        super().__init__(1, 1)
        self.arguments, self.environment, self.folder = lambda: arguments, lambda: environment, lambda: folder


class Machine:
    """A machine with a shared server, on which the test opens terminals and runs the hook's first step."""

    def __init__(self, folder, monkeypatch):
        self.terminals, self.parent, self.inherited = [], SERVER, {}
        self._folder, self._monkeypatch = folder, monkeypatch
        socket = folder / ".codex" / "app-server-control" / "app-server-control.sock"
        socket.parent.mkdir(parents=True)
        socket.touch()
        monkeypatch.chdir(folder)
        monkeypatch.setattr(processes, "find", lambda pid: Described(self.parent))
        monkeypatch.setattr(processes, "in_terminals", lambda name: self.terminals)

    def open(self, variables, *arguments, folder=None):
        environment = {b"HOME": bytes(self._folder)} | variables
        self.terminals.append(Described([b"codex", *arguments], environment, folder or os.getcwdb()))

    def hook(self, name="UserPromptSubmit", session="s1"):
        """Return the switches with which the client would run."""
        environment = {b"HOME": bytes(self._folder)} | self.inherited
        payload = json.dumps({"session_id": session, "hook_event_name": name}).encode()
        with self._monkeypatch.context() as patch:
            patch.setattr(posix, "environ", environment)
            codex_switches.adopt(client.find_home(), payload)
        return {name: value for name, value in environment.items() if name != b"HOME"}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    return Machine(tmp_path, monkeypatch)


@pytest.mark.parametrize("inherited", [{}, DISABLE, NO_INJECT])
@pytest.mark.parametrize("wanted", [{}, DISABLE, NO_INJECT])
def test_the_terminal_decides_for_the_whole_turn_whatever_started_the_server(machine, inherited, wanted):
    machine.inherited = inherited
    machine.open(wanted)
    assert machine.hook() == wanted
    machine.terminals.clear()
    assert machine.hook("PostToolUse") == wanted
    assert machine.hook() == wanted


def test_a_session_that_is_resumed_without_the_switch_is_recorded_again(machine):
    machine.open(DISABLE)
    machine.hook()
    machine.terminals.clear()
    machine.open({})
    assert (machine.hook(), machine.hook("PostToolUse")) == ({}, {})


def test_in_doubt_nothing_is_recorded_and_the_user_is_told(machine, capfd):
    machine.open({})
    machine.open(DISABLE)
    assert machine.hook() == DISABLE
    assert "--no-daemon" in json.loads(capfd.readouterr().out)["systemMessage"]


@pytest.mark.parametrize(
    ("arguments", "where", "counts"),
    [
        ((), b"/srv/other", False),
        ((b"--no-daemon",), None, False),
        ((b"exec", b"Hello"), None, False),
        ((b"resume", b"--all"), b"/srv/other", True),
        ((b"--cd=/srv/shop",), b"/srv/other", True),
    ],
)
def test_another_terminal_counts_only_if_it_may_show_the_session(machine, arguments, where, counts):
    machine.open({})
    machine.open(DISABLE, *arguments, folder=where)
    assert machine.hook() == (DISABLE if counts else {})


def test_a_terminal_of_another_codex_home_does_not_count(machine):
    machine.open(DISABLE | {b"CODEX_HOME": b"/"})
    assert machine.hook() == {}


def test_a_turn_that_outlives_its_terminal_is_not_taken_for_one_from_elsewhere(machine):
    machine.open({}, folder=b"/srv/other")
    machine.open(DISABLE)
    machine.hook()
    machine.terminals.pop()
    assert machine.hook() == DISABLE


@pytest.mark.parametrize(("own", "terminals"), [({}, DISABLE), (DISABLE, {})])
def test_a_codex_that_runs_its_own_hooks_keeps_its_own_switches(machine, own, terminals):
    machine.open(terminals)
    machine.hook()
    machine.parent, machine.inherited = [b"codex", b"exec", b"resume"], own
    assert (machine.hook(), machine.hook("PostToolUse")) == (own, own)


@pytest.mark.parametrize("source", ["/proc/self", "/bin/ps"])
def test_a_program_in_a_terminal_is_found_with_its_folder_and_variables(source, tmp_path, monkeypatch):
    if not Path(source).exists():
        pytest.skip(f"this system has no {source}")
    monkeypatch.setattr(processes, "_has_proc", lambda: source == "/proc/self")
    (folder := tmp_path.resolve() / "my shop").mkdir()
    (program := folder / "napper").symlink_to(shutil.which("sleep"))
    environment = {"PWD": str(folder), "HOLDOVER_DISABLE": "1"}
    ours, theirs = pty.openpty()
    where = {"cwd": folder, "env": environment, "start_new_session": True}
    # Opening a terminal makes it the controlling one of a new session.
    opening = {"preexec_fn": lambda: os.open(os.ttyname(theirs), os.O_RDWR)}
    with subprocess.Popen([program, "60"], **where, **opening) as child:
        try:
            (found,) = (each for each in processes.in_terminals(b"napper") if each.pid == child.pid)
            assert found.arguments() == [bytes(program), b"60"]
            assert found.folder() == bytes(folder)
            assert found.environment()[b"HOLDOVER_DISABLE"] == b"1"
            assert processes.find(child.pid).parent == os.getpid()
        finally:
            child.kill()
            os.close(ours)
            os.close(theirs)
