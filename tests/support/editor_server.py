"""Runs the real `holdover editor serve`."""

import subprocess
import sys
from contextlib import contextmanager

import httpx


@contextmanager
def serving(box, state, *options):
    """Run the server on this state folder, and yield an HTTP client of it."""
    command = [sys.executable, "-m", "holdover", "editor", "serve", "--state-dir", state, "--port", "0", *options]
    with subprocess.Popen(command, env=box.environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            with httpx.Client(base_url=server.stdout.readline().strip(), trust_env=False, timeout=120) as client:
                yield client
        finally:
            server.terminate()
