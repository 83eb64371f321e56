"""`demo`."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from holdover.cli.access import tell
from holdover.daemon import control
from holdover.daemon.home import Home
from holdover.errors import HoldoverError
from holdover.harnesses import installing
from holdover.harnesses.claude_code import demo as story


def demo() -> None:
    """Play a made-up session in a throwaway home, compact it, and print what the agent gets back."""
    with tempfile.TemporaryDirectory(prefix="holdover-demo-") as folder:
        home, project = Home(Path(folder, "home")), Path(folder, "shop")
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("HOLDOVER_", "CLAUDE"))
        }
        environment |= {"HOME": folder, "HOLDOVER_HOME": str(home), "HOLDOVER_PORT": "0"}
        environment["HOLDOVER_EMBEDDINGS__ENABLED"] = "false"
        command, answer = installing.hook_command(story.NAME, home.path), b""
        try:
            for caption, payload in story.play(project):
                tell(caption)
                sent = json.dumps(payload).encode()
                answer = subprocess.run(
                    command, shell=True, input=sent, env=environment, stdout=subprocess.PIPE, check=False
                ).stdout
        finally:
            control.stop(home)
        if not (text := story.injected(answer)):
            logs = "".join(path.read_text() for path in sorted(home.logs.glob("*.log")))
            raise HoldoverError(f"no brief came back. The logs say:\n{logs}")
    tell("\nThis is what the agent is handed:\n")
    print(text)
