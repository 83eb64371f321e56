"""Has a running daemon answer a command that only reads, which spares the command its imports."""

import os
import sys

from holdover import __version__
from holdover.client import calls
from holdover.errors import HoldoverError
from holdover.hook.client import find_home

GREETING_SECONDS = 0.5
"""How long a command waits to hear whether a daemon is there."""


def forward(arguments: list[str], *, without_daemon: str = "") -> int | None:
    """Print the daemon's answer and return the exit status, or return None if the command has to run here.

    If `without_daemon` is given, it is the whole answer when no daemon is there.
    """
    home = find_home()
    variables = calls.harness_variables(home, GREETING_SECONDS)
    if variables is None and without_daemon:
        print(without_daemon)
        return 0
    if variables is None or not _is_plain_text(arguments):
        return None
    try:
        request = {
            "version": __version__,
            "arguments": arguments,
            "folder": os.getcwd(),
            "variables": variables,
            "settings": {name: value for name, value in os.environ.items() if _is_setting(name)},
            "time_zone": os.environ.get("TZ"),
            "user_home": os.path.expanduser("~"),
        }
        answer = calls.call(home, "command", request, calls.ANSWER_SECONDS)
    except (OSError, HoldoverError):
        return None
    if answer is None:
        return None
    try:
        print(answer["output"], end="", flush=True)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would fail again on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    print(answer["messages"], end="", file=sys.stderr)
    return int(answer["status"])


def _is_setting(variable: str) -> bool:
    """Return whether an environment variable overrides a setting, or names the database."""
    return variable == "HOLDOVER_DATABASE_URL" or (variable.upper().startswith("HOLDOVER_") and "__" in variable)


def _is_plain_text(arguments: list[str]) -> bool:
    """Return whether the arguments and the output need none of the care that another locale than UTF-8 takes."""
    has_raw_bytes = any("\udc80" <= character <= "\udcff" for character in "".join(arguments))
    return not has_raw_bytes and sys.stdout is not None and sys.stdout.encoding.lower() == "utf-8"
