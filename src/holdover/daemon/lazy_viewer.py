"""The viewer as the daemon serves it: loaded when the first page is asked for, so that it costs nothing until then."""

import json
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import anyio
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from holdover.errors import HoldoverError

_DOCTOR_SECONDS = 600


class Lazily:
    def __init__(self, make: Callable[[], ASGIApp]) -> None:
        self._make, self._making = make, anyio.Lock()
        self._app: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._making:
            self._app = self._app or await run_in_threadpool(self._make)
        await self._app(scope, receive, send)


def examine() -> list[dict[str, Any]]:
    """Runs `doctor` in a process of its own: it reads the whole database, and calls this daemon as a hook does."""
    command = [sys.executable, "-E", "-P", "-m", "holdover", "doctor", "--json"]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_DOCTOR_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise HoldoverError(f"`holdover doctor` did not finish: {error}") from error
    try:
        return list(json.loads(done.stdout))
    except ValueError as error:
        raise HoldoverError(f"`holdover doctor` failed: {done.stderr.strip()[-300:]}") from error
