"""The real hook command: it exits 0, prints what its harness expects, and loses nothing."""

import json
import os
import shlex
import socket
import subprocess
import sys
import time

import pytest
from support.claude import files_holding
from support.sandbox import wait_for

from holdover.harnesses.claude_code.hooks import TIMEOUTS
from holdover.hook import launch, spool, wire

# A turn that is cut off leaves a time on its session, and no event.
STORED_HOOKS = TIMEOUTS.keys() - {"StopFailure", "PreToolUse"}


@pytest.fixture(params=["up", "down"])
def either(request, box):
    """A sandbox whose daemon is up, or cannot be started until `events` is asked for."""
    if request.param == "up":
        box.start()
        yield box
        return
    box.home.create()
    lock, events = launch.take_lock(str(box.home)), box.events
    box.events = lambda *kind: os.close(lock) or events(*kind)
    yield box


def prompt(text, **fields):
    return json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": text, **fields}).encode()


def test_awkward_payloads_are_still_recorded(either):
    sent = {
        b"\xef\xbb\xbf\xef\xbb\xbf" + prompt("boms"): "boms",
        prompt("crlf").replace(b", ", b",\r\n") + b"\r\n": "crlf",
        prompt("bad@byte").replace(b"@", b"\xff"): "bad\ufffdbyte",
        prompt("lone \ud83d pair 😀"): "lone \ufffd pair 😀",
        prompt("escaped\0nul"): "escapednul",
        prompt("raw@nul").replace(b"@", b"\0"): "rawnul",
        prompt("unknown", later={"field": [1]}, cwd=7, prompt_id=None): "unknown",
        prompt("a <pri\0vate>x</private>b"): "a b",
    }
    for payload in sent:
        either.raw(payload)
    assert [event["body"]["text"] for event in either.events("prompt")] == list(sent.values())


def test_a_huge_tool_result_is_recorded_as_its_head_and_tail(either):
    either.chat().run("cat big", "first\n" + "0123456789\n" * 2_000_000 + "last")
    output = either.events("tool_call")[0]["body"]["output"]
    assert output.startswith("first") and output.endswith("last") and "cut" in output and len(output.encode()) <= 16384


def test_what_cannot_be_recorded_is_logged(either):
    causes = {
        b"": "empty",
        prompt("quokka")[:-3]: "cut off or not JSON",
        b"[1]": "not an object",
        prompt("quokka").decode().encode("utf-16"): "not UTF-8",
        b'{"a":' + b"[" * 100_000: "nested more than 200",
        b'{"hook_event_name": "Teleport", "session_id": "s"}': "unknown event 'Teleport'",
        b'{"hook_event_name": "Stop"}': "no session_id",
    }
    for payload in causes:
        assert either.raw(payload).stdout == b"{}"
    assert either.events() == []
    assert [cause for cause in causes.values() if cause not in either.logs()] == [] and "quokka" not in either.logs()


def every_hook_returns(box, names):
    """The 5 s are the harness's own limit, which a hook that waited for its daemon would run into."""
    chat = box.chat()
    for name in names:
        started = time.monotonic()
        payload = chat.payload(name, prompt="go", tool_name="Bash", last_assistant_message="ok", agent_type="Explore")
        assert isinstance(json.loads(box.raw(json.dumps(payload).encode()).stdout), dict)
        assert time.monotonic() - started < 5
    assert len(spool.listing(str(box.home))) == len(set(names) - {"PreToolUse"})


def test_no_hook_waits_for_a_daemon_that_is_absent(box):
    box.home.create()
    lock = launch.take_lock(str(box.home))
    every_hook_returns(box, [name for name in TIMEOUTS if name != "SessionStart"])
    os.close(lock)
    assert len(box.events()) == len(STORED_HOOKS) - 1


def test_no_hook_waits_for_a_daemon_that_is_stopped(box):
    box.start()
    box.daemon().suspend()
    every_hook_returns(box, TIMEOUTS)
    box.daemon().resume()
    assert len(box.events()) == len(STORED_HOOKS)


def test_no_hook_waits_for_a_socket_that_never_answers(box, monkeypatch):
    box.home.create()
    monkeypatch.chdir(box.home.path)
    lock = launch.take_lock(str(box.home))
    with socket.socket(socket.AF_UNIX) as stub:
        stub.bind(wire.SOCKET)
        stub.listen(3)
        every_hook_returns(box, TIMEOUTS)
    os.close(lock)


def test_a_port_held_by_another_program_does_not_stop_recording(box):
    with socket.create_server(("127.0.0.1", 0)) as stub:
        box.environment["HOLDOVER_PORT"] = port = str(stub.getsockname()[1])
        box.chat().prompt("go")
        assert len(box.events()) == 1 and not box.json("status")["url"].endswith(f":{port}")


def test_a_caller_that_never_closes_stdin_does_not_hang_the_hook(box):
    with subprocess.Popen(box.command, shell=True, env=box.environment, stdin=subprocess.PIPE) as hook:
        hook.stdin.write(prompt("go"))
        hook.stdin.flush()
        assert hook.wait(30) == 0
    assert len(box.events()) == 1


@pytest.mark.quick
def test_the_first_hook_starts_the_daemon_and_a_session_start_waits_for_it(box):
    box.chat().prompt("Round the totals")
    wait_for(lambda: not spool.listing(str(box.home)))
    box.kill()
    assert "Round the totals" in box.chat("new").start()
    assert (box.home.path.stat().st_mode & 0o777, (box.home.path / wire.SOCKET).stat().st_mode & 0o777) == (
        0o700,
        0o600,
    )


def test_on_a_full_disk_the_hook_says_why_and_exits_0(box):
    box.command = f"ulimit -f 0; {box.command}"
    assert b"could not spool an event" in box.raw(prompt("go")).stderr
    assert not list(box.home.path.glob("spool/*"))


def test_the_installed_command_exits_0_once_holdover_is_deleted(box):
    for word in (0, 3):
        gone = box.command.replace(shlex.split(box.command)[word], "/deleted", 1)
        done = subprocess.run(gone, shell=True, input=prompt("go"), env=box.environment, capture_output=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_disabled_it_prints_nothing_keeps_no_text_and_starts_no_daemon(box):
    assert box.raw(prompt("quokka"), {"HOLDOVER_DISABLE": "1"}).stdout == b""
    assert not files_holding(box.home.path, "quokka")
    assert not (box.home.path / "daemon.lock").exists()


def test_holdover_hook_is_the_same_and_exits_0_for_any_arguments(box):
    for arguments in (["claude-code"], ["no-such-harness"], [], ["--what"]):
        assert box.cli("hook", *arguments, stdin=prompt("go")).stdout == "{}"
    assert len(box.events()) == 1 and "no harness 'no-such-harness'" in box.logs()


@pytest.mark.quick
def test_the_usual_path_imports_nothing_slow(box):
    box.start()
    command = [sys.executable, "-X", "importtime", *shlex.split(box.command)[1:5]]
    done = subprocess.run(command, input=prompt("go"), env=box.environment, capture_output=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert "holdover.hook.client" in imported and not imported & {"os", "re", "json", "socket", "typing", "enum"}
