"""Runs Holdover in this process, in a throwaway home and on a clock that the evaluation moves.

The measures of what agents are handed reach the product only through this module, by its hooks, commands and tools.
"""

import io
import json
import os
import subprocess
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from unittest import mock

import typer

from holdover import __version__
from holdover.access.callers import Caller
from holdover.app.home import Home
from holdover.app.wiring import wire
from holdover.cli.app import app
from holdover.daemon.service import Daemon
from holdover.harnesses.claude_code import hooks
from holdover.mcp import tools

MODELS = Path(__file__).with_name(".models")
"""The embedding model is kept here, so that it is downloaded only once."""

_COMMANDS = typer.main.get_command(app)
_INHERITED = ("PATH", "LANG", "TMPDIR", "HF_HUB_", "HF_ENDPOINT", "SSL_", "REQUESTS_CA", "HTTPS_PROXY", "https_proxy")
_HOOK_TAKES = timedelta(milliseconds=20)
_HOOK_WAITS_SECONDS = 600
"""A hook never gives up, so that a busy machine gets the same texts as an idle one."""


class EvaluationError(Exception):
    """The evaluation cannot go on, for a reason that its user can remedy."""


class Clock:
    """A clock that stands still, apart from a microsecond for each reading, until it is moved."""

    def __init__(self) -> None:
        # Starting at a fixed hour keeps the texts of two runs alike. The files that git makes are all older.
        self.now = datetime.combine(datetime.now(UTC).date() + timedelta(days=1), time(12), UTC)

    def advance(self, by: timedelta) -> None:
        self.now += by

    def read_ns(self) -> int:
        self.advance(timedelta(microseconds=1))
        return (self.now - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1) * 1000


@dataclass(frozen=True)
class Reply:
    """What a hook printed: a text for the agent, or the reason why a call is denied."""

    text: str = ""
    is_denial: bool = False


class Sandbox:
    """A user's home folder, with Holdover's daemon at work in it."""

    def __init__(self, folder: Path, clock: Clock) -> None:
        self.folder, self.clock = folder, clock
        home = Home.from_environment()
        home.create()
        MODELS.mkdir(exist_ok=True)
        home.models.symlink_to(MODELS)
        self.daemon = Daemon(wire(home))

    def repository(self, name: str) -> Path:
        """Return the path of a new, empty git repository."""
        subprocess.run(["git", "init", "--quiet", self.folder / name], check=True)
        return self.folder / name

    def transcript_path(self, key: str) -> Path:
        """Return where Claude Code would keep a session's transcript."""
        folder = self.folder / ".claude/projects/p"
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{key}.jsonl"

    def hook(self, project: Path, payload: Mapping[str, object]) -> Reply:
        """Deliver a payload as Claude Code's hook would. An event that Holdover has no hook for gets no reply."""
        if payload["hook_event_name"] not in hooks.TIMEOUTS:
            return Reply()
        self.clock.advance(_HOOK_TAKES)
        stamp = (__version__, hooks.NAME, uuid.uuid4().hex, self.clock.read_ns() // 1000, _HOOK_WAITS_SECONDS)
        head = [str(field).encode() for field in ("deliver", *stamp, f"CLAUDE_PROJECT_DIR={project}")]
        _, printed = self.daemon.deliver(head, json.dumps(payload).encode())
        if not printed.startswith("{"):
            return Reply(printed.strip())
        output = json.loads(printed).get("hookSpecificOutput", {})
        if output.get("permissionDecision") == "deny":
            return Reply(output.get("permissionDecisionReason", ""), is_denial=True)
        return Reply(output.get("additionalContext", ""))

    def has_command(self, name: str) -> bool:
        return name in getattr(_COMMANDS, "commands", {})

    def command(self, *arguments: str | Path, cwd: Path | None = None) -> str:
        """Run a `holdover` command and return what it printed."""
        self.settle()  # A command that finds jobs waiting starts a daemon of its own for them.
        printed, errors = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()  # `export` writes bytes.
        with chdir(cwd or self.folder), redirect_stdout(printed), redirect_stderr(errors):
            status = _COMMANDS.main(list(map(str, arguments)), "holdover", standalone_mode=False)
        if status:
            raise EvaluationError(f"holdover {arguments[0]} failed: {errors.getvalue().strip()}")
        printed.seek(0)
        return printed.read()

    def tool(self, project: Path, name: str, **arguments: object) -> str:
        """Call an MCP tool from a project's folder and return its reply."""
        return tools.call(self.daemon.services, name, arguments, Caller(folder=str(project)))

    def settle(self) -> None:
        """Run every job that is due."""
        self.clock.advance(_HOOK_TAKES)
        while self.daemon.run_next_job() == 0:
            pass

    def touch(self, project: Path, path: str, *, is_edit: bool = False) -> str:
        """Make a stand-in for a file, and return its path within the project. A file elsewhere gets none, and ""."""
        file = Path(os.path.normpath(path))
        if not file.is_relative_to(project) or ".git" in file.parts:
            return ""
        # A transcript may name one path as a file and as a folder.
        with suppress(OSError):
            if is_edit or not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                with file.open("a") as stand_in:
                    stand_in.write("edited\n" if is_edit else "")
                os.utime(file, ns=(self.clock.read_ns(), self.clock.read_ns()))
        return str(file.relative_to(project))

    def close(self) -> None:
        self.daemon.sync_worker.close()
        self.daemon.services.memory_service.searcher.embedder.close()
        self.daemon.services.database.close()


@contextmanager
def open_sandbox(*, embeddings: bool = False) -> Iterator[Sandbox]:
    """Yield a new sandbox. Meanwhile this process has its environment and its clock, so only one is open at a time."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        environment = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
        environment |= {"HOME": str(folder), "HOLDOVER_EMBEDDINGS__ENABLED": str(embeddings)}
        stack.enter_context(mock.patch.dict(os.environ, environment, clear=True))
        clock = Clock()
        stack.enter_context(mock.patch("time.time_ns", clock.read_ns))
        sandbox = Sandbox(folder, clock)
        stack.callback(sandbox.close)
        yield sandbox
        if problems := sandbox.daemon.problems():
            raise EvaluationError(f"the figures would mislead, since Holdover reports that {problems[0]}")
