"""Keeps a team server's Prometheus metrics. They hold no name of a person, a project or a session."""

import logging
from collections.abc import Iterator

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import generate_latest
from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError
from starlette.responses import Response

from holdover import __version__
from holdover.api.traffic import FinishedRequest
from holdover.store.database import Database, cause
from holdover.store.schema import jobs

log = logging.getLogger(__name__)


class Metrics:
    """Counts requests and received records, and reads the store's figures at each scrape."""

    def __init__(self, database: Database) -> None:
        self._database, self._registry = database, CollectorRegistry()
        ours = self._registry
        self._requests = Counter(
            "holdover_http_requests", "Requests answered.", ("method", "route", "status"), registry=ours
        )
        self._seconds = Histogram(
            "holdover_http_request_duration_seconds", "Time to answer, but for streams.", ("route",), registry=ours
        )
        self._received = Counter(
            "holdover_records_received", "Records sent by connected machines.", ("kind", "outcome"), registry=ours
        )
        ProcessCollector(registry=ours)
        ours.register(self)

    def note(self, served: FinishedRequest) -> None:
        self._requests.labels(served.method, served.route, served.status).inc()
        if not served.is_stream:
            self._seconds.labels(served.route).observe(served.seconds)

    def count_received(self, kind: str, outcome: str, count: int = 1) -> None:
        """Count records from a machine.

        Both labels are words of ours, never a caller's, since each pair is a series for good.
        """
        self._received.labels(kind, outcome).inc(count)

    def response(self) -> Response:
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def collect(self) -> Iterator[Metric]:
        """Yield what is read at each scrape. While the database is away, the rest is still told."""
        about = GaugeMetricFamily("holdover_info", "The version that is running.", labels=("version",))
        about.add_metric((__version__,), 1)
        yield about
        try:
            stored = self._of_store()
        except SQLAlchemyError as error:
            log.warning("the store's metrics cannot be read: %s", cause(error))
            stored = []
        yield GaugeMetricFamily("holdover_database_up", "Whether the database answered.", value=bool(stored))
        yield from stored

    def _of_store(self) -> list[Metric]:
        with self._database.read() as connection:
            counts = dict(connection.execute(select(jobs.c.failed, func.count()).group_by(jobs.c.failed)).all())
        return [
            GaugeMetricFamily("holdover_jobs_pending", "Jobs that wait or run.", value=counts.get(False, 0)),
            GaugeMetricFamily("holdover_jobs_failed", "Jobs that were given up.", value=counts.get(True, 0)),
            GaugeMetricFamily("holdover_store_bytes", "The size of the database.", value=self._database.size()),
        ]
