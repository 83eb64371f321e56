"""Team mode as its users meet it: the real commands, hooks and daemons."""

import json
from contextlib import ExitStack, closing

import pytest
from support.claude import files_holding, git
from support.sandbox import Sandbox, wait_for
from support.team import REMOTE, REPOSITORY

MEMORY = "Invoices are numbered by the ledger service, never by the shop"


@pytest.fixture
def homes(tmp_path):
    with ExitStack() as stack:
        server, ann, ben = (stack.enter_context(closing(Sandbox(tmp_path / name))) for name in ("server", "ann", "ben"))
        server.configure("[server]\nteam = true\n")
        for home in (ann, ben):
            git(home.project, "remote", "add", "origin", REMOTE)
        yield server, server.start(), ann, ben


def token(server, member):
    return server.json("token", "create", "--agent", member)


def test_two_people_connect_share_work_together_and_leave(homes):
    server, url, ann, ben = homes
    assert "holdover connect" in ann.cli("share", check=False).stderr
    ann.cli("remember", MEMORY, "--type", "constraint")
    secret = token(server, "ann")["token"]
    assert f"Connected to {url} as ann." in ann.cli("connect", url, stdin=f"{secret}\n".encode()).stdout
    ben.environment["HOLDOVER_TOKEN"] = token(server, "ben")["token"]
    ben.cli("connect", url)
    (kept,) = files_holding(ann.home.path, secret)
    assert kept.stat().st_mode & 0o077 == 0

    for home in (ann, ben):
        assert f"Sharing {REPOSITORY}" in home.cli("share").stdout
    assert MEMORY in ben.cli("recall", "who numbers invoices").stdout
    ann.cli("message", "@ben", "The ledger is down until noon")
    ann.cli("task", "add", "Retry the invoice job", "--to", "@ben")
    ben.start()
    handed = ben.chat().start()
    assert all(each in handed for each in (MEMORY, "@ann", "The ledger is down", "Retry the invoice job")), handed
    assert f"Team: {url}, as ben" in ben.cli("status").stdout

    ann.cli("forget", "--text", "ledger service", "--yes")
    assert MEMORY not in server.cli("export").stdout
    wait_for(lambda: MEMORY not in ben.cli("export").stdout, pause=0.5)
    ann.cli("share", "--off")
    assert "Retry the invoice job" not in server.cli("export").stdout
    ann.cli("disconnect")
    assert not files_holding(ann.home.path, secret) and ann.json("status")["team"] is None


def test_after_a_revoked_token_doctor_names_the_remedy_and_a_new_one_sends_what_waited(homes):
    server, url, ann, _ = homes
    first = token(server, "ann")
    assert "Check the URL" in ann.cli("connect", f"{url}/wrong", stdin=first["token"].encode(), check=False).stderr
    ann.cli("connect", url, stdin=first["token"].encode())
    ann.cli("share")
    server.cli("token", "revoke", first["id"])
    ann.cli("remember", MEMORY)
    assert "wrong or revoked" in ann.cli("sync", check=False).stderr
    assert "`holdover connect` again" in ann.cli("doctor", check=False).stdout
    assert json.loads(ann.cli("status", "--json").stdout)["team"]["projects"][0]["waiting"] == 1
    ann.cli("connect", url, stdin=token(server, "ann")["token"].encode())
    assert MEMORY in server.cli("export").stdout and not ann.json("status")["problems"]
