"""Finds Node for the tests that run JavaScript."""

import os
import shutil
from pathlib import Path

import pytest

_INSTALLED = Path(__file__).parents[1] / "harnesses" / ".node" / "bin"


def find_node():
    """Return the Node that `make harnesses` installed, or else the one on the PATH. Skip the test if there is none."""
    found = shutil.which("node", path=os.pathsep.join((str(_INSTALLED), *os.get_exec_path())))
    return found or pytest.skip("Node is not installed; `make harnesses` does that")
