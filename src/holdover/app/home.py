"""Says where things are in a home."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from holdover.errors import HoldoverError
from holdover.hook import launch
from holdover.hook.client import find_home
from holdover.hook.payload import CONFIG
from holdover.store import address


@dataclass(frozen=True, slots=True)
class Home:
    """The folder that holds one user's database, settings, logs and socket."""

    path: Path
    database_url: str = field(default="", repr=False)
    """By default, the environment's."""

    @classmethod
    def from_environment(cls) -> "Home":
        return cls(Path(find_home()))

    def __str__(self) -> str:
        return str(self.path)

    def create(self) -> None:
        """Make the folder if it is missing, and close it to other users."""
        try:
            launch.make_home(str(self))
            if self.path.stat().st_mode & 0o077:
                self.path.chmod(0o700)
        except OSError as error:
            raise HoldoverError(
                f"cannot make the home {self}: {error.strerror}. Set HOLDOVER_HOME to another."
            ) from error

    @property
    def config(self) -> Path:
        return self.path / CONFIG

    @property
    def database(self) -> address.Address:
        url = self.database_url or os.environ.get(address.VARIABLE)
        return address.read(url) if url else self.path / "holdover.db"

    @property
    def backups(self) -> Path:
        return self.path / "backups"

    @property
    def models(self) -> Path:
        return self.path / "models"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def receipts(self) -> Path:
        """The folder in which `install` notes what it has put where."""
        return self.path / "installed"
