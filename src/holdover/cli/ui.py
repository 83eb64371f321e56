"""The `ui` command, which opens the viewer in a browser."""

import os
import sys
import webbrowser
from typing import Annotated

import typer

from holdover.app.home import Home
from holdover.cli.access import tell
from holdover.daemon import control

Opens = Annotated[bool, typer.Option("--open/--no-open", help="Open it in a browser.")]


def ui(opens: Opens = True) -> None:
    """Open the viewer: what your agents are doing, what they know, and what they were handed."""
    show(viewer_url(Home.from_environment()), opens)


def viewer_url(home: Home) -> str:
    """Start the daemon and return the viewer's address, which signs the browser in where that is needed."""
    address = control.start(home)["url"]
    code = control.call(home, "sign_in_code")
    return f"{address}/ui/sign-in?code={code}" if code else f"{address}/ui/"


def show(url: str, opens: bool) -> None:
    """Print the address and, if `opens` is set, open it in a browser."""
    print(url, flush=True)
    # Without a screen, Python would fall back on a browser in the terminal.
    has_screen = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if opens and not (has_screen and webbrowser.open(url)):
        tell("No browser could be opened. Open that address in one on this machine.")
