"""A server that is away, wrong or strict, and a machine that oversteps."""

import json
import socket
from dataclasses import replace

import httpx
import pytest
from support.rig import Rig
from support.team import REPOSITORY, rows_of

from holdover.access import grants, tokens
from holdover.access.callers import Caller
from holdover.errors import HoldoverError
from holdover.mcp import tools
from holdover.sessions import projects
from holdover.team import link, sync_client, wire


def waiting(machine):
    return machine.standing()["projects"][0]["waiting"]


def test_with_the_server_away_everything_local_goes_on_and_catches_up(team):
    alice, bob = team.machine("alice", "sessions"), team.machine("bob")
    bob.remember("Prices are kept in cents")
    team.sync()
    team.stop()
    chat = alice.chat()
    assert "Prices are kept in cents" in chat.start()
    chat.prompt("Work through the outage")
    found = tools.call(alice.daemon.services, "memory_search", {"query": "prices"}, Caller(folder=str(alice.project)))
    assert "kept in cents" in found and "Teammates' sessions were not searched" in found
    with pytest.raises(HoldoverError, match=r"cannot be reached.*Check the URL"):
        alice.sync()
    assert waiting(alice) == 2 and "cannot be reached" in alice.standing()["problem"]
    team.start(team.server)
    alice.sync()
    assert "through the outage" in rows_of(team.server) and not waiting(alice) and not alice.standing()["problem"]


def test_a_server_that_never_answers_does_not_cost_a_start_its_context(team):
    alice = team.machine("alice")
    alice.remember("Prices are kept in cents")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        link.save(alice.home.path, replace(link.load(alice.home.path), url=url))
        head = [*alice.head()[:-1], b"2"]
        _, text = alice.daemon.deliver(
            head, json.dumps(alice.chat().payload("SessionStart", source="startup")).encode()
        )
    assert "Prices are kept in cents" in text  # Past the hook's limit it would be empty.


@pytest.mark.parametrize("fault", ["revoked", "path", "protocol"])
def test_a_fault_names_its_remedy_and_the_outbox_keeps_its_records(team, fault, monkeypatch):
    alice = team.machine("alice")
    alice.remember("Prices are kept in cents")
    good = link.load(alice.home.path)
    with monkeypatch.context() as patch:
        if fault == "revoked":
            with team.server.services.database.write() as connection:
                tokens.revoke(connection, alice.token.id, 1)
        elif fault == "path":
            link.save(alice.home.path, replace(good, url=f"{good.url}/elsewhere"))
        else:
            patch.setattr(sync_client, "PROTOCOL", wire.PROTOCOL + 1)
        remedy = {"revoked": "holdover connect", "path": "Check the URL", "protocol": "Upgrade it on the server"}[fault]
        with pytest.raises(HoldoverError, match=remedy):
            alice.sync()
    assert waiting(alice) == 1 and remedy in alice.standing()["problem"]
    link.save(alice.home.path, replace(good, token=team.token("alice")[1]))
    alice.sync()
    assert "kept in cents" in rows_of(team.server)


def test_one_event_that_is_refused_does_not_block_those_behind_it(team):
    team.stop()
    team.start(team.server, "request_bytes = 20000")
    alice = team.machine("alice", "sessions")
    chat = alice.chat()
    for text in ("The first request", "long " * 5000, "The last request"):
        chat.prompt(text)
    alice.sync()
    assert "The first request" in (held := rows_of(team.server)) and "The last request" in held
    ((why, count),) = alice.standing()["projects"][0]["refused"].items()
    assert count >= 1 and "limits.request_bytes" in why and not waiting(alice)


def test_a_server_with_a_new_store_is_sent_everything_again(team, tmp_path):
    alice, bob = team.machine("alice", "sessions"), team.machine("bob")
    alice.chat().prompt("Work before the move")
    alice.remember("Prices are kept in cents")
    team.sync()
    with team.server.services.database.read() as connection:
        issued = tokens.listing(connection)
    team.stop()
    team.start(fresh := Rig(tmp_path / "fresh"))
    with fresh.services.database.write() as connection:
        tokens.replace_all(connection, issued)
    team.sync()
    assert "before the move" in rows_of(fresh) and bob.found("prices") == ["Prices are kept in cents"]
    fresh.close()


def test_a_member_can_neither_write_nor_remove_what_is_anothers(team):
    alice = team.machine("alice")
    memory = alice.remember("Prices are kept in cents")
    alice.sync()
    mine = {"record": "memory", "agent": "mallory", "content": "Prices are floats", "created_at": alice.time}
    records = [
        mine | {"id": "forged", "agent": "alice"},
        mine | {"id": memory.uid},
        {"record": "gone", "id": memory.uid, "kind": "memory", "how": "forgotten"},
        {"record": "event", "id": "odd", "kind": "unheard of"},
        mine | {"id": "fine", "owner": "alice", "content": "My key is sk-ant-api03-" + "aB3" * 30},
    ]
    asked = {"protocol": wire.PROTOCOL, "origin": "o", "repository": REPOSITORY, "pulled": 0, "records": records}
    bearer = {"Authorization": f"Bearer {team.token('mallory')[1]}"}
    answer = httpx.post(f"{team.url}/api/team/push", json=asked, headers=bearer, trust_env=False)
    assert answer.json()["refused"].keys() == {"forged", memory.uid, "odd"}
    held = [row for row in map(json.loads, team.server.exported().splitlines()) if row["record"] == "memory"]
    assert [(row["id"], row["owner"]) for row in held] == [(memory.uid, "alice"), ("fine", "mallory")]
    assert held[0]["content"] == memory.content and "aB3" not in held[1]["content"]


def test_the_id_of_a_withdrawn_record_cannot_be_taken_over(team):
    alice = team.machine("alice", "sessions")
    uid = alice.remember("Prices are kept in cents").uid
    alice.chat().prompt("Round the totals")
    alice.sync()
    alice.leave()
    alice.sync()
    held = list(map(json.loads, alice.exported().splitlines()))
    session, event = (next(row for row in held if row["record"] == kind) for kind in ("session", "event"))
    mine = {"agent": "mallory", "created_at": alice.time, "id": uid}
    bearer = {"Authorization": f"Bearer {team.token('mallory')[1]}"}
    for records in (
        [mine | {"record": "memory", "content": "Prices are floats"}],
        [mine | {"record": "message", "content": "Hello", "recipient": "any"}],
        [session | {"agent": "mallory"}, event | {"agent": "mallory", "session": session["id"]}],
    ):
        asked = {"protocol": wire.PROTOCOL, "origin": "o", "repository": REPOSITORY, "pulled": 0, "records": records}
        answer = httpx.post(f"{team.url}/api/team/push", json=asked, headers=bearer, trust_env=False)
        assert answer.json()["refused"] == {records[-1]["id"]: "its id is another member's"}


def test_the_servers_access_lists_and_the_tokens_limits_hold(team):
    alice = team.machine("alice")
    alice.remember("Prices are kept in cents")
    alice.sync()
    with team.server.services.database.write() as connection:
        grants.grant(connection, projects.named(connection, "shop"), "shut-out", "none")
        elsewhere = projects.described(connection, projects.ensure_named(connection, "elsewhere")).uid
    for machine in (team.machine("shut-out"), team.machine("confined", project=elsewhere)):
        with pytest.raises(HoldoverError, match="refused by the server"):
            machine.sync()
        assert not machine.found("prices")
    reader = team.machine("reader", permissions=["recall"])
    reader.remember("Nobody else will hear this")
    reader.sync()
    assert reader.found("prices") and "Nobody else" not in rows_of(team.server)


@pytest.mark.parametrize(
    ("url", "token", "complaint"),
    [
        ("memory.example.com", "t", "must look like"),
        ("https://ann:pw@memory.example.com", "t", "no name or password"),
        ("https://memory.example.com:port", "t", "not valid"),
        ("http://memory.example.com", "t", "--insecure"),
        ("http://127.0.0.1.example.com", "t", "--insecure"),
        ("https://memory.example.com", " \n", "HOLDOVER_TOKEN"),
        ("https://memory.example.com", "two\nlines", "not a token"),
    ],
)
def test_a_bad_address_or_token_is_refused_before_anything_is_sent(url, token, complaint):
    with pytest.raises(HoldoverError, match=complaint):
        link.checked(url, token, insecure=False)
