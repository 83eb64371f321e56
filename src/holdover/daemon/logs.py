"""The daemon's rotating log."""

import logging
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path

from holdover.privacy.scrub import Scrubber

NAME = "daemon.log"


class _ScrubbingFormatter(logging.Formatter):
    """Nothing logs content on purpose. This is for a library that does."""

    def format(self, record: logging.LogRecord) -> str:
        return Scrubber().text(super().format(record))


def start_logging(folder: Path, *, also_to_stderr: bool) -> None:
    handlers: list[logging.Handler] = [
        RotatingFileHandler(folder / NAME, maxBytes=1 << 20, backupCount=3, encoding="utf-8", delay=True)
    ]
    if also_to_stderr:
        handlers.append(logging.StreamHandler(sys.stderr))
    for handler in handlers:
        handler.setFormatter(_ScrubbingFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    logging.getLogger("holdover").setLevel(logging.INFO)
