"""The `holdover` command."""

import gc
import sys


def main() -> None:
    # A hook must be quick and exit 0 whatever its arguments, so it does not go through the argument parser.
    is_hook = sys.argv[1:2] == ["hook"] and "--help" not in sys.argv
    if sys.platform == "win32":
        print(
            "Holdover does not run on Windows itself. Install it in WSL, and run your agent there too.", file=sys.stderr
        )
        sys.exit(not is_hook)
    if is_hook:
        from holdover.hook import client

        client.main(*sys.argv[2:3])
    gc.disable()  # Importing makes much to look through, and no garbage.
    from holdover.cli.app import run

    gc.freeze()
    gc.enable()
    run()


if __name__ == "__main__":
    main()
