"""Gives a hook that Codex's shared server runs the switches of the terminal in which the user types.

That server runs the hooks of all terminals, with the environment of whichever started it. So at each prompt the hook
looks at the open terminals, and notes what it found for the turn's other hooks. Codex does not say which terminal a
session belongs to. Of those that it may belong to, one that has a switch decides.

Like `client`, this imports nothing slow.
"""

import posix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from holdover.hook.processes import Process

FOLDER = "codex-switches"
"""The home's folder of notes. Each is named after a session, and lists the switches of its latest turn."""

_DISABLE, _INJECT = b"HOLDOVER_DISABLE", b"HOLDOVER_INJECT"
_ON_VALUES = {_DISABLE: (b"1", b"true", b"yes"), _INJECT: (b"0", b"false", b"no")}
_SOCKET = b"/app-server-control/app-server-control.sock"
_OPENING_HOOKS = (b"SessionStart", b"UserPromptSubmit")
_PROGRAMS = (b"codex", b"codex-x86_64", b"codex-aarch64")
# With one of these, a terminal's session need not be in the terminal's own folder.
_ROAMING_ARGUMENTS = (b"resume", b"fork", b"agents", b"-C", b"--cd", b"--worktree")
# A hook is the server's child, or that of a shell between them.
_MAX_ANCESTORS = 3
_DOUBT = (
    b'{"systemMessage": "Holdover is not recording this turn, since a Codex terminal that it may come from has'
    b' HOLDOVER_DISABLE set. Start that one with --no-daemon to keep them apart."}'
)


def adopt(home: str, payload: bytes) -> None:
    """Put the switches of the hook's session into the environment that `client` reads."""
    if not posix.access(_codex_home(posix.environ) + _SOCKET, posix.F_OK):
        return
    try:
        switches, is_in_doubt = _switches_of(payload, f"{home}/{FOLDER}")
    except (OSError, ValueError) as error:
        from holdover.hook.error_flags import log

        log(home, f"could not look at Codex's terminals: {error}")
        return
    for name, values in _ON_VALUES.items():
        if name in switches:
            posix.environ[name] = values[0]
        else:
            posix.environ.pop(name, None)
    if is_in_doubt:
        posix.write(1, _DOUBT)  # A hook that is disabled prints nothing itself.


def _switches_of(payload: bytes, notes: str) -> tuple[set[bytes], bool]:
    """Return the switches for a payload, and whether another terminal may be the cause that it is not recorded."""
    note = f"{notes}/{_field(payload, b'session_id')[:100].hex()}.txt"
    hook, inherited, noted = _field(payload, b"hook_event_name"), _switches_in(posix.environ), _read_note(note)
    unchanged = inherited if noted is None else noted
    if hook not in _OPENING_HOOKS or _field(payload, b"agent_id"):
        return unchanged, False
    switches, is_in_doubt = inherited, False
    if _is_run_by_shared_server():
        terminals = _terminals()
        switches, is_in_doubt = _choose(terminals, posix.getcwdb(), noted) if terminals else (unchanged, False)
    if switches or inherited or noted:
        _write_note(note, switches)
    return switches, is_in_doubt and hook == b"UserPromptSubmit"


def _choose(terminals: "list[Process]", folder: bytes, noted: set[bytes] | None) -> tuple[set[bytes], bool]:
    """Return the switches of all terminals that may show a session in this folder, and whether they disagree.

    If no terminal was started there, any may show it, and so may one that has been closed since the last turn.
    """
    kept = set[bytes]()
    if any(each.folder() == folder for each in terminals):
        terminals = [each for each in terminals if each.folder() == folder or _may_roam(each)]
    elif noted:
        kept = noted
    found = [_switches_in(each.environment()) for each in terminals]
    return kept.union(*found), len({_DISABLE in switches for switches in found}) > 1


def _may_roam(terminal: "Process") -> bool:
    arguments = terminal.arguments()[1:]
    return any(each.partition(b"=")[0] in _ROAMING_ARGUMENTS or each.startswith(b"-C") for each in arguments)


def _is_run_by_shared_server() -> bool:
    """Return whether the nearest Codex above this hook is a server that listens on a socket."""
    from holdover.hook import processes

    pid = posix.getppid()
    for _ in range(_MAX_ANCESTORS):
        if (process := processes.find(pid)) is None:
            break
        if _is_codex(arguments := process.arguments()):
            return b"app-server" in arguments and any(b"unix://" in each for each in arguments)
        pid = process.parent
    return False


def _terminals() -> "list[Process]":
    """Return the Codex programs that run in a terminal and may be clients of this hook's server."""
    from holdover.hook import processes

    found = []
    for process in processes.in_terminals(b"codex"):
        arguments = process.arguments()
        runs_own_hooks = b"--no-daemon" in arguments or arguments[1:2] in ([b"exec"], [b"app-server"])
        if _is_codex(arguments) and not runs_own_hooks and _shares_codex_home(process):
            found.append(process)
    return found


def _is_codex(arguments: list[bytes]) -> bool:
    """Return whether this is the command line of Codex itself, and not of one of its helpers."""
    name = arguments[0].rpartition(b"/")[2] if arguments else b""
    return b"-".join(name.split(b"-")[:2]) in _PROGRAMS


def _shares_codex_home(process: "Process") -> bool:
    try:
        theirs, ours = (posix.stat(_codex_home(each)) for each in (process.environment(), posix.environ))
    except OSError:
        return False
    return (theirs.st_dev, theirs.st_ino) == (ours.st_dev, ours.st_ino)


def _codex_home(environment: dict[bytes, bytes]) -> bytes:
    return environment.get(b"CODEX_HOME") or environment.get(b"HOME", b"") + b"/.codex"


def _switches_in(environment: dict[bytes, bytes]) -> set[bytes]:
    return {name for name, values in _ON_VALUES.items() if environment.get(name, b"").lower() in values}


def _field(payload: bytes, name: bytes) -> bytes:
    """Return the value of the first field with this name, if that is a string. Escapes are left as they are."""
    value = payload.partition(b'"%b":' % name)[2][:200].lstrip()
    return value[1:].partition(b'"')[0] if value.startswith(b'"') else b""


def _read_note(path: str) -> set[bytes] | None:
    try:
        with open(path, "rb") as file:
            return set(file.read().split())
    except OSError:
        return None  # No turn of the session has had a switch.


def _write_note(path: str, switches: set[bytes]) -> None:
    """Replace a note in one step. If that fails, the switches still hold for this hook, whose marker hides the turn."""
    import os

    from holdover.hook import error_flags

    folder = os.path.dirname(path)
    home, partial = os.path.dirname(folder), f"{path}.{os.getpid()}"
    try:
        for each in (home, folder):
            os.makedirs(each, 0o700, exist_ok=True)
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(b" ".join(sorted(switches)))
        os.replace(partial, path)
    except OSError as error:
        error_flags.log(home, f"could not note the switches of a Codex session: {error}")
