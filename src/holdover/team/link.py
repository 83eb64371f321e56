"""Stores which server this home is connected to, and its token. They are in a file, so that no backup holds them."""

import json
import os
from dataclasses import asdict, dataclass, field
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from holdover.errors import HoldoverError

FILE = "team.json"


@dataclass(frozen=True, slots=True)
class Link:
    """A connection to a team server: its URL, the token, and the member whom the token names."""

    url: str
    token: str = field(repr=False)
    member: str = ""
    certificates: str = ""
    """A file of authorities to trust, in place of the system's."""

    @property
    def is_secure(self) -> bool:
        return not self.url.startswith("http://")

    @property
    def is_local(self) -> bool:
        """True if the server is on this machine."""
        host = urlsplit(self.url).hostname or ""
        return (
            host == "localhost" or (host.replace(".", "").isdecimal() and ip_address(host).is_loopback) or host == "::1"
        )


def checked(url: str, token: str, *, insecure: bool, certificates: str = "") -> Link:
    """Return a link for what the user gave. Raise `HoldoverError` for a bad URL or token, or for unsafe plain HTTP."""
    try:
        parts = urlsplit(url.strip())
        link = Link(parts._replace(query="", fragment="").geturl().rstrip("/"), token.strip(), "", certificates)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        is_plain = is_valid and parts.scheme == "http" and not link.is_local
    except ValueError as error:
        raise HoldoverError(f"the URL is not valid: {error}. Give one such as https://holdover.example.com") from error
    if not is_valid or parts.username or parts.password:
        raise HoldoverError("the URL must look like https://holdover.example.com, with no name or password in it")
    if is_plain and not insecure:
        raise HoldoverError("plain HTTP would show the token to the network. Use https://, or insist with --insecure.")
    if not link.token:
        raise HoldoverError("no token was given. Pipe it in, or set HOLDOVER_TOKEN.")
    if not (link.token.isascii() and link.token.isprintable()) or " " in link.token:
        raise HoldoverError("that is not a token. Give only the line that `holdover token create` printed.")
    return link


def exists(home: Path) -> bool:
    return (home / FILE).exists()


def load(home: Path) -> Link | None:
    """Return the home's link, or None if it is not connected."""
    try:
        return Link(**json.loads((home / FILE).read_bytes())) if exists(home) else None
    except (OSError, ValueError, TypeError) as error:
        raise HoldoverError(f"{home / FILE} cannot be read. Run `holdover connect URL` again.") from error


def save(home: Path, link: Link) -> None:
    """Write the link atomically, to a file that only its owner can read."""
    partial = home / f"{FILE}.partial"
    with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        json.dump(asdict(link), file)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(home / FILE)


def remove(home: Path) -> None:
    (home / FILE).unlink(missing_ok=True)
