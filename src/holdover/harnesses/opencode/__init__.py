"""OpenCode."""

from holdover.harnesses import lifecycle
from holdover.harnesses.base import Harness

_DIALECT = lifecycle.Dialect("opencode", ("SessionStart", "UserPromptSubmit", "Stop"), lambda payload, cwd, skipped: [])

HARNESS = Harness("opencode", _DIALECT.parse, lifecycle.reply, lifecycle.probe, lambda: False, lambda launch: ())
