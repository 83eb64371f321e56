"""Serves the Unix socket. Each thread accepts for itself, since passing work on would show in a hook's time."""

import json
import logging
import os
import select
import socket
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from holdover import __version__
from holdover.daemon.service import Daemon, log_failure
from holdover.errors import HoldoverError
from holdover.hook import wire

log = logging.getLogger(__name__)

Calls = Mapping[str, Callable[[dict[str, Any]], Any]]

_THREADS = 8
_READ_SECONDS = 2


class Listener:
    """Answers the socket from a few threads.

    It binds in the current folder, the home, because a socket's path may have only about 100 bytes.
    """

    def __init__(self, daemon: Daemon, calls: Calls, stopping: threading.Event) -> None:
        self._daemon, self._calls, self._stopping = daemon, calls, stopping
        self._socket = socket.socket(socket.AF_UNIX)
        if os.path.lexists(wire.SOCKET):
            os.unlink(wire.SOCKET)  # A predecessor's: the lock is ours.
        self._socket.bind(wire.SOCKET)
        os.chmod(wire.SOCKET, 0o600)
        self._socket.listen(256)
        for _ in range(_THREADS):
            threading.Thread(target=self._serve, name="socket", daemon=True).start()

    def close(self) -> None:
        """Remove the socket, so that hooks spool from here on."""
        if os.path.lexists(wire.SOCKET):
            os.unlink(wire.SOCKET)

    def _serve(self) -> None:
        while True:
            try:
                connection, _ = self._socket.accept()
            except OSError as error:
                log.error("cannot accept a connection: %s", error)
                time.sleep(1)
                continue
            with connection:
                try:
                    status, body = self._answer(connection)
                    connection.settimeout(_READ_SECONDS)
                    connection.sendall(wire.frame([status], body.encode()))
                except OSError as error:
                    log.debug("the caller did not wait: %s", error)

    def _answer(self, connection: socket.socket) -> tuple[bytes, str]:
        """Read one request, a hook's delivery or a call, and return the answer's status and body."""
        limit = self._daemon.services.settings.limits.request_bytes
        try:
            head, body = wire.receive(connection, time.monotonic() + _READ_SECONDS, limit)
        except ValueError as error:
            log.warning("refused a request: %s", error)
            return wire.FAILED, ""
        try:
            if head[0] == wire.CALL:
                return wire.OK, json.dumps(self._calls[head[2].decode()](json.loads(body)))
            # What is acknowledged must not go into a file that has been deleted.
            orphaned = not self._daemon.services.database.is_in_place()
            if self._stopping.is_set() or orphaned or wire.is_newer(head[1].decode(), __version__):
                log.info("stopping; the next hook starts version %s", head[1].decode())
                self._stopping.set()
                return wire.OUTDATED, ""
            status, text = self._daemon.deliver(head, body, lambda: _is_open(connection))
            self._daemon.gauges.note_wait(head)
            return status, text
        except HoldoverError as error:
            return wire.FAILED, str(error) if head[0] == wire.CALL else ""
        except Exception as error:
            why = log_failure("could not answer a request", error)
            return wire.FAILED, f"the daemon failed ({why}); see its log" if head[0] == wire.CALL else ""


def _is_open(connection: socket.socket) -> bool:
    """Return whether the caller still waits.

    It sends nothing after its request, so anything readable is its leaving.
    """
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    return not poller.poll(0)
