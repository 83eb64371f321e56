"""Runs the usual path of a hook: forward the payload's bytes, wait for the commit, print the answer.

Importing `os`, `json` or `re` would double a hook's time. Whatever needs them is in `slow_path`.
"""

import _signal  # type: ignore[import-not-found]
import posix

from holdover.hook import wire
from holdover.hook.wire import PRIVATE_TURNS, Delivery

_STDIN_WAIT = 0.7
_LARGE = 1 << 20
_TAGS = (b"<private", b"<claude-mem-context", b"<holdover-context", b"\\u003c")


def main(harness: str = "", home: str = "") -> None:
    """Run the hook and exit, always with 0: any other status can block the user's prompt."""
    try:
        home = find_home(home)
        delivery = Delivery(harness, home, _read_stdin())
        if posix.environ.get(b"HOLDOVER_DISABLE", b"").lower() in (b"1", b"true", b"yes"):
            from holdover.hook.slow_path import leave_marker

            leave_marker(delivery)
        else:
            answer = _answer(delivery) or b"{}"
            while answer:
                answer = answer[posix.write(1, answer) :]
    except BaseException as error:
        from holdover.hook.error_flags import log

        log(home, f"the hook failed: {type(error).__name__}: {error if isinstance(error, OSError) else ''}")
    finally:
        posix._exit(0)


def find_home(installed: str = "") -> str:
    """Return `HOLDOVER_HOME`, or else the home that the hook was installed with, or else the default."""
    home = posix.environ.get(b"HOLDOVER_HOME", b"").decode(errors="surrogateescape") or installed or "~/.holdover"
    if home.startswith("~/") and (user := posix.environ.get(b"HOME")):
        home = user.decode(errors="surrogateescape") + home[1:]
    if home.startswith("/"):
        return home
    import os

    return os.path.abspath(os.path.expanduser(home))


def _read_stdin() -> bytes:
    """Read all of stdin, or what came before a silence: a caller that never closes the pipe must not hang the hook."""

    def give_up(*_: object) -> None:
        raise TimeoutError

    chunks: list[bytes] = []
    _signal.signal(_signal.SIGALRM, give_up)
    try:
        while not chunks or chunks[-1]:
            _signal.setitimer(_signal.ITIMER_REAL, _STDIN_WAIT)
            chunks.append(posix.read(0, 1 << 16))
    except TimeoutError:
        pass  # What was read is judged, and logged if it is cut off, like any other payload.
    finally:
        _signal.setitimer(_signal.ITIMER_REAL, 0)
    return b"".join(chunks)


def _answer(delivery: Delivery) -> bytes:
    """Send the payload and return what to print. Anything unusual goes to the slow path."""
    tried: tuple[bytes, bytes] | OSError | None = None
    if _is_plain(delivery):
        try:
            tried = delivery.send()
            if tried[0] == wire.OK:
                return tried[1]
        except OSError as error:
            tried = error
    from holdover.hook.slow_path import deliver

    return deliver(delivery, tried)


def _is_plain(delivery: Delivery) -> bool:
    """Return whether the payload can go as it is: not huge, without a tag, and not part of a private turn."""
    if len(delivery.payload) > _LARGE or b"\0" in delivery.payload:
        return False
    lower = delivery.payload.lower()
    if any(tag in lower for tag in _TAGS):
        return False
    try:
        flags = posix.listdir(f"{delivery.home}/{PRIVATE_TURNS}")
    except OSError:
        return True  # No turn has been private yet.
    return not any(bytes.fromhex(flag[2:]) in delivery.payload for flag in flags if flag.startswith("t-"))
