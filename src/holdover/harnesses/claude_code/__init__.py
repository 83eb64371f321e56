"""Claude Code."""

import os
import shutil
from pathlib import Path

from holdover.harnesses.base import Harness
from holdover.harnesses.claude_code import hooks, transcript


def _config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


HARNESS = Harness(
    name=hooks.NAME,
    parse=hooks.parse,
    reply=hooks.reply,
    recognises=transcript.recognises,
    reader=transcript.TranscriptReader,
    companions=transcript.companions,
    is_present=lambda: _config_folder().is_dir() or shutil.which("claude") is not None,
    settings_file=lambda: _config_folder() / "settings.json",
    hook_timeouts=hooks.TIMEOUTS,
    hooks_off_key="disableAllHooks",
    session_variable="CLAUDE_CODE_SESSION_ID",
    project_variable="CLAUDE_PROJECT_DIR",
    mcp_file=lambda: Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~").expanduser() / ".claude.json",
    user_document=lambda: _config_folder() / "CLAUDE.md",
    history=lambda: _config_folder() / "projects",
    probe=lambda key, cwd: {"hook_event_name": "SessionStart", "source": "startup", "session_id": key, "cwd": cwd},
)
