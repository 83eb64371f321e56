"""`ui`."""

import os
import sys
import webbrowser
from typing import Annotated

import typer

from holdover.cli.access import tell
from holdover.daemon import control
from holdover.daemon.home import Home

Opens = Annotated[bool, typer.Option("--open/--no-open", help="Open it in a browser.")]


def ui(opens: Opens = True) -> None:
    """Open the viewer: what your agents are doing, what they know, and what they were handed."""
    show(control.url(control.start(Home.from_environment())), opens)


def show(address: str, opens: bool) -> None:
    print(url := f"{address}/ui/", flush=True)
    # Without a screen, Python would fall back on a browser in the terminal.
    has_screen = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if opens and not (has_screen and webbrowser.open(url)):
        tell("No browser could be opened. Open that address in one on this machine.")
