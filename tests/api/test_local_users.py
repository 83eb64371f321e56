"""A caller without a token must be the daemon's own user. Where that cannot be checked, it is not let in."""

import os
import socket
import subprocess
import sys
import threading

import psutil
import pytest
from starlette.testclient import TestClient

from holdover.access import tokens
from holdover.api import guard, peers, standalone
from holdover.api.bodies import Limits
from holdover.api.editor import EditorContext
from holdover.api.peers import Peer
from holdover.cli import ui
from holdover.daemon import calls, control, web
from holdover.daemon.web import ROUTERS
from holdover.editor.operations import Editor
from holdover.events import MINUTE

ORIGIN = {"Origin": "http://127.0.0.1:37777"}
HEALTH = {"status": "ok", "problems": [], "version": "1", "pid": 1, "port": 37777, "uptime": 1}


@pytest.fixture
def ends():
    """The client's and the server's end of a real connection."""
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        yield client.getsockname(), server.getsockname()


@pytest.fixture
def as_on_macos(monkeypatch):
    monkeypatch.setattr(peers, "_kernel_names_owners", lambda: False)


@pytest.fixture
def unavailable(as_on_macos, monkeypatch):
    def refuse(*_):
        raise psutil.AccessDenied

    monkeypatch.setattr(psutil.Process, "net_connections", refuse)


@pytest.fixture
def client(rig):
    app = web.assemble(rig.daemon, lambda: HEALTH, threading.Event())
    return TestClient(app, ORIGIN["Origin"], client=("127.0.0.1", 50000), follow_redirects=False)


@pytest.fixture
def viewer_url(rig, monkeypatch):
    """Returns what `holdover ui` would open."""
    answers = calls.on_socket(rig.daemon, lambda: HEALTH, lambda services, request, calls: None)
    monkeypatch.setattr(control, "start", lambda home: HEALTH | {"url": ORIGIN["Origin"]})
    monkeypatch.setattr(control, "call", lambda home, name: answers[name]({}))
    return lambda: ui.viewer_url(rig.home)


def sign_in(client, url):
    return client.post("/ui/sign-in", json={"code": url.partition("code=")[2]}, headers=ORIGIN)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux names a socket's user")
def test_linux_names_the_callers_user(ends, monkeypatch, viewer_url):
    assert peers.identify(*ends) is Peer.SAME_USER
    assert peers._listed_owner(ends[0], ends[1][1]) == os.geteuid()
    assert viewer_url() == "http://127.0.0.1:37777/ui/"
    monkeypatch.setattr(os, "geteuid", lambda: 54321)
    assert peers.identify(*ends) is Peer.OTHER_USER


def test_elsewhere_the_caller_is_found_among_the_users_own_processes(as_on_macos, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        program = f"import socket; socket.create_connection({server.getsockname()}).recv(1)"
        with subprocess.Popen([sys.executable, "-c", program]), server.accept()[0] as accepted:
            ours, theirs = accepted.getsockname(), accepted.getpeername()
            assert peers.identify(theirs, ours) is Peer.SAME_USER
            assert peers.identify(("127.0.0.2", theirs[1]), ours) is Peer.UNKNOWN
            monkeypatch.setattr(os, "geteuid", lambda: 54321)
            assert peers.identify(theirs, ours) is Peer.UNKNOWN


def test_another_user_is_refused_even_where_local_users_are_trusted(rig, client, monkeypatch):
    monkeypatch.setattr(peers, "identify", lambda *_: Peer.OTHER_USER)
    rig.configure("[auth]\ntrust_local_users = true")
    answer = client.get("/api/sessions")
    assert (answer.status_code, answer.json()) == (403, {"error": "the caller is another user"})


def test_without_the_check_every_route_but_health_needs_a_token(unavailable, ends, client, monkeypatch):
    assert peers.identify(*ends) is Peer.UNKNOWN
    monkeypatch.setattr(psutil, "pids", lambda: [os.getpid()])
    routes = [(method, route.path) for router in ROUTERS for route in router.routes for method in route.methods]
    for method, path in [*routes, ("POST", "/mcp"), ("GET", "/openapi.json")]:
        answer = client.request(method, path)
        if path in guard.HEALTH_ROUTES:
            assert answer.status_code == 200, path
        else:
            assert answer.status_code == 401, path
            assert "auth.trust_local_users" in answer.json()["error"]


def test_without_the_check_a_token_or_the_setting_lets_a_client_in(unavailable, rig, client):
    with rig.services.database.write() as connection:
        _, secret = tokens.create(connection, "ci", "default", "", ["recall"], rig.clock())
    assert client.get("/api/sessions", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
    rig.configure("[auth]\ntrust_local_users = true")
    assert client.get("/api/sessions").status_code == 200
    rig.configure("[auth]\ntrust_local_users = true\nrequire_token = true")
    assert client.get("/api/sessions").status_code == 401


def test_ui_signs_the_browser_in_to_the_pages_alone(unavailable, rig, client, viewer_url):
    assert client.get("/ui/memory").headers["location"].startswith("/ui/sign-in")
    assert "holdover ui" in client.get("/ui/sign-in").text
    url = viewer_url()
    assert "data-at-once" in client.get(url).text
    cookie = sign_in(client, url).headers["set-cookie"].partition(";")[0]
    assert client.get("/ui/memory").status_code == 200
    assert client.get("/api/sessions", headers={"Cookie": cookie}).status_code == 401
    rig.configure("[auth]\nrequire_token = true")
    assert client.get("/ui/memory").status_code == 303


def test_a_code_works_once_and_not_for_long(unavailable, rig, client, viewer_url):
    used, old = viewer_url(), viewer_url()
    assert sign_in(client, used).status_code == 200
    assert sign_in(client, used).status_code == 403
    rig.time += 6 * MINUTE
    assert "Run `holdover ui` again" in sign_in(client, old).json()["error"]


@pytest.mark.parametrize(("trusts", "status"), [(False, 403), (True, 200)])
def test_without_the_check_the_editors_own_server_needs_the_setting(unavailable, tmp_path, trusts, status):
    (tmp_path / "agents").mkdir()
    editing = EditorContext(lambda: Editor(tmp_path, {}), lambda: None)
    app = standalone.make_app(editing, Limits(1024, 10), None, trust_local_users=trusts)
    client = TestClient(app, ORIGIN["Origin"], client=("127.0.0.1", 50000))
    assert client.get("/health").status_code == 200
    answer = client.get("/v1/sessions")
    assert answer.status_code == status
    assert trusts or "auth.trust_local_users" in answer.json()["error"]
