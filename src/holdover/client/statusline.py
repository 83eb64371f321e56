"""Runs `holdover statusline` as a status bar does: often, with a session's JSON on stdin, and expecting no delay."""

import json
import sys

from holdover.client import commands
from holdover.hook import names
from holdover.hook.client import read_stdin


def options_from_stdin() -> list[str]:
    """Return the options that name the session and the folder in stdin's JSON. Exit with an error if it is not JSON."""
    data = b"" if sys.stdin is None or sys.stdin.isatty() else read_stdin()
    if not data.strip():
        return []
    try:
        given = json.loads(data)
    except (ValueError, RecursionError) as error:
        sys.exit(f"holdover: stdin is not the JSON of a session: {error}")
    if not isinstance(given, dict):
        sys.exit("holdover: stdin is not the JSON of a session: it is no object")
    session = next((given[name] for name in names.SESSION if given.get(name)), None)
    options = {"session": session, "folder": given.get("cwd")}
    return [f"--{name}={value}" for name, value in options.items() if value and isinstance(value, str)]


def answer(arguments: list[str], *, is_bare: bool) -> int | None:
    """Print the line and return the exit status, or return None if the command has to run here.

    Without a daemon a bare command says only that, which spares a status bar a second of imports.
    """
    return commands.forward(arguments, without_daemon="Holdover: not running" if is_bare else "")
