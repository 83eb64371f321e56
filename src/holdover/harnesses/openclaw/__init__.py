"""OpenClaw."""

from holdover.harnesses import lifecycle
from holdover.harnesses.base import Harness

_DIALECT = lifecycle.Dialect("openclaw", ("SessionStart", "UserPromptSubmit", "Stop"), lambda payload, cwd, skipped: [])

HARNESS = Harness("openclaw", _DIALECT.parse, lifecycle.reply, lifecycle.probe, lambda: False, lambda launch: ())
