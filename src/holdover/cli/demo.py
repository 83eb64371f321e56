"""The `demo` command, which plays a made-up session in a throwaway home."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from holdover.app.home import Home
from holdover.cli import demo_history, ui
from holdover.cli.access import tell
from holdover.daemon import control
from holdover.errors import HoldoverError
from holdover.harnesses import installing
from holdover.harnesses.claude_code.demo import NAME, injected, play

_STEP_SECONDS = 1.5
# Any other variable may lead to the user's own home, settings or harnesses.
_INHERITED = ("PATH", "LANG", "LC_", "TZ", "TMPDIR", "LD_", "DYLD_")


def demo(
    in_viewer: Annotated[bool, typer.Option("--ui", help="Show it in the viewer, with a few days of history.")] = False,
    opens: ui.Opens = True,
) -> None:
    """Play a made-up session in a throwaway home, compact it, and print what the agent gets back."""
    with tempfile.TemporaryDirectory(prefix="holdover-demo-") as name:
        folder = Path(name).resolve()
        home = Home(folder / "home")
        try:
            if in_viewer:
                _show(home, folder, opens)
            else:
                _print(home, folder)
        finally:
            control.stop(home)


def _print(home: Home, folder: Path) -> None:
    """Play the session, and print the brief that follows its compaction."""
    answer = b""
    for caption, payload in play(folder / "shop"):
        tell(caption)
        answer = _send(home, payload)
    if not (text := injected(answer)):
        logs = "".join(path.read_text() for path in sorted(home.logs.glob("*.log")))
        raise HoldoverError(f"no brief came back. The logs say:\n{logs}")
    tell("\nThis is what the agent is handed:\n")
    print(text)


def _show(home: Home, folder: Path, opens: bool) -> None:
    """Open the viewer on a made-up history, and play the session in it until the user interrupts."""
    ending = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: threading.Thread(target=ending.set).start())
    tell("Making up a few days of work")
    with _environment_of(home):
        demo_history.make(home, folder)
        # So that the page of health has hooks to check.
        subprocess.run([sys.executable, "-P", "-m", "holdover", "install", NAME], capture_output=True, check=False)
        address = ui.viewer_url(home)
    ui.show(address, opens)
    tell("One session goes on while you watch. Ctrl-C ends the demo, and removes all of it.")
    for _, payload in play(folder / "shop", is_private=False):
        _send(home, payload)
        if ending.wait(_STEP_SECONDS):
            return
    ending.wait()


def _environment(home: Home) -> dict[str, str]:
    ours = {"HOME": str(home.path.parent), "HOLDOVER_HOME": str(home), "HOLDOVER_PORT": "0"}
    inherited = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
    return inherited | ours | {"HOLDOVER_EMBEDDINGS__ENABLED": "false"}


@contextmanager
def _environment_of(home: Home) -> Iterator[None]:
    """Switch to the throwaway home's environment for a while. The browser needs the user's own."""
    real, ours = dict(os.environ), _environment(home)
    os.environ.clear()
    os.environ.update(ours)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(real)


def _send(home: Home, payload: dict[str, Any]) -> bytes:
    command, sent = installing.hook_command(NAME, home.path), json.dumps(payload).encode()
    return subprocess.run(command, shell=True, input=sent, env=_environment(home), stdout=subprocess.PIPE).stdout
