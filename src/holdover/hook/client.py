"""Runs the usual path of a hook: forward the payload's bytes, wait for the commit, print the answer.

Importing `os`, `json` or `re` would double a hook's time. Whatever needs them is in `slow_path`. The hook before
a call seldom needs the daemon, so even `wire` is imported only for sending.
"""

import _signal  # type: ignore[import-not-found]
import posix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from holdover.hook.wire import Delivery

BEFORE_CALL = "--before"
"""The last argument of the hook that runs before a shell command."""
WATCHLISTS = "watchlists"
"""The home's folder of the files that `watchlists` describes."""

_STDIN_WAIT = 0.7
_LARGE = 1 << 20
_TAGS = (b"<private", b"<claude-mem-context", b"<holdover-context", b"\\u003c")


def main(harness: str = "", home: str = "", mode: str = "") -> None:
    """Run the hook and exit, always with 0: any other status can block the user's prompt."""
    try:
        home = find_home(home)
        payload = read_stdin()
        if harness == "codex":
            from holdover.hook.codex_switches import adopt

            adopt(home, payload)
        if mode == BEFORE_CALL:
            is_asked = not is_disabled() and _may_be_forbidden(home, payload)
            _print(_verdict(_stamped(harness, home, payload)) if is_asked else b"")
        elif is_disabled():
            from holdover.hook.slow_path import leave_marker

            leave_marker(_stamped(harness, home, payload))
        else:
            _print(_answer(_stamped(harness, home, payload)))
    except BaseException as error:
        from holdover.hook.error_flags import log

        log(home, f"the hook failed: {type(error).__name__}: {error if isinstance(error, OSError) else ''}")
    finally:
        posix._exit(0)


def is_disabled() -> bool:
    return posix.environ.get(b"HOLDOVER_DISABLE", b"").lower() in (b"1", b"true", b"yes")


def find_home(installed: str = "") -> str:
    """Return `HOLDOVER_HOME`, or else the home that the hook was installed with, or else the default."""
    home = posix.environ.get(b"HOLDOVER_HOME", b"").decode(errors="surrogateescape") or installed or "~/.holdover"
    if home.startswith("~/") and (user := posix.environ.get(b"HOME")):
        home = user.decode(errors="surrogateescape") + home[1:]
    if home.startswith("/"):
        return home
    import os

    return os.path.abspath(os.path.expanduser(home))


def read_stdin() -> bytes:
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


def _print(answer: bytes) -> None:
    answer = answer or b"{}"
    while answer:
        answer = answer[posix.write(1, answer) :]


def _stamped(harness: str, home: str, payload: bytes) -> "Delivery":
    from holdover.hook.wire import Delivery

    return Delivery(harness, home, payload)


def _may_be_forbidden(home: str, payload: bytes) -> bool:
    """Return whether a call has a word of its session's watchlist, or the session has no list."""
    after_name = payload.partition(b'"conversation_id"')[2] or payload.partition(b'"session_id"')[2]
    session = after_name.partition(b'"')[2].partition(b'"')[0]
    try:
        words = posix.read(posix.open(f"{home}/{WATCHLISTS}/{session[:100].hex()}", posix.O_RDONLY), 1 << 16)
    except OSError:
        return True
    return any(word in payload for word in words.split())


def _verdict(delivery: "Delivery") -> bytes:
    """Ask the daemon whether to stop a call. Anything unusual lets it through, and nothing is spooled or started."""
    from holdover.hook import wire

    if not _is_plain(delivery):
        return b""
    try:
        status, answer = delivery.send()
    except OSError:
        return b""
    return answer if status == wire.OK else b""


def _answer(delivery: "Delivery") -> bytes:
    """Send the payload and return what to print. Anything unusual goes to the slow path."""
    from holdover.hook import wire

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


def _is_plain(delivery: "Delivery") -> bool:
    """Return whether the payload can go as it is: not huge, without a tag, and not part of a private turn."""
    from holdover.hook.wire import PRIVATE_TURNS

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
