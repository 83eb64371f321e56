"""Parses and formats the address of a store, which is a file or a database on a PostgreSQL server."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from holdover.errors import HoldoverError

VARIABLE = "HOLDOVER_DATABASE_URL"

_POSTGRESQL = ("postgresql", "postgres", "postgresql+psycopg")
_WRONG = (
    f"{VARIABLE} must be postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with an @ in the password written as %40,"
    " or sqlite:/// followed by an absolute path."
)


@dataclass(frozen=True, slots=True, repr=False)
class Server:
    """The URL of a PostgreSQL database. Printing it never shows the password."""

    url: URL

    def __repr__(self) -> str:
        """Return the URL without its password, and without its options, which may hold one too."""
        url = self.url
        return URL.create("postgresql", url.username, None, url.host, url.port, url.database).render_as_string()


Address = Path | Server


def read(url: str) -> Address:
    """Parse a database URL. An error never quotes it, since any part of a wrong URL may be the password."""
    if url.startswith("sqlite:////"):
        return Path(url.removeprefix("sqlite:///"))
    try:
        parts = make_url(url)
    except (ArgumentError, ValueError):
        raise HoldoverError(_WRONG) from None
    rest = f"{parts.host}{parts.database}"
    if parts.drivername not in _POSTGRESQL or not parts.database or "@" in rest or not 0 < (parts.port or 1) < 1 << 16:
        raise HoldoverError(_WRONG)
    return Server(parts)


def spelled(address: Address) -> str:
    """Return the URL with its password. Use it for another process's environment, never in arguments or a message."""
    if isinstance(address, Path):
        return f"sqlite:///{address.absolute()}"
    return address.url.render_as_string(hide_password=False)
