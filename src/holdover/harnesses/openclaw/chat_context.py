"""The gateway's files of what each chat has been handed, which `chats.mjs` keeps and puts in every turn's prompt."""

import json
import logging
from pathlib import Path

from holdover.editor import files

log = logging.getLogger(__name__)

FOLDER = "holdover-context"


def take_back(state: Path) -> None:
    """Clear what each chat has been handed, since it may quote what has been forgotten.

    Each chat asks anew at its next turn, as after a compaction.
    """
    for path in sorted((state / FOLDER).glob("*.json*")):
        try:
            _empty(path)
        except OSError as error:
            log.warning("%s may still quote what was forgotten; delete it: %s", path, error)


def _empty(path: Path) -> None:
    try:
        kept = json.loads(path.read_bytes()) if path.suffix == ".json" else None
    except ValueError as error:
        log.info("%s is damaged, and is deleted (%s)", path, type(error).__name__)
        kept = None
    if not isinstance(kept, dict):
        path.unlink(missing_ok=True)
    elif kept.get("handed"):
        files.write(path, [json.dumps(kept | {"handed": [], "owed": kept.get("owed") or "compact"}).encode()], path)
