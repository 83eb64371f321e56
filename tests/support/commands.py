"""Runs `holdover` in a process of its own, forked from one that has its imports done, which saves a second a call."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["pytest", "holdover.cli.app"])
_STREAMS = ("stdin", "stdout", "stderr")


def run(arguments, environment, cwd, stdin, seconds=120):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "stdin").write_bytes(stdin)
        process = _CONTEXT.Process(target=_become, args=(arguments, environment, cwd, folder))
        process.start()
        process.join(seconds)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(arguments, seconds)
        printed = (Path(folder, name).read_bytes().decode() for name in _STREAMS[1:])
        return subprocess.CompletedProcess(arguments, process.exitcode, *printed)


def _become(arguments, environment, cwd, folder):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    for number, name in enumerate(_STREAMS):
        os.dup2(os.open(Path(folder, name), os.O_RDWR | os.O_CREAT), number)
    sys.stdin, sys.argv = os.fdopen(0, closefd=False), ["holdover", *arguments]
    from holdover.__main__ import main

    main()
