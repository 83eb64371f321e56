"""Reports how far the background work has got, and how sessions have started, for `holdover status`."""

from typing import Any, TypedDict

from sqlalchemy import Connection

from holdover.app.home import Home
from holdover.app.settings import Settings
from holdover.app.wiring import embedding_options, model_options
from holdover.events import now, to_iso
from holdover.learning import distiller
from holdover.learning.model import budget, enricher
from holdover.search.embeddings import embedder
from holdover.search.indexing import EMBED
from holdover.store import jobs
from holdover.team import sync_status
from holdover.usage import scores


class Model(TypedDict):
    """The optional language model, and its use today."""

    provider: str
    name: str
    tokens_today: int
    daily_tokens: int
    calls_today: int
    capped: bool
    problem: str | None
    paused_until: str | None


class Embeddings(TypedDict):
    """The embedding model, and how many entries wait for it."""

    model: str
    waiting: int
    problem: str | None


class Use(TypedDict):
    """What sessions were handed at their starts, and what they used of it."""

    starts: dict[scores.Start, dict[str, float]]
    latest: list[dict[str, Any]]


class Status(TypedDict):
    """The daemon's work, as `status --json` prints it."""

    pending: int
    team: sync_status.TeamStatus | None
    model: Model | None
    embeddings: Embeddings | None
    use: Use | None


NO_WORK = Status(pending=0, team=None, model=None, embeddings=None, use=None)


def of(connection: Connection, home: Home, settings: Settings) -> Status:
    """Read the status from the store."""
    options = embedding_options(home, settings)
    waiting = embedder.waiting(connection, options)
    # One stands for the entries that wait, and the other is only a timer.
    idle = jobs.count_pending(connection, EMBED) + jobs.count_pending(connection, distiller.CLOSE)
    team = sync_status.of(connection, home.path)
    return {
        "pending": jobs.count_pending(connection) - idle + waiting + sync_status.on_the_way(team),
        "team": team,
        "model": _model(connection, model_options(settings)),
        "embeddings": {"model": options.model, "waiting": waiting, "problem": embedder.shortfall(connection, options)},
        "use": {"starts": scores.summary(connection), "latest": scores.latest(connection)},
    }


def _model(connection: Connection, options: enricher.Options) -> Model | None:
    if not options.provider:
        return None
    use = budget.use(connection, options.digest, now())
    return {
        "provider": options.provider,
        "name": options.name,
        "tokens_today": use.tokens,
        "daily_tokens": options.daily_tokens,
        "calls_today": use.calls,
        "capped": use.capped,
        "problem": use.problem or None,
        "paused_until": to_iso(use.paused_until) if use.paused_until > now() else None,
    }
