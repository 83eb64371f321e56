"""Sets up the daemon's rotating log, as text or as JSON Lines."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from holdover.privacy.scrub import Scrubber

NAME = "daemon.log"


class _Text(logging.Formatter):
    """Formats a line and scrubs it. Holdover logs no content, but a library might."""

    def format(self, record: logging.LogRecord) -> str:
        return Scrubber().text(super().format(record))

    def formatException(self, ei: Any) -> str:
        """Format a traceback without the exception's message, which could quote a request."""
        return "".join(traceback.format_tb(ei[2])) + getattr(ei[0], "__name__", "")


class _Json(_Text):
    """Formats a line as one JSON object."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": Scrubber().text(record.getMessage()),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = Scrubber().text(self.formatException(record.exc_info))
        return json.dumps(line)


def start_logging(folder: Path, *, also_to_stderr: bool, as_json: bool = False) -> None:
    handlers: list[logging.Handler] = [
        RotatingFileHandler(folder / NAME, maxBytes=1 << 20, backupCount=3, encoding="utf-8", delay=True)
    ]
    if also_to_stderr:
        handlers.append(logging.StreamHandler(sys.stderr))
    for handler in handlers:
        handler.setFormatter(_Json() if as_json else _Text("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    logging.captureWarnings(True)
    logging.getLogger("holdover").setLevel(logging.INFO)
