"""Runs the daemon for `hook.launch`. The argument is the descriptor of the lock that it took."""

import gc
import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from holdover.hook import error_flags

if TYPE_CHECKING:
    from holdover.app.wiring import Services
    from holdover.daemon.unix_socket import Calls


def run_command(services: "Services", request: Mapping[str, Any], calls: "Calls") -> dict[str, Any] | None:
    """Run a forwarded command. The commands are imported for the first, so that no hook waits for them."""
    from holdover.cli import forwarded

    return forwarded.run(services, request, calls)


if __name__ == "__main__":
    status = 1
    gc.disable()  # Until `serve` is ready. Importing makes much to look through, and no garbage.
    try:
        from holdover.app.home import Home
        from holdover.daemon.server import serve

        serve(Home.from_environment(), int(sys.argv[1]), run_command, foreground=False)
        status = 0
    except Exception as error:
        # Nobody sees this process's output, and its log may be the thing that failed.
        error_flags.log(os.getcwd(), str(error))
        if isinstance(error, ImportError):
            error_flags.report(os.getcwd(), f"its installation is broken ({error}); install it again")
    finally:
        os._exit(status)
