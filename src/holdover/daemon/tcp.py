"""A server's TCP socket, and the certificate that it may show."""

import ipaddress
import logging
import os
import socket
from typing import TYPE_CHECKING

from holdover.app.settings import Server, Settings
from holdover.errors import HoldoverError

if TYPE_CHECKING:
    import ssl

log = logging.getLogger(__name__)


def bind(settings: Settings, *, exactly: bool) -> socket.socket:
    """Listen at the address in the settings."""
    return listen(settings.daemon.host, settings.daemon.port, exactly=exactly)


def listen(host: str, port: int, *, exactly: bool = True) -> socket.socket:
    """Listen at an address. Unless `exactly`, a port that is taken gives way to a free one."""
    try:
        return _listen(host, port)
    except OSError as error:
        if exactly or not port:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise HoldoverError(
                f"cannot listen on {host}, port {port}: {why}. Give another --host or --port"
            ) from error
        log.warning("port %d cannot be had (%s); taking a free one", port, error.strerror)
        return _listen(host, 0)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    both = host == "::" and socket.has_dualstack_ipv6()
    listening = socket.create_server((host, port), family=family, dualstack_ipv6=both)
    # Connections inherit it. Without it, each answer on a kept connection waits 40 ms for an acknowledgement.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def url(listening: socket.socket, *, tls: bool) -> str:
    """Return the URL at which this machine reaches the socket."""
    host, port = listening.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def tls_context(server: Server) -> "ssl.SSLContext | None":
    """Load the certificate, if there is one. Do so before anything listens, so that a bad one stops the start."""
    if not server.certificate:
        return None
    import ssl

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate, key = map(os.path.expanduser, (server.certificate, server.key))
    try:
        # Without a password, OpenSSL would ask the terminal for one.
        context.load_cert_chain(certificate, key or None, password="")
    except OSError as error:
        raise HoldoverError(
            f"server.certificate and server.key cannot be used ({error.strerror}). "
            "Give PEM files that belong together, the key without a password"
        ) from error
    return context
