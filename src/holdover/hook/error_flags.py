"""Notes trouble in plain files in the home, for when the daemon or its database cannot be relied on."""

import contextlib
import os
import sys
import time

_LOG_BYTES = 1 << 20
_PROBLEM = "problem.txt"
_TOLD = "problem-told.txt"
_REMIND_AFTER = 24 * 3600
_RETRY_AFTER = 5


def log(home: str, message: str) -> None:
    """Append a line to the hook's log, or else write it to stderr."""
    line = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {message}\n"
    path = os.path.join(home, "logs", "hook.log")
    try:
        for folder in (home, os.path.dirname(path)):
            os.makedirs(folder, 0o700, exist_ok=True)
        if os.path.exists(path) and os.path.getsize(path) > _LOG_BYTES:
            os.replace(path, path + ".1")
        _write(path, line, "a")
    except OSError:
        print(f"holdover: {message}", file=sys.stderr, flush=True)


def report(home: str, problem: str) -> None:
    """Leave the reason why nothing is being recorded for hooks and `doctor` to find."""
    try:
        _write(os.path.join(home, _PROBLEM), problem)
    except OSError as error:
        log(home, f"could not note a problem ({problem}): {error}")


def clear(home: str) -> None:
    with contextlib.suppress(FileNotFoundError):  # There was no problem, or nobody was told.
        os.unlink(os.path.join(home, _PROBLEM))
        os.unlink(os.path.join(home, _TOLD))


def current(home: str) -> str | None:
    """Return the problem that was reported, if there is one."""
    return _read(os.path.join(home, _PROBLEM), float("inf"))


def failed_just_now(home: str) -> bool:
    """Return whether a problem is seconds old, so that a failing daemon is not started by every tool call."""
    return _read(os.path.join(home, _PROBLEM), _RETRY_AFTER) is not None


def tell_once(home: str, problem: str) -> str | None:
    """Return the notice for the user, unless they have had it in the last day."""
    told = os.path.join(home, _TOLD)
    if _read(told, _REMIND_AFTER) == problem:
        return None
    try:
        _write(told, problem)
    except OSError as error:
        log(home, f"could not note that the user was told: {error}")
    return f"Holdover is not recording properly: {problem.rstrip('.')}. Run `holdover doctor`."


def _write(path: str, text: str, mode: str = "w") -> None:
    with open(path, mode, encoding="utf-8", errors="replace", opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
        file.write(text)


def _read(path: str, max_age: float) -> str | None:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read() if abs(time.time() - os.fstat(file.fileno()).st_mtime) < max_age else None
    except OSError:
        return None  # No file means no problem.
