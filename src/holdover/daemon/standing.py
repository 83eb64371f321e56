"""How far the background work has got, for `status`."""

from typing import Any

from sqlalchemy import Connection

from holdover.daemon.home import Home
from holdover.daemon.settings import Settings
from holdover.daemon.wiring import embedding_options
from holdover.memory.embeddings import embedder
from holdover.memory.search.indexing import EMBED
from holdover.store import jobs


def of(connection: Connection, home: Home, settings: Settings) -> dict[str, Any]:
    options = embedding_options(home, settings)
    waiting = embedder.waiting(connection, options)
    return {
        "pending": jobs.count_pending(connection) - jobs.count_pending(connection, EMBED) + waiting,
        "embeddings": {"model": options.model, "waiting": waiting, "problem": embedder.shortfall(connection, options)},
    }
