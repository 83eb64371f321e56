"""Runs a load balancer on loopback, which gives each connection to the next server that takes it."""

import contextlib
import itertools
import select
import socket
import socketserver
import threading


@contextlib.contextmanager
def balancing(urls):
    """Run the balancer in front of these servers, and yield its URL."""
    ports, turns = [int(url.rpartition(":")[2]) for url in urls], itertools.count()

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            first = next(turns) % len(ports)
            for port in ports[first:] + ports[:first]:
                with (
                    contextlib.suppress(ConnectionRefusedError),
                    socket.create_connection(("127.0.0.1", port)) as server,
                ):
                    return _relay(self.request, server)
            return None

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.server_address[1]}"
        finally:
            listener.shutdown()


def _relay(client, server):
    other = {client: server, server: client}
    for each in other:
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with contextlib.suppress(ConnectionError):
        while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
            other[ready].sendall(data)
