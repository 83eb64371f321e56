"""The one place that turns settings into the parts that do the work. The daemon and the commands both start here."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from holdover.context.handover import Handovers
from holdover.continuity.checkpoints import Policy
from holdover.daemon import settings
from holdover.daemon.home import Home
from holdover.daemon.settings import Settings
from holdover.events import DAY, HOUR, now
from holdover.harnesses.base import Harness
from holdover.privacy.projects import ProjectRules
from holdover.sessions.journal import Journal
from holdover.sessions.lines import Lines
from holdover.sessions.transcripts import Reading, read_transcript
from holdover.store.database import Database
from holdover.store.migrate import open_database
from holdover.workspace.local import LocalWorkspaces


@dataclass(frozen=True, slots=True)
class Core:
    home: Home
    settings: Settings
    database: Database
    journal: Journal
    policy: Policy
    skipped_tools: frozenset[str]
    clock: Callable[[], int]

    def handovers(self, connection: Connection) -> Handovers:
        return Handovers(
            connection, self.journal.workspaces, self.policy, self.settings.context.max_bytes, self.clock()
        )

    def lines(self, path: Path) -> closing[Lines]:
        limits = self.settings.limits
        return closing(Lines(path, limits.transcript_line_bytes, limits.json_depth))

    def read_transcript(
        self,
        harness: Harness,
        path: Path,
        deadline: float = float("inf"),
        progress: Callable[[int], None] = lambda done: None,
    ) -> Reading:
        with self.lines(path) as lines:
            return read_transcript(
                self.database,
                self.journal,
                lines,
                lambda state: harness.reader(path, self.skipped_tools, state),
                deadline,
                progress,
            )


def wire(home: Home, database: Database | None = None, clock: Callable[[], int] = now) -> Core:
    """Reads the settings as they are now. Opens the database, unless it is given."""
    home.create()
    chosen, _ = settings.load(home.config)
    database = database or open_database(home.database, home.backups)
    continuity = chosen.continuity
    policy = Policy(
        enabled=continuity.enabled,
        prompt_interval=continuity.prompt_interval,
        time_interval=continuity.time_interval_ms * 1000,
        max_per_session=continuity.max_checkpoints_per_session,
        retention=int(continuity.retention_days * DAY),
        budget_chars=continuity.recovery_budget_chars,
        window=int(continuity.recovery_window_hours * HOUR),
    )
    journal = Journal(LocalWorkspaces(), database.origin, project_rules(chosen), chosen.limits.tool_output_bytes)
    return Core(home, chosen, database, journal, policy, frozenset(chosen.capture.skip_tools), clock)


def project_rules(chosen: Settings) -> ProjectRules:
    return ProjectRules(chosen.projects.off, chosen.projects.on, chosen.projects.opt_in)
