"""The specification's routes, on real servers."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.editor_server import serving
from support.openclaw_state import AT, REF, State, chain, snapshot
from support.sandbox import Sandbox

MESSAGES = f"/v1/sessions/{REF}/messages"
NOTE = {"insert": {"position": "after", "anchor_record_id": "a1"}, "message": {"role": "user", "content": "A note."}}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Two on one state folder. The second is public, though only on loopback."""
    box = Sandbox(tmp_path_factory.mktemp("alone"))
    box.environment["HOLDOVER_LIMITS__REQUEST_BYTES"] = "50000"
    path = State(box.folder / "data").path
    public = ("--public", "--host", "127.0.0.1", "--allow-host", "agent.example")
    with serving(box, path) as first, serving(box, path, *public) as second:
        yield path, first, second
    assert not box.home.path.exists()


@pytest.fixture
def state(servers):
    state = State(servers[0])
    state.folder.index.write_text("{}")
    return state


@pytest.fixture
def client(servers):
    return servers[1]


def test_reads_have_exactly_the_specified_fields(state, client):
    path = state.add(displayName="discord:1#general", groupChannel="#general")
    state.add(ref="agent:main:matrix:room/7", updatedAt=1773548639043)
    for route in ("/health", "/v1/health"):
        assert client.get(route).json() == {"ok": True, "service": "container-session-api"}
    about = {"session_ref": REF, "active_session_id": path.stem}
    listed = about | {"display_name": "discord:1#general", "group_channel": "#general"}
    listed |= {"updated_at": 1773548639042, "message_count": 8}
    assert client.get("/v1/sessions?channel=GENERAL").json() == {"sessions": [listed]}
    (latest,) = client.get("/v1/sessions?limit=1").json()["sessions"]
    assert client.get(f"/v1/sessions/{latest['session_ref']}").json()["message_count"] == 8
    assert client.get(f"/v1/sessions/{REF}").json() == listed | {"session_file": str(path)}
    answer = client.get(MESSAGES).json()
    first = {"record_id": "u1", "parent_id": "m0", "role": "user", "content": "hello one", "timestamp": AT}
    messages = answer.pop("messages")
    assert (answer, messages[0]) == (about, first | {"synthetic": False})
    assert [each["role"] for each in messages[3:5]] == ["assistant", "toolResult"]


def test_writes_answer_as_specified_and_honour_the_expected_id(state, client):
    ids = [state.add().stem]

    def write(method, path, **body):
        stale = client.request(method, path, json=body | {"expected_session_id": "another"})
        assert stale.status_code == 409 and ids[-1] in stale.json()["error"]
        answer = client.request(method, path, json=body | {"expected_session_id": ids[-1], "actor": "me"}).json()
        ids.append(state.transcript().stem)
        (record,) = state.folder.edits.glob(f"*/{answer.pop('edit_id')}.json")
        assert json.loads(record.read_bytes())["actor"] == "me"
        common = {"ok": True, "session_ref": REF, "previous_session_id": ids[-2], "active_session_id": ids[-1]}
        assert {name: answer.pop(name) for name in common} == common
        return answer

    inserted = write("POST", MESSAGES, **NOTE)
    new = client.get(MESSAGES).json()["messages"][2]
    assert inserted == {"created_record_id": new["record_id"]} and (new["parent_id"], new["synthetic"]) == ("a1", True)
    assert write("PATCH", f"{MESSAGES}/a1", content="Changed.", role="assistant") == {"updated_record_id": "a1"}
    assert write("DELETE", f"{MESSAGES}/u3", cascade="none") == {"deleted_record_ids": ["u3"]}
    assert client.delete(f"{MESSAGES}/a2").json()["deleted_record_ids"] == ["a2", "r1", "a3", "a4"]
    assert len(set(ids)) == 4 and all((state.folder.sessions / f"{each}.jsonl").exists() for each in ids)


def test_dry_run_shows_changes_and_warnings_and_writes_nothing(state, client):
    path = state.add()
    before = snapshot(state.path)
    answer = client.delete(f"{MESSAGES}/r1?dry_run=true&cascade=none").json()
    assert (answer["dry_run"], answer["edit_id"], answer["active_session_id"]) == (True, None, path.stem)
    assert answer["changes"][0]["before"] == "the sky is green" and "no result" in answer["warnings"][0]
    assert client.post(MESSAGES, json=NOTE | {"dry_run": True}).json()["changes"][0]["after"] == "A note."
    assert snapshot(state.path) == before


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "/v1/sessions/nobody", None, 404, "no session"),
        ("GET", "/v1/sessions/..%2F..%2Fetc%00/messages", None, 404, "no session"),
        ("GET", "/v1/sessions?limit=-1", None, 400, "limit"),
        ("PATCH", f"{MESSAGES}/zz", {"content": "x"}, 404, "no message"),
        ("PATCH", f"{MESSAGES}/a1", {"content": ["x"]}, 400, "content"),
        ("PATCH", f"{MESSAGES}/a1", {"content": "x", "role": "user"}, 400, "role"),
        ("PATCH", f"{MESSAGES}/a1", {"content": "x" * 60_000}, 413, "limit"),
        ("DELETE", f"{MESSAGES}/a1", {"cascade": "all"}, 400, "cascade"),
        ("DELETE", f"{MESSAGES}/a1", {"reason": "x" * 60_000}, 413, "limit"),
        ("DELETE", f"{MESSAGES}/a1?expected_session_id=old", None, 409, "expected_session_id"),
        ("POST", MESSAGES, NOTE | {"message": {"role": "toolResult", "content": "x"}}, 400, "role"),
        ("POST", MESSAGES, NOTE | {"insert": {"position": "middle"}}, 400, "position"),
        ("POST", MESSAGES, NOTE | {"insert": {"position": "before"}}, 400, "anchor"),
        ("POST", MESSAGES, NOTE | {"insert": {"position": "after", "anchor_record_id": "zz"}}, 400, "anchor"),
        ("POST", MESSAGES, [], 400, "not an object"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_bad_request_names_its_cause_and_writes_nothing(state, client, method, path, body, status, cause):
    state.add()
    before = snapshot(state.path)
    answer = client.request(method, path, json=body)
    assert answer.status_code == status and cause in answer.json()["error"]
    assert snapshot(state.path) == before


def test_unreadable_index_is_503_and_a_session_in_sqlite_501(state, client):
    State(state.path, "new").add_to_database(ref="agent:new:main")
    state.folder.index.write_text("{")
    for answer in (client.get("/v1/sessions"), client.post(MESSAGES, json=NOTE)):
        assert answer.status_code == 503 and "sessions.json cannot be read" in answer.json()["error"]
    assert state.folder.index.read_text() == "{"
    assert len(client.get("/v1/sessions/agent:new:main/messages").json()["messages"]) == 8
    answer = client.post("/v1/sessions/agent:new:main/messages", json=NOTE)
    assert answer.status_code == 501 and "SQLite" in answer.json()["error"]
    State(state.path, "new").folder.database.unlink()


@pytest.mark.parametrize(
    ("headers", "statuses"),
    [
        ({"Origin": "http://page.example"}, [403, 403]),
        ({"Host": "page.example"}, [403, 403]),
        ({"Host": "agent.example:8080"}, [403, 200]),
        ({"Host": "editor"}, [403, 200]),
        ({"Host": "192.0.2.7:37778"}, [403, 200]),
    ],
)
def test_web_pages_are_refused_and_other_hosts_need_the_flag(servers, state, headers, statuses):
    assert [each.get("/v1/sessions", headers=headers).status_code for each in servers[1:]] == statuses


def test_200_edits_from_8_clients_over_4_sessions_and_2_servers_lose_none(servers, state):
    refs = [f"agent:main:busy{n}" for n in range(4)]
    for ref in refs:
        state.add(ref=ref)

    def work(number):
        sent = []
        for turn in range(25):
            ref, words = refs[(number + turn) % 4], f"edit {number}.{turn}"
            body = {"insert": {"position": "end"}, "message": {"role": "assistant", "content": words}}
            answer = servers[1 + number % 2].post(f"/v1/sessions/{ref}/messages", json=body)
            assert answer.status_code == 200, answer.text
            sent.append((ref, words))
        return sent

    with ThreadPoolExecutor(8) as clients:
        sent = [each for part in clients.map(work, range(8)) for each in part]
    kept = [(ref, row["message"]["content"][0]["text"]) for ref in refs for row in chain(state.transcript(ref))[10:]]
    assert len(kept) == 200 and sorted(kept) == sorted(sent)
    assert len(list(state.folder.edits.glob("agent_main_busy*/*.json"))) == 200
