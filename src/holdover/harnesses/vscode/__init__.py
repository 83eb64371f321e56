"""VS Code."""

from holdover.harnesses import lifecycle
from holdover.harnesses.base import Harness

_DIALECT = lifecycle.Dialect("vscode", ("SessionStart", "UserPromptSubmit", "Stop"), lambda payload, cwd, skipped: [])

HARNESS = Harness("vscode", _DIALECT.parse, lifecycle.reply, lifecycle.probe, lambda: False, lambda launch: ())
