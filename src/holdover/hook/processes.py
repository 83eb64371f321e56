"""Looks at the user's other processes, through `/proc` where there is one and through `ps` elsewhere.

The hook cannot use psutil, since it has only the standard library. What cannot be read of a process is empty.
"""

import posix

_PROC = "/proc"


class Process:
    """A process as `/proc` shows it."""

    def __init__(self, pid: int, parent: int) -> None:
        self.pid, self.parent = pid, parent

    def arguments(self) -> list[bytes]:
        return _read(self.pid, "cmdline").split(b"\0")[:-1]

    def environment(self) -> dict[bytes, bytes]:
        """Return the variables with which it was started."""
        return _variables(_read(self.pid, "environ").split(b"\0"))

    def folder(self) -> bytes:
        """Return its working folder, without symbolic links."""
        try:
            return posix.readlink(f"{_PROC}/{self.pid}/cwd".encode())
        except OSError:
            return b""


class _ListedProcess(Process):
    """A process as `ps` shows it, which is with spaces between its arguments and between its variables."""

    def __init__(self, pid: int, parent: int, command: bytes) -> None:
        super().__init__(pid, parent)
        self._command = command
        self._environment: dict[bytes, bytes] | None = None

    def arguments(self) -> list[bytes]:
        import os

        words = self._command.split(b" ")
        if self._command.startswith(b"/"):  # The program's path may have spaces too.
            for count in range(1, len(words) + 1):
                if os.path.isfile(program := b" ".join(words[:count])):
                    return [program, *words[count:]]
        return words

    def environment(self) -> dict[bytes, bytes]:
        import re

        if self._environment is None:
            shown = _ps("eww", "-o", "command=", "-p", str(self.pid)).strip().removeprefix(self._command)
            self._environment = _variables(re.split(rb" (?=[A-Za-z_]\w*=)", shown))
        return self._environment

    def folder(self) -> bytes:
        import os

        started_in = self.environment().get(b"PWD")
        return os.path.realpath(started_in) if started_in else b""


def find(pid: int) -> Process | None:
    """Return the process with this id, or None if it has ended."""
    if not _has_proc():
        return next((process for process, _ in _listed("-p", str(pid))), None)
    status = _status(pid)
    return Process(pid, int(status[1])) if status else None


def in_terminals(name: bytes) -> list[Process]:
    """Return the processes that have a terminal, and whose program's name starts so."""
    if not _has_proc():
        listed = (process for process, has_terminal in _listed("-U", str(posix.getuid())) if has_terminal)
        return [each for each in listed if each.arguments()[0].rpartition(b"/")[2].startswith(name)]
    pids = (int(entry) for entry in posix.listdir(_PROC) if entry.isdecimal())
    named = ((pid, _status(pid)) for pid in pids if _read(pid, "comm").startswith(name))
    return [Process(pid, int(status[1])) for pid, status in named if status and status[4] != b"0"]


def _has_proc() -> bool:
    return posix.access(f"{_PROC}/self/stat", posix.F_OK)


def _status(pid: int) -> list[bytes]:
    """Return the fields that follow a process's name: its state, parent, group, session, terminal and more."""
    return _read(pid, "stat").rpartition(b")")[2].split()


def _read(pid: int, name: str) -> bytes:
    try:
        with open(f"{_PROC}/{pid}/{name}", "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""  # It has ended, or is another user's.


def _variables(entries: list[bytes]) -> dict[bytes, bytes]:
    return dict(entry.partition(b"=")[::2] for entry in entries if entry)


def _listed(*selection: str) -> list[tuple[Process, bool]]:
    """Return the processes that `ps` selects, each with whether it has a terminal."""
    columns = ("-o", "pid=", "-o", "ppid=", "-o", "tty=", "-o", "command=")
    rows = (line.strip().split(maxsplit=3) for line in _ps("-ww", *columns, *selection).splitlines())
    return [
        (_ListedProcess(int(row[0]), int(row[1]), row[3]), not row[2].startswith(b"?")) for row in rows if len(row) == 4
    ]


def _ps(*arguments: str) -> bytes:
    import subprocess

    return subprocess.run(["/bin/ps", *arguments], stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
