"""Keeps what `doctor` last found, for as long as that can be believed."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holdover.app.wiring import Services
from holdover.errors import ForbiddenError, HoldoverError
from holdover.events import HOUR
from holdover.harnesses.claude_code.installation import settings_file
from holdover.harnesses.installing import Launch
from holdover.harnesses.registry import HARNESSES
from holdover.viewer import profiles

log = logging.getLogger(__name__)

Checks = list[dict[str, Any]]
FileVersions = dict[Path, tuple[int, int] | None]

_LIFETIME = HOUR
# Claude Code rewrites the file that names its MCP servers all the time.
_UNWATCHED = "MCP server"


@dataclass(frozen=True, slots=True)
class Examination:
    """The result of one run of `doctor`."""

    at: int
    checks: Checks
    files: FileVersions
    """The settings' files, as they were when it began."""

    @property
    def failing(self) -> Checks:
        return [check for check in self.checks if not check["ok"]]


class Examiner:
    """Runs `doctor`, one run at a time, and remembers the result."""

    def __init__(self, run_doctor: Callable[[Mapping[str, str]], Checks]) -> None:
        self._run_doctor = run_doctor
        self._running = threading.Lock()
        self._latest: Examination | None = None

    def current(self, services: Services) -> Examination | None:
        """Return the latest result, unless it is old, or hooks or settings have been changed since."""
        latest = self._latest
        if latest and services.clock() - latest.at < _LIFETIME and latest.files == _file_versions(services):
            return latest
        return None

    def examine(self, services: Services, *, again: bool) -> Examination:
        """Run `doctor`, unless the latest result still holds and `again` is false.

        Two runs at once would take each other's test events for lost ones.
        """
        with self._running:
            if not again and (latest := self.current(services)):
                return latest
            files, profile = _file_versions(services), profiles.of_claude_code(services)
            try:
                checks = self._run_doctor({profiles.VARIABLE: str(profile)} if profile else {})
            except ForbiddenError:
                raise
            except HoldoverError as error:
                checks = [{"name": "doctor", "ok": False, "detail": str(error), "remedy": ""}]
            self._latest = Examination(services.clock(), checks, files)
            return self._latest


def _file_versions(services: Services) -> FileVersions:
    """Return the time and size of Holdover's settings, and of each file in which a harness keeps its hooks."""
    paths = [services.home.config]
    harnesses = [] if services.settings.is_team_server else list(HARNESSES.values())
    if harnesses and (profile := profiles.of_claude_code(services)):
        paths.append(profile / settings_file().name)
    for harness in harnesses:
        try:
            paths += [each.path for each in harness.components(Launch(harness.name)) if each.name != _UNWATCHED]
        except HoldoverError as error:
            log.debug("`doctor` reports this: %s", error)
    return {path: _version(path) for path in paths}


def _version(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_size
