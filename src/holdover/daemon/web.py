"""Puts the daemon's HTTP side together. It loads the web framework, so it is imported only when first needed."""

import json
import logging
import os
import ssl
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

import anyio
from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from holdover.api.app import OWN_ROUTERS, make_app
from holdover.api.context import ApiContext, RequestRules
from holdover.api.editor import EditorContext
from holdover.api.exposure import Exposure
from holdover.api.traffic import FinishedRequest, HttpServer
from holdover.app.wiring import Services, editor_state
from holdover.compat.routes import DIALECT_ROUTERS
from holdover.daemon import calls, job_handlers
from holdover.daemon.service import Daemon
from holdover.editor.operations import Editor
from holdover.errors import ForbiddenError, HoldoverError
from holdover.harnesses.staged import Staging
from holdover.mcp.endpoint import Endpoint
from holdover.store.database import cause, fact

log = logging.getLogger(__name__)

ROUTERS = (*OWN_ROUTERS, *DIALECT_ROUTERS)

_DOCTOR_SECONDS = 600
_THIS_MACHINE = ("127.0.0.0/8", "::1")
_PROBES = ("/ready", "/api/readiness", "/health", "/metrics")


def assemble(
    daemon: Daemon, health: calls.Health, stopping: threading.Event, tls: ssl.SSLContext | None = None
) -> HttpServer:
    """Return the HTTP server, not yet running, with its routes, MCP and the viewer."""
    api = _api_context(daemon, health, stopping)

    def viewer() -> ASGIApp:
        from holdover.viewer import app, page

        examine = _refusing("`doctor`", "Run it on the server") if api.is_team_server else _run_doctor
        return app.make_app(page.DaemonAccess(api, lambda: calls.read_status(daemon), daemon.gauges.unsaved, examine))

    app = make_app(api, ROUTERS, _LazyApp(viewer))
    if (metrics := api.metrics) is None:
        return HttpServer(app, tls=tls)

    def observe(served: FinishedRequest) -> None:
        metrics.note(served)
        if served.route not in _PROBES:
            _log_request(served)

    return HttpServer(app, observe, (*_THIS_MACHINE, *daemon.services.settings.server.trusted_proxies), tls)


def _api_context(daemon: Daemon, health: calls.Health, stopping: threading.Event) -> ApiContext:
    settings, exposure, metrics = daemon.services.settings, None, None
    if is_team := settings.is_team_server:
        from holdover.api.metrics import Metrics

        exposure = Exposure(settings.server.names, settings.server.allow_plain_http, settings.server.open_metrics)
        metrics = Metrics(daemon.services.database)
    no_editor = _refusing("the session editor", "Use it on the machine where OpenClaw runs")
    return ApiContext(
        lambda: daemon.services,
        health,
        lambda: _rules(daemon.services),
        lambda: int(calls.read_status(daemon)["pending"]),
        Endpoint(lambda *call: calls.tool(daemon, *call), is_local=not is_team),
        EditorContext(no_editor, no_editor) if is_team else _editing(daemon),
        lambda: not stopping.is_set() and _has_database(daemon),
        daemon.sign_ins,
        exposure,
        metrics,
    )


def _rules(services: Services) -> RequestRules:
    limits, signet = services.settings.limits, services.settings.signet
    return RequestRules(
        limits.request_bytes,
        limits.json_depth,
        services.settings.auth.require_token,
        services.settings.auth.trust_local_users,
        limits.token_requests_per_minute,
        limits.local_requests_per_minute,
        None if services.settings.is_team_server else Staging(signet.staging_root, signet.transcript_bytes),
        services.skipped_tools,
    )


def _editing(daemon: Daemon) -> EditorContext:
    @lru_cache(1)
    def editor_of(state: Path) -> Editor:
        return Editor(state, os.environ)

    def edited() -> None:
        job_handlers.follow_now(daemon.services, editor_state(daemon.services.settings))
        daemon.wake()

    return EditorContext(lambda: editor_of(editor_state(daemon.services.settings)), edited)


def _refusing(what: str, remedy: str) -> Callable[..., Any]:
    """Return a function that refuses a feature which a team server does not have."""

    def refuse(*_: object) -> NoReturn:
        raise ForbiddenError(f"{what} is off on a team server, since it works on the server's own files. {remedy}")

    return refuse


def _has_database(daemon: Daemon) -> bool:
    """Return whether the database answers now.

    Going by a write that once failed would keep a server unready for good, as no request would come.
    """
    database = daemon.services.database
    try:
        with database.read() as connection:
            fact(connection, "origin")
    except SQLAlchemyError as error:
        log.warning("not ready: %s", cause(error))
        return False
    return database.is_in_place()


def _log_request(served: FinishedRequest) -> None:
    fields = {"method": served.method, "route": served.route, "status": served.status}
    fields |= {"ms": round(served.seconds * 1000, 1), "token_id": served.token}
    log.info("%s %s %d", served.method, served.route, served.status, extra={"fields": fields})


class _LazyApp:
    """An application that is made at its first request, so that the viewer costs nothing until it is used."""

    def __init__(self, make: Callable[[], ASGIApp]) -> None:
        self._make, self._making = make, anyio.Lock()
        self._app: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._making:
            self._app = self._app or await run_in_threadpool(self._make)
        await self._app(scope, receive, send)


def _run_doctor(variables: Mapping[str, str]) -> list[dict[str, Any]]:
    """Run `doctor` in a process of its own: it reads the whole database, and calls this daemon as a hook does."""
    command = [sys.executable, "-E", "-P", "-m", "holdover", "doctor", "--json"]
    try:
        done = subprocess.run(
            command,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_DOCTOR_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise HoldoverError(f"`holdover doctor` did not finish: {error}") from error
    try:
        return list(json.loads(done.stdout))
    except ValueError as error:
        raise HoldoverError(f"`holdover doctor` failed: {done.stderr.strip()[-300:]}") from error
