"""The `holdover` command.

Importing the whole command line takes most of a second. The hook, the MCP server and the commands that a running daemon
can answer do without it.
"""

import gc
import sys

ANSWERED_BY_DAEMON = frozenset({"search", "recall", "show", "brief", "status", "stats", "statusline", "log", "why"})


def main() -> None:
    command, *rest = sys.argv[1:] or [""]
    wants_help = "--help" in rest
    # A hook must exit 0 whatever its arguments.
    is_hook = command == "hook" and not wants_help
    if sys.platform == "win32":
        print(
            "Holdover does not run on Windows itself. Install it in WSL, and run your agent there too.", file=sys.stderr
        )
        sys.exit(not is_hook)
    if is_hook:
        from holdover.hook import client

        client.main(*rest[:1])
    if command == "mcp" and (options := _usual_mcp_options(rest)) is not None:
        from holdover.mcp import stdio

        stdio.serve(**options)
        return
    if command == "statusline" and not wants_help:
        from holdover.client import statusline

        sys.argv[2:2] = statusline.options_from_stdin()
        if (status := statusline.answer(sys.argv[1:], is_bare=not rest)) is not None:
            sys.exit(status)
    elif command in ANSWERED_BY_DAEMON and not wants_help:
        from holdover.client.commands import forward

        if (status := forward(sys.argv[1:])) is not None:
            sys.exit(status)
    gc.disable()  # Importing makes much to look through, and no garbage.
    from holdover.cli.app import run

    gc.freeze()
    gc.enable()
    run()


def _usual_mcp_options(arguments: list[str]) -> dict[str, str] | None:
    """Return the values of `--tools SET` and `--agent NAME`, or None if the arguments take a real parser."""
    match arguments:
        case []:
            return {}
        case ["--tools", "core" | "all" as value, *rest] | ["--agent", value, *rest]:
            others = _usual_mcp_options(rest)
            return None if others is None else {arguments[0].removeprefix("--"): value} | others
    return None


if __name__ == "__main__":
    main()
