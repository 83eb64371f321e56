"""Tells whose process is at the other end of a loopback connection, where the system allows."""

import logging
import os
import socket
import struct
import sys
from collections import deque
from enum import Enum, auto
from ipaddress import ip_address
from pathlib import Path

import psutil

log = logging.getLogger(__name__)

End = tuple[str, int]

_SOCK_DIAG, _BY_FAMILY, _ESTABLISHED = 4, 20, 1
_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
# The processes that called lately are asked first, since asking all of them is slow.
_recent_callers: deque[int] = deque(maxlen=8)


class Peer(Enum):
    """Whose process is at the other end of a connection."""

    SAME_USER = auto()
    OTHER_USER = auto()
    UNKNOWN = auto()


def identify(client: End, server: End) -> Peer:
    """Say whether the client's end of a connection belongs to the user who runs this process."""
    try:
        if not _kernel_names_owners():
            return Peer.SAME_USER if _is_held_by_own_process(client, server) else Peer.UNKNOWN
        owner = _owner(client, server)
    except (OSError, ValueError, psutil.Error) as error:
        log.debug("the caller's user cannot be checked: %s", error)
        return Peer.UNKNOWN
    if owner is None:
        return Peer.UNKNOWN
    return Peer.SAME_USER if owner == os.geteuid() else Peer.OTHER_USER


def is_reliable() -> bool:
    """Return whether every caller of this user's will be recognised, by trying it on a connection to ourselves.

    A search of the user's processes is not enough: the system may hide some of them, such as a browser's.
    """
    if not _kernel_names_owners():
        return False
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        return identify(client.getsockname(), server.getsockname()) is Peer.SAME_USER


def _kernel_names_owners() -> bool:
    return sys.platform == "linux" and _TABLES[0].exists()


def _is_held_by_own_process(client: End, server: End) -> bool:
    """Search the user's own processes for the connection. On macOS only root may list everybody's."""
    for pid in dict.fromkeys([*_recent_callers.copy(), *reversed(psutil.pids())]):
        if _holds(pid, client, server):
            if pid not in _recent_callers:
                _recent_callers.appendleft(pid)
            return True
    return False


def _holds(pid: int, client: End, server: End) -> bool:
    try:
        process = psutil.Process(pid)
        connections = process.net_connections("tcp") if process.uids().effective == os.geteuid() else []
    except (OSError, psutil.Error):
        return False  # It has ended, or the system hides it.
    established = (each for each in connections if each.status == psutil.CONN_ESTABLISHED)
    return any(_is_same(each.laddr, client) and _is_same(each.raddr, server) for each in established)


def _is_same(found: End | tuple[()], wanted: End) -> bool:
    """Compare two ends. An IPv6 socket, such as Java's, holds an IPv4 address in its mapped form."""
    return len(found) == 2 and (found[0].removeprefix("::ffff:"), found[1]) == (wanted[0], wanted[1])


def _owner(client: End, server: End) -> int | None:
    """Ask Linux for the user of the client's end. Asking for one socket is far quicker than listing all."""
    try:
        return _asked_owner(client, server)
    except (OSError, struct.error) as error:
        log.debug("the kernel does not answer for one socket: %s", error)
        return _listed_owner(client, server[1])


def _asked_owner(client: End, server: End) -> int | None:
    """Ask the kernel for the socket's user, by sock_diag(7)."""
    family = socket.AF_INET6 if ":" in client[0] else socket.AF_INET
    ends = struct.pack("!HH16s16s", client[1], server[1], ip_address(client[0]).packed, ip_address(server[0]).packed)
    asked = struct.pack("=BBxxI", family, socket.IPPROTO_TCP, 1 << _ESTABLISHED) + ends + bytes(4) + b"\xff" * 8
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _SOCK_DIAG) as kernel:
        kernel.settimeout(1)
        kernel.send(struct.pack("=IHHII", 16 + len(asked), _BY_FAMILY, 1, 0, 0) + asked)
        kind, state, uid = struct.unpack_from("=4xH10xxB62xI", kernel.recv(4096))
    if kind != _BY_FAMILY:
        raise OSError("it has no such socket")
    return int(uid) if state == _ESTABLISHED else None


def _listed_owner(client: End, port: int) -> int | None:
    """Find the socket's user in the tables of `/proc/net`."""
    address = "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", ip_address(client[0]).packed))
    for table in filter(Path.exists, _TABLES):
        with table.open() as lines:
            for _, local, remote, state, _, _, _, uid, *_ in map(str.split, lines):
                # A closed socket is listed as root's, so only an established one is believed.
                if state == "01" and local.endswith(f"{address}:{client[1]:04X}") and remote.endswith(f":{port:04X}"):
                    return int(uid)
    return None
