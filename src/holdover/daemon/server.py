"""The daemon's life, from taking the home's lock to exit."""

import gc
import logging
import os
import signal
import socket
import sys
import threading
import time
from typing import Any

from holdover import __version__
from holdover.daemon import calls
from holdover.daemon.home import Home
from holdover.daemon.listener import Listener
from holdover.daemon.logs import start_logging
from holdover.daemon.service import Service, log_failure
from holdover.daemon.wiring import wire
from holdover.errors import HoldoverError
from holdover.hook import trouble

log = logging.getLogger(__name__)

# Importing the web framework would slow the session start that is waiting for this daemon. Callers wait in the backlog.
_HTTP_DELAY = 0.25


def serve(home: Home, lock: int, *, foreground: bool) -> None:
    """Runs until it is stopped. `lock` is the home's lock, already taken."""
    os.umask(0o077)
    os.set_inheritable(lock, False)
    home.create()
    os.chdir(home.path)
    start_logging(home.logs, also_to_stderr=foreground)
    stopping, started = threading.Event(), time.monotonic()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: threading.Thread(target=stopping.set).start())
    try:
        os.ftruncate(lock, 0)
        os.pwrite(lock, str(os.getpid()).encode(), 0)
        service = Service(wire(home))
        tcp = _bind(service.core.settings.daemon.port)

        def health() -> dict[str, Any]:
            problems, port = service.problems(), tcp.getsockname()[1]
            return {
                "status": "failing" if not service.is_recording else "degraded" if problems else "ok",
                "problems": problems,
                "version": __version__,
                "pid": os.getpid(),
                "port": port,
                "uptime": round(time.monotonic() - started, 1),
            }

        trouble.clear(str(home))
        listener = Listener(service, calls.on_socket(service, health), stopping)
    except Exception as error:
        why = log_failure("could not start", error)
        trouble.report(str(home), f"its daemon cannot start: {why}")
        raise HoldoverError(f"the daemon cannot start: {why}") from error

    def work() -> None:
        service.work(stopping)
        stopping.set()  # Also when the database has gone from under it: the next hook then starts afresh.

    # A hook's thread should not wait the default 5 ms for a job's.
    sys.setswitchinterval(0.0005)
    log.info("Holdover %s is listening at http://127.0.0.1:%d, pid %d", __version__, tcp.getsockname()[1], os.getpid())
    threading.Thread(target=work, name="jobs", daemon=True).start()
    if not stopping.wait(_HTTP_DELAY):
        threading.Thread(
            target=calls.serve_http, args=(service, health, tcp, gc.freeze), name="http", daemon=True
        ).start()
    stopping.wait()
    listener.close()
    # Whatever is cut short here is safe to do again: unanswered hooks spool, and jobs keep their rows.
    service.core.library.searcher.embedder.close()
    service.core.database.close()
    log.info("stopped")


def _bind(port: int) -> socket.socket:
    try:
        listening = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        log.warning("port %d cannot be had (%s); taking a free one", port, error.strerror)
        listening = socket.create_server(("127.0.0.1", 0))
    # Connections inherit it. Without it, each answer on a kept connection waits 40 ms for an acknowledgement.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening
