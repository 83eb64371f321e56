"""Where a store is: a file, or a database on a PostgreSQL server."""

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
    url: URL

    def __repr__(self) -> str:
        """Without the password, which may also be among the options."""
        url = self.url
        return URL.create("postgresql", url.username, None, url.host, url.port, url.database).render_as_string()


Address = Path | Server


def read(url: str) -> Address:
    """An error never quotes it, since no part of a wrong URL is known not to be the password."""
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
    """With the password: for another process's environment, never for its arguments or a message."""
    if isinstance(address, Path):
        return f"sqlite:///{address.absolute()}"
    return address.url.render_as_string(hide_password=False)
