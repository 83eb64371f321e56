"""A team server on loopback. Other machines are played by the headers that a proxy on this one would add."""

import asyncio
import json
import logging
import os
import signal
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy.exc import OperationalError
from starlette.responses import PlainTextResponse
from support.openclaw_state import REF
from support.sandbox import wait_for

from holdover.access import tokens
from holdover.access.callers import PERMISSIONS
from holdover.api import serving
from holdover.app import settings
from holdover.daemon import calls, control, job_handlers, logs, web
from holdover.daemon import tcp as listening
from holdover.daemon.web import ROUTERS
from holdover.errors import HoldoverError
from holdover.mcp import schemas
from holdover.store import jobs
from holdover.viewer import app as viewer

NAME = "memory.example.com"
PLAIN = {"Host": NAME, "X-Forwarded-For": "203.0.113.7", "X-Forwarded-Proto": "http"}
TLS = PLAIN | {"X-Forwarded-Proto": "https"}
TEAM = f'[limits]\ntoken_requests_per_minute = 0\n[server]\nteam = true\nnames = ["{NAME}"]\n'
PROBLEM = "it cannot write to /srv/holdover.db"
OPEN = ("/health", "/ready", "/api/health", "/api/readiness", "/api/version", "/v1/health")


class Server:
    def __init__(self, rig, configuration):
        rig.configure(configuration)
        self.stopping, tcp = threading.Event(), listening.bind(settings.Settings(daemon={"port": 0}), exactly=True)
        about = {"status": "degraded", "problems": [PROBLEM], "version": "1", "pid": 7, "port": 1, "uptime": 1.0}
        self.traffic = web.assemble(rig.daemon, lambda: about, self.stopping)
        self.thread = threading.Thread(target=self.traffic.run, args=(tcp,), daemon=True)
        self.thread.start()
        self.client = httpx.Client(base_url=listening.url(tcp, tls=False), trust_env=False, timeout=30)
        with rig.services.database.write() as connection:
            self.token, self.secret = tokens.create(connection, "ann", "default", "", PERMISSIONS, rig.clock())
        self.bearer = {"Authorization": f"Bearer {self.secret}"}

    def status(self, path, headers):
        return self.client.get(path, headers=headers).status_code

    def ask(self, method, path, **given):
        return self.client.request(method, path, headers=TLS | self.bearer | {"Origin": f"https://{NAME}"}, **given)

    def tool(self, name, address="", /, **arguments):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        headers = TLS | self.bearer | {"Accept": "application/json, text/event-stream"}
        return self.client.post(f"/mcp?tools=all&{address}", json=call, headers=headers).json()["result"]


@pytest.fixture
def serve(rig):
    started = []

    def start(configuration=TEAM):
        started.append(Server(rig, configuration))
        return started[-1]

    yield start
    for server in started:
        server.client.close()
        server.traffic.close(5)
        server.thread.join()


@pytest.mark.parametrize(
    ("host", "is_team"),
    [("localhost", False), ("127.0.0.2", False), ("::1", False), ("0.0.0.0", True), ("[::]", True), ("10.1.2.3", True)],
)
def test_any_address_but_loopback_makes_a_team_server(host, is_team):
    assert settings.Settings(daemon={"host": host}, server={"team": False}).is_team_server == is_team


@pytest.mark.parametrize(
    "wrong",
    ['daemon.host = "my box"', 'server.trusted_proxies = ["proxy"]', 'server.names = ["https://a.b"]'],
)
def test_a_wrong_address_is_named(tmp_path, wrong):
    (tmp_path / "config.toml").write_text(wrong)
    with pytest.raises(HoldoverError, match=wrong.split()[0]):
        settings.load(tmp_path / "config.toml")


def test_tokens_are_demanded_and_only_over_tls_or_from_this_machine(serve):
    server = serve()
    for path in ("/api/sessions", "/mcp", "/metrics", "/openapi.json"):
        assert server.status(path, {}) == server.status(path, TLS) == 401
    assert server.status("/api/sessions", server.bearer) == server.status("/api/sessions", TLS | server.bearer) == 200
    for way in (PLAIN, {"X-Forwarded-Proto": "http"}, PLAIN | {"X-Forwarded-For": "127.0.0.1, 203.0.113.7"}):
        refused = server.client.get("/api/sessions", headers=way | server.bearer)
        assert refused.status_code == 403 and "allow_plain_http" in refused.text
    assert server.status("/ui/sign-in", PLAIN) == 403 and server.status("/ready", PLAIN) == 200
    for foreign in ({"Host": "evil.example"}, {"Origin": "https://evil.example"}, {"Origin": f"http://{NAME}"}):
        assert server.status("/api/sessions", TLS | server.bearer | foreign) == 403
    insisting = serve(TEAM + "allow_plain_http = true")
    assert insisting.status("/api/sessions", PLAIN | server.bearer) == 200
    assert insisting.status("/api/sessions", PLAIN) == 401


def test_an_ordinary_daemon_behind_a_proxy_lets_nobody_in_without_a_token(serve):
    server = serve("")
    assert server.status("/api/sessions", {}) == 200 and server.status("/metrics", {}) == 404
    assert server.status("/api/sessions", {"X-Forwarded-For": "203.0.113.7"}) == 403


def test_signing_in_at_one_server_holds_at_another(serve):
    first, second, page = serve(), serve(), TLS | {"Origin": f"https://{NAME}"}
    assert first.status("/ui/", TLS) == 303
    cookie = first.client.post("/ui/sign-in", json={"token": first.secret}, headers=page).headers["set-cookie"]
    assert "Secure" in cookie and "HttpOnly" in cookie and first.secret not in cookie
    kept = {"Cookie": cookie.partition(";")[0]}
    assert second.status("/ui/", TLS | kept) == 200 and second.status("/ui/", PLAIN | kept) == 403
    assert second.client.post("/ui/health/retry", json={}, headers=page | kept).status_code == 200
    assert second.client.post("/ui/health/retry", json={}, headers=TLS | kept).status_code == 403


def test_health_gives_away_no_path_or_problem(rig, serve):
    server = serve()
    told = "".join(server.client.get(path, headers=TLS).raise_for_status().text for path in OPEN)
    told += server.ask("GET", "/api/stats").raise_for_status().text
    assert "degraded" in told and not any(each in told for each in (PROBLEM, str(rig.folder), sys.prefix))


def test_with_the_database_away_it_is_unready_and_does_not_say_where_that_is(rig, serve, monkeypatch):
    def away():
        raise OperationalError(None, None, OSError("connection to db.internal failed"))

    server = serve(TEAM + "open_metrics = true")
    monkeypatch.setattr(rig.services.database, "read", away)
    answers = [server.client.get("/ready"), server.client.get("/health"), server.ask("GET", "/api/sessions")]
    answers.append(server.client.post("/ui/sign-in", json={"token": "x"}, headers=TLS | {"Origin": f"https://{NAME}"}))
    assert all(answer.status_code == 503 and "db.internal" not in answer.text for answer in answers)
    assert "holdover_database_up 0" in server.client.get("/metrics").text


@contextmanager
def watching(monkeypatch, *folders):
    """Gives each path under `folders` that is opened or looked at."""
    touched, is_on = [], True

    def note(path):
        if is_on and isinstance(path, str | os.PathLike) and str(path).startswith(tuple(map(str, folders))):
            touched.append(str(path))

    def noting(real):
        return lambda path, *more, **named: note(path) or real(path, *more, **named)

    with monkeypatch.context() as patch:
        for name in ("os.stat", "os.lstat", "os.open", "os.scandir", "os.listdir", "io.open", "builtins.open"):
            module, _, function = name.partition(".")
            patch.setattr(name, noting(getattr(sys.modules[module], function)))
        yield touched
        is_on = False


def walk(rig, server):
    """Every route, page and tool, with the project's folder or a file in it wherever a path can be given."""
    folder, file = str(rig.project), str(rig.project / "notes.py")
    asked = {"project": folder, "cwd": folder, "folder": folder, "path": file, "filePath": file, "ref": REF}
    asked |= {"query": "notes.py", "q": "notes.py"}
    body = asked | {"harness": "openclaw", "sessionKey": "k", "contentSessionId": "k", "transcriptPath": file}
    body |= {"content": "See notes.py", "userMessage": "Fix notes.py", "prompt": "Fix notes.py", "summary": "notes.py"}
    body |= {"tool_name": "Edit", "tool_input": {"file_path": file}, "text": "notes.py", "sessionSummary": "notes.py"}
    body |= {"role": "user", "title": "notes.py", "documentType": "notes", "name": "notes", "to": "any"}
    names = {"key": "k", "session": "1", "session_ref": REF, "record_id": "u1", "name": "s1"}
    routes = [("", route) for router in ROUTERS for route in router.routes]
    routes += [("/ui", route) for module in viewer.ROUTERS for route in module.router.routes]
    for prefix, route in routes:
        path = prefix + route.path_format.format(**dict.fromkeys(route.param_convertors, 1) | names)
        for method in route.methods if not path.endswith(("/stream", "/forget/s1")) else ():
            given = {"params": asked | {"project": ""} if prefix else asked} if method == "GET" else {"json": body}
            assert server.ask(method, path, **given).status_code < 500, path
    for name in schemas.SETS["all"]:
        server.tool(name, f"project={folder}", **body)
    rig.run_jobs()


def test_no_route_page_tool_or_job_looks_at_a_callers_path_or_an_agents_files(rig, serve, monkeypatch):
    (rig.project / "notes.py").write_text("print()")
    server = serve(TEAM + f'[projects]\noff = ["/clients"]\n[signet]\nstaging_root = "{rig.project}"')
    theirs = [rig.project, *(os.path.expanduser(f"~/{name}") for name in (".openclaw", ".claude", ".codex", ".gemini"))]
    with watching(monkeypatch, *theirs) as touched:
        walk(rig, server)
        assert touched == [] and rig.texts("prompt", "k")
        rig.configure("")
        rig.remember("See notes.py")
        assert touched, "an ordinary daemon would have been seen"


def test_what_needs_the_servers_files_is_refused_with_the_reason(serve):
    server, staged = serve(), {"harness": "x", "sessionKey": "k", "transcriptPath": "/tmp/signet/a"}
    for answer in (
        server.ask("GET", "/v1/sessions"),
        server.ask("GET", "/ui/editor"),
        server.ask("POST", "/ui/health/examine"),
        server.ask("POST", "/api/hooks/session-end", json=staged),
    ):
        assert answer.status_code == 403 and "team server" in answer.text


def test_metrics_count_requests_by_template_and_hold_no_names(serve):
    server = serve(TEAM + "open_metrics = true")
    for path in ("/api/sessions/heron/transcript", "/ui/sessions/heron", "/heron"):
        server.ask("GET", path)
    assert not server.tool("memory_search", query="heron")["isError"]
    assert server.status("/metrics", TLS) == 401
    text = server.client.get("/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    counted = {(s.labels["route"], s.labels["status"]) for s in samples if s.name == "holdover_http_requests_total"}
    assert counted >= {("/api/sessions/{key}/transcript", "404"), ("/ui/sessions/{name}", "404"), ("/mcp", "200")}
    values = {sample.name: sample.value for sample in samples}
    assert values["holdover_store_bytes"] > 0 and values["holdover_jobs_failed"] == 0 and "heron" not in text


def test_stopping_fails_readiness_ends_streams_and_lets_a_request_finish(serve, monkeypatch):
    server, begun, may_end, answers = serve(), threading.Event(), threading.Event(), []
    assert server.status("/ready", {}) == 200
    server.stopping.set()
    assert server.status("/ready", {}) == server.status("/api/readiness", {}) == 503
    monkeypatch.setattr(calls, "tool", lambda *_: begun.set() or (may_end.wait(30) and "done"))
    slow = threading.Thread(target=lambda: answers.append(server.tool("memory_search", query="x")))
    closing = threading.Thread(target=server.traffic.close, args=(30,))
    slow.start()
    with server.client.stream("GET", "/stream", headers=server.bearer) as stream:
        lines = stream.iter_lines()
        assert next(lines) and begun.wait(30)
        closing.start()
        list(lines)  # A stream that was cut off would raise.
    assert closing.is_alive()
    may_end.set()
    slow.join(), closing.join()
    assert answers[0]["content"][0]["text"] == "done"


@pytest.mark.databases("postgresql")
@pytest.mark.parametrize("in_time", [True, False])
def test_stopping_lets_a_job_finish_or_gives_it_back(rig, monkeypatch, in_time):
    begun, may_end = threading.Event(), threading.Event()
    monkeypatch.setitem(job_handlers.HANDLERS, "slow", lambda *_: begun.set() or may_end.wait(0.2 if in_time else 30))
    with rig.services.database.write() as connection:
        jobs.enqueue(connection, "slow", "", 0)
    (running := threading.Thread(target=rig.daemon.run_next_job, args=(("slow",),))).start()
    assert begun.wait(30)
    rig.daemon.finish_jobs(30 if in_time else 0)
    assert rig.daemon.run_next_job(("slow",)) > 0
    with rig.services.database.write() as connection:
        taken = jobs.lease_next(connection, rig.clock(), ("slow",), "another server")
        assert not jobs.is_waiting(connection, "slow", "") if in_time else taken.attempts == 1
    may_end.set()
    running.join()


@pytest.mark.parametrize(
    ("peer", "scheme"), [("10.0.0.9", "https"), ("::ffff:10.0.0.9", "https"), ("10.0.1.9", "http")]
)
def test_only_a_trusted_proxy_can_vouch_for_tls(peer, scheme):
    async def app(scope, receive, send):
        await PlainTextResponse(scope["scheme"])(scope, receive, send)

    (config := serving.configured(app, ["10.0.0.0/24"])).load()
    client = httpx.AsyncClient(transport=httpx.ASGITransport(config.loaded_app, client=(peer, 1)))
    assert asyncio.run(client.get(f"http://{NAME}/", headers=TLS)).text == scheme


def test_a_json_line_tells_where_an_exception_came_from_but_not_what_it_said():
    said = "Herons are shy"
    try:
        raise ValueError(said)
    except ValueError:
        record = logging.makeLogRecord({"msg": "at postgresql://ann:hunter2@db/x", "exc_info": sys.exc_info()})
    line = logs._Json().format(record)
    assert json.loads(line)["exception"].endswith("ValueError") and said not in line and "hunter2" not in line


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def test_an_ordinary_daemon_on_any_loopback_address_needs_no_token_and_loads_no_metrics(box):
    box.configure(f'daemon.host = "{"::1" if has_ipv6() else "127.0.0.1"}"')
    assert httpx.get(f"{box.start()}/api/sessions", trust_env=False, timeout=60).status_code == 200
    check = "import sys, holdover.daemon.server, holdover.daemon.web; sys.exit('prometheus_client' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_signal_that_lands_on_another_thread_stops_the_daemon(box):
    box.start()
    daemon = box.daemon()
    # Linux hands a signal that is sent to a thread's id to that thread.
    os.kill(daemon.threads()[2].id if sys.platform == "linux" else daemon.pid, signal.SIGTERM)
    wait_for(lambda: not control.is_locked(box.home))
    assert "stopped" in box.logs()


def test_the_real_server_speaks_tls_logs_json_and_keeps_its_tokens_when_the_file_changes(box):
    certificate, key, host = box.folder / "cert.pem", box.folder / "key.pem", "::1" if has_ipv6() else "127.0.0.1"
    making = (
        f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a -addext subjectAltName=IP:{host}"
    )
    subprocess.run(["openssl", *making.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    box.configure(f'[server]\ncertificate = "{key}"')
    assert "server.certificate" in box.cli("serve", check=False).stderr
    box.configure(f'logs.format = "json"\n[server]\nteam = true\ncertificate = "{certificate}"\nkey = "{key}"')
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in box.cli("serve", "--port", taken.getsockname()[1], check=False).stderr
    made, ended = box.json("token", "create"), []
    running = threading.Thread(target=lambda: ended.append(box.cli("serve", "--host", host)))
    running.start()
    url, bearer = wait_for(lambda: control.health(box.home))["url"], {"Authorization": f"Bearer {made['token']}"}
    with httpx.Client(base_url=url, verify=ssl.create_default_context(cafile=certificate), trust_env=False) as client:
        client.post("/api/memory/remember?x=heron", json={"content": "Herons"}, headers=bearer, timeout=60)
        box.configure("")
        assert client.get("/api/sessions").status_code == 401
        assert client.get("/v1/sessions", headers=bearer).status_code == 403
    box.cli("stop")
    running.join()
    lines = [json.loads(line) for line in ended[0].stderr.splitlines()]
    request = next(line for line in lines if line.get("route") == "/api/memory/remember")
    assert (request["status"], request["token_id"], lines[-1]["message"]) == (200, made["id"], "stopped")
    assert made["token"] not in ended[0].stderr and "heron" not in ended[0].stderr.lower()
