"""Gives the benchmarks a throwaway home, a client of its HTTP API, and made-up sessions."""

import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holdover.events import now, to_iso

HOLDOVER = [sys.executable, "-m", "holdover"]
# What the download of the embedding model may need.
_NETWORK = re.compile(r"(?i)^HF_(?:HUB|ENDPOINT)|^SSL_CERT|_CA_BUNDLE$|_proxy$")
SOURCE = "def total(items):\n    return sum(price * count for price, count in items)\n" * 40


@dataclass(frozen=True)
class ThrowawayHome:
    """This is a user's home folder, with the environment that makes Holdover use it."""

    folder: Path
    environment: dict[str, str]

    @property
    def database(self) -> Path:
        return self.folder / ".holdover/holdover.db"

    def run(self, *arguments: str | Path) -> str:
        return subprocess.run(
            [*HOLDOVER, *arguments], env=self.environment, check=True, text=True, capture_output=True
        ).stdout

    def settle(self) -> dict[str, Any]:
        """Wait until nothing is pending, and return the status."""
        while (status := json.loads(self.run("status", "--json")))["pending"]:
            time.sleep(min(0.5 + status["pending"] / 1000, 20))
        return status


class Api:
    """Sends requests to the HTTP API over one connection, which it keeps open."""

    def __init__(self, url: str, token: str = "") -> None:
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._connection = http.client.HTTPConnection(url.removeprefix("http://"))

    def post(self, path: str, **body: object) -> Any:
        self._connection.request("POST", path, json.dumps(body).encode(), self._headers)
        response = self._connection.getresponse()
        answer = json.load(response)
        assert response.status == 200, answer
        return answer


@contextmanager
def throwaway_home(**settings: str) -> Iterator[ThrowawayHome]:
    """Yield a new home, and stop its daemon afterwards. `settings` are variables without their `HOLDOVER_`."""
    environment = {name: value for name, value in os.environ.items() if _NETWORK.search(name)}
    environment |= {f"HOLDOVER_{name}": value for name, value in {"PORT": "0", **settings}.items()}
    with tempfile.TemporaryDirectory() as folder:
        started = ThrowawayHome(Path(folder), {"HOME": folder, "PATH": os.defpath, **environment})
        try:
            yield started
        finally:
            started.run("stop")


def transcripts_in(folder: Path) -> list[Path]:
    found = sorted((*folder.rglob("*.jsonl"), *folder.rglob("*.jsonl.gz")))
    return found or sys.exit(f"{folder} holds no .jsonl or .jsonl.gz file")


def write_transcript(path: Path, session: str, cwd: Path, calls: int) -> None:
    """Write a Claude Code session with a prompt and a reply around every 20 tool calls, each of 3 KB of output."""
    start, count = now() - calls * 3000, 0
    with path.open("w") as file:

        def row(kind: str, content: object) -> None:
            nonlocal count
            count += 1
            ids = {"sessionId": session, "uuid": f"{session}-{count}", "parentUuid": f"{session}-{count - 1}"}
            rest = {"cwd": str(cwd), "timestamp": to_iso(start + count * 1000), "message": {"content": content}}
            file.write(json.dumps({"type": kind, **ids, **rest}) + "\n")

        for n in range(calls):
            if n % 20 == 0:
                row("user", f"Make part {n} of the cart round to whole cents. Never change the API of part {n % 100}.")
            path_input = {"file_path": f"{cwd}/src/shop/part{n % 70}.py"}
            name, given = (("Read", path_input), ("Edit", path_input), ("Bash", {"command": f"pytest -k part{n % 9}"}))[
                n % 3
            ]
            row("assistant", [{"type": "tool_use", "id": f"{session}-call-{n}", "name": name, "input": given}])
            row("user", [{"type": "tool_result", "tool_use_id": f"{session}-call-{n}", "content": SOURCE}])
            if n % 20 == 19:
                row("assistant", [{"type": "text", "text": f"Part {n} is done."}])
