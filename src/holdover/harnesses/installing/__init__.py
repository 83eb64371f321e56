"""Puts Holdover into a harness's files, and takes it out again.

No copy of a file is kept, since it may hold keys. A receipt notes only what was there already, which is all that it
takes to give back the same bytes.
"""

import errno
import json
import os
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from holdover.errors import HoldoverError
from holdover.hook import run
from holdover.hook.client import BEFORE_CALL

MCP_NAME = "holdover"
MCP_ARGUMENTS = ["-E", "-P", "-m", "holdover", "mcp"]
HOOK_SIGNATURE = "holdover/hook/run.py"


@dataclass(frozen=True, slots=True)
class Launch:
    """How a harness starts this installation."""

    harness: str
    home: Path | None = None
    """The home, if it is not the default. A harness started from a desktop lacks the shell's HOLDOVER_HOME."""
    takes_here_document: bool = False
    """Whether a caller may append the payload to the shell command as a here-document, as Cursor does."""

    @property
    def hook(self) -> list[str]:
        """The arguments that run the hook client."""
        return [sys.executable, "-S", "-I", _hook_script(), self.harness, *([str(self.home)] if self.home else [])]

    @property
    def hook_command(self) -> str:
        """The shell command that runs the hook client.

        It exits 0 even once Holdover is deleted, since the status for a missing script would block every prompt.
        """
        return self._command(self.in_shell(), "true")

    @property
    def answering_command(self) -> str:
        """The same, but it prints JSON even once Holdover is deleted. Cursor may block an action that gets none."""
        return self._command(self.in_shell(), "echo '{}'")

    @property
    def before_call(self) -> list[str]:
        """The arguments that run the hook client before a shell command. An empty home is the default one."""
        return [*self.hook, *([] if self.home else [""]), BEFORE_CALL]

    @property
    def before_call_command(self) -> str:
        """The shell command for that, which also prints JSON whatever happens."""
        return self._command(self.in_shell(before_call=True), "echo '{}'")

    def in_shell(self, *, before_call: bool = False) -> str:
        """Return the hook client's arguments for a shell, with paths that also hold on the user's other machines."""
        return " ".join(map(_shell_word, self.before_call if before_call else self.hook))

    def _command(self, attempt: str, otherwise: str) -> str:
        command = f"{attempt} 2>/dev/null || {otherwise}"
        # Without the braces only the last command would get the document. Not every harness's shell knows them.
        return f"{{ {command}; }}" if self.takes_here_document else command

    @property
    def moved_notice(self) -> str:
        """What the user is told when the hook cannot be run."""
        return (
            "Holdover is not recording: its hook cannot be run, because Python or Holdover was moved or removed."
            f" Reinstall Holdover, then run `holdover install {self.harness}`."
        )

    def start_command(self, answer: Mapping[str, str]) -> str:
        """Return the command for a session's start, in which the shell prints `answer` if the hook cannot be run.

        A hook that does run always exits 0, so this costs it nothing.
        """
        return self._command(self.in_shell(), f"printf %s {shlex.quote(json.dumps(answer))}")

    @property
    def environment(self) -> dict[str, str]:
        """The environment variables for the MCP server."""
        return {"HOLDOVER_HOME": str(self.home)} if self.home else {}


def hook_command(harness: str, home: Path | None) -> str:
    """Return a command that runs the hook client whatever `$HOME` is."""
    return f"{shlex.join(Launch(harness, home).hook)} 2>/dev/null || true"


def in_user_folder(path: str) -> str | None:
    """Return the rest of a path that lies in the user's folder, starting with its slash, or else None."""
    user = os.environ.get("HOME", "").rstrip("/")
    return path.removeprefix(user) if user and path.startswith(f"{user}/") else None


def _shell_word(word: str) -> str:
    rest = in_user_folder(word)
    return shlex.quote(word) if rest is None else f'"$HOME"{shlex.quote(rest)}'


def _hook_script() -> str:
    """Return the hook's script: the copy whose path names no version of Python, wherever that finds this package."""
    usual = Path(sys.prefix, f"lib/python3.{sys.version_info[1]}/site-packages", HOOK_SIGNATURE)
    copy = Path(sys.prefix, "share", HOOK_SIGNATURE)
    return str(copy) if copy.is_file() and usual.resolve() == Path(run.__file__).resolve() else run.__file__


@dataclass(slots=True)
class Receipt:
    """What an installation changed in a file, so that uninstalling can restore the same bytes."""

    created_file: bool = False
    blank_file: str | None = None
    """The white space that was all the file held."""
    were_empty: dict[str, str] = field(default_factory=dict)
    """The white space in each container that was empty, by its path."""
    made_folders: list[str] = field(default_factory=list)
    """The folders that were created, the innermost first."""
    set_flags: list[str] = field(default_factory=list)
    """The paths of the values that Holdover set and that a user might have set too."""
    path: str = ""
    """The file itself, which the daemon's environment may not lead to."""


class Component(Protocol):
    """One thing that Holdover installs in one file, such as its hooks. A text of None means that there is no file."""

    @property
    def name(self) -> str:
        """What users call it, such as `hooks`. It names the receipt, so it is unique within a harness."""

    @property
    def path(self) -> Path: ...

    def read(self) -> str | None:
        """Return the file's text. Raise HoldoverError for a file that cannot be changed safely."""

    def added(self, text: str | None, receipt: Receipt) -> str:
        """Return the text with the component in it, and note in `receipt` how to undo that."""

    def removed(self, text: str | None, receipt: Receipt) -> str | None:
        """Return the text without the component, keeping all other changes, or None if the file was only ours."""

    def missing(self, text: str | None) -> list[str]:
        """Return the names of the parts that are not in the text, or are there twice."""

    def hook_commands(self, text: str | None) -> set[str]:
        """Return the shell commands by which the text has the hook client record events."""

    def programs(self, text: str | None) -> set[str]:
        """Return the programs that the text runs, as a hook or as the MCP server."""

    def is_outdated(self, text: str | None) -> bool:
        """Return whether its hooks are an older version's, which would not say that Python has moved."""


def untouched(path: Path, why: str) -> HoldoverError:
    """Return the error for a settings file that cannot be changed safely."""
    return HoldoverError(f"{path} {why}. It was left untouched; fix it and try again.")


def read_settings(path: Path) -> str | None:
    """Return a settings file's text, or None if there is no such file."""
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise untouched(path, f"cannot be read: {error}") from error


def write_settings(path: Path, text: str | None) -> None:
    """Write a settings file, atomically where possible, or remove it if `text` is None.

    The file keeps its mode, and a link stays a link.
    """
    path = path.resolve()
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        if text is None:
            path.unlink(missing_ok=True)
            return
        status = path.stat() if path.exists() else None
        if status and not status.st_mode & 0o200:
            raise PermissionError(errno.EACCES, "it is read-only")
        if status and (status.st_nlink > 1 or status.st_uid != os.geteuid()):
            path.write_bytes(text.encode())  # A new file would lose its other names, or its owner.
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(0o600)
        with partial.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if status:
            partial.chmod(status.st_mode & 0o7777)
        partial.replace(path)
    except OSError as error:
        if partial.exists():
            partial.unlink()
        raise HoldoverError(f"could not write {path}: {error.strerror}. It is unchanged.") from error
