"""Finds the user's settings folder for Claude Code, which the daemon's environment does not name."""

import json
import logging
from pathlib import Path

from sqlalchemy import select

from holdover.app.wiring import Services
from holdover.events import LOCAL_OWNER
from holdover.harnesses.claude_code import HARNESS
from holdover.store.schema import events, sessions

log = logging.getLogger(__name__)

VARIABLE = "CLAUDE_CONFIG_DIR"


def of_claude_code(services: Services) -> Path | None:
    """Return the folder under which hooks last ran, or else that of `install`. None means that no variable names it."""
    found = _of_latest_session(services) or _installed_in(services, HARNESS.name)
    # The variable moves the MCP servers' file into the folder, even if it names the default one.
    is_named = found != Path("~/.claude").expanduser() or found == _installed_in(services, f"{HARNESS.name}-mcp")
    return found if is_named else None


def _of_latest_session(services: Services) -> Path | None:
    """Return the folder of the latest session that hooks recorded, if it still exists. An import may be of a copy."""
    is_hooked = select(events.c.id).where(events.c.session_id == sessions.c.id, events.c.delivery.is_not(None)).exists()
    ours = sessions.c.harness == HARNESS.name, sessions.c.owner == LOCAL_OWNER, sessions.c.transcript != ""
    query = select(sessions.c.transcript).where(*ours, is_hooked).order_by(sessions.c.position.desc()).limit(1)
    with services.database.read() as connection:
        found = HARNESS.profile_of(connection.scalar(query) or "")
    return found if found and found.is_dir() else None


def _installed_in(services: Services, receipt_name: str) -> Path | None:
    """Return the folder of the file that a receipt of `install` is for."""
    try:
        receipt = json.loads((services.home.receipts / f"{receipt_name}.json").read_text())
        return Path(receipt["path"]).parent
    except (OSError, ValueError, KeyError, TypeError) as error:
        log.debug("no receipt says where that was installed: %s", error)
        return None
