"""Says where a command was typed: in this process's terminal, or in one whose command the daemon is answering."""

import io
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TextIO

from holdover.app.wiring import Services
from holdover.daemon.unix_socket import Calls


@dataclass(frozen=True, slots=True)
class Forwarded:
    """A command that runs in the daemon, with what it would have had in its own process."""

    services: Services
    calls: Calls
    """What another process would ask over the daemon's socket."""
    folder: str
    variables: Mapping[str, str]
    stdout: io.StringIO = field(default_factory=io.StringIO)
    stderr: io.StringIO = field(default_factory=io.StringIO)


_FORWARDED: ContextVar[Forwarded | None] = ContextVar("forwarded", default=None)


def forwarded() -> Forwarded | None:
    """Return the forwarded command that this thread is running, if it is running one."""
    return _FORWARDED.get()


def absolute(path: str = ".") -> str:
    """Return a path that the user typed as an absolute one."""
    command = forwarded()
    return os.path.abspath(os.path.join(command.folder if command else "", os.path.expanduser(path)))


def variables() -> Mapping[str, str]:
    """Return the command's environment. Of a forwarded one's, that is only the harnesses' variables."""
    command = forwarded()
    return command.variables if command else os.environ


@contextmanager
def running(command: Forwarded) -> Iterator[None]:
    """Make this the thread's command for a while, and give it all that the thread prints."""
    for name in ("stdout", "stderr"):
        if not isinstance(stream := getattr(sys, name), _ThreadStream):
            setattr(sys, name, _ThreadStream(name, stream))
    token = _FORWARDED.set(command)
    try:
        yield
    finally:
        _FORWARDED.reset(token)


class _ThreadStream:
    """Stands in for stdout or stderr. Unlike `redirect_stdout`, it leaves other threads their own."""

    def __init__(self, name: str, own: TextIO) -> None:
        self._name, self._own = name, own

    def __getattr__(self, attribute: str) -> Any:
        command = forwarded()
        return getattr(getattr(command, self._name) if command else self._own, attribute)
