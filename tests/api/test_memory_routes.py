import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support.stored import holding

from holdover.app.wiring import wire
from holdover.memory import saving
from holdover.store.database import new_uid
from holdover.store.memories import Memory

KEY = "sk-ant-api03-" + "Zq7x" * 12


@pytest.fixture
def api(box):
    with httpx.Client(base_url=box.start(), trust_env=False, timeout=60) as client:
        yield client


@pytest.mark.quick
def test_remember_and_recall(api):
    saved = api.post("/api/memory/remember", json={"content": "修复用户身份验证错误", "tags": "auth"}).json()
    assert api.post("/api/memory/remember", json={"content": "修复用户身份验证错误"}).json()["deduped"]
    for query in ("用户身份", "用户"):
        answer = api.post("/api/memory/recall", json={"query": query}).json()
        assert [(each["id"], each["tags"]) for each in answer["results"]] == [(saved["id"], "auth")]
    answer = api.post("/api/memory/recall", json={"query": '"foo (-'}).json()
    assert answer["meta"]["noHits"] and answer["method"] == "keyword" and "switched off" in answer["notice"]


def test_a_private_memory_is_its_agents_alone(api):
    api.post(
        "/api/memory/remember", json={"content": "The herons nest in May", "agentId": "scout", "visibility": "private"}
    )
    for agent, count in (("scout", 1), ("default", 0)):
        assert (
            len(api.post("/api/memory/recall", json={"query": "herons", "agentId": agent}).json()["results"]) == count
        )


def test_a_conversation_is_imported_once_and_searched_by_turn(box, api):
    rows = [
        {
            "session": "a",
            "project": "birds",
            "id": "D1:1",
            "speaker": "A",
            "text": "I saw a heron",
            "time": "2023-05-08",
        },
        {"session": "a", "project": "birds", "id": "D1:2", "speaker": "B", "text": "Lovely"},
        {"session": "a", "project": "fish", "id": "D1:1", "text": "A heron ate my carp"},
        {"session": "bare", "text": "ok"},
        {"session": "bare", "text": "ok"},
        {"text": "no session"},
    ]
    path = box.folder / "talk.jsonl"
    path.write_text("\ufeff" + "".join(json.dumps(row) + "\r\n" for row in rows))
    assert "Imported 5 new events" in box.cli("import", path).stdout
    assert "Imported 0 new events" in box.cli("import", path.rename(box.folder / "moved.jsonl")).stdout
    asked = {"query": "heron", "project": "birds", "kinds": ["turn"], "limit": 10}
    (hit,) = api.post("/api/search", json=asked).json()["hits"]
    assert [hit[name] for name in ("kind", "source_id", "session", "text")] == ["turn", "D1:1", "a", "I saw a heron"]
    assert 0 < hit["score"] <= 1 and "heron" in box.cli("show", hit["id"]).stdout
    assert api.post("/api/search", json=asked | {"project": "unknown"}).json()["hits"] == []


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("memory/remember", b"{}", "content"),
        ("memory/remember", b'{"content": ""}', "content"),
        ("memory/recall", b'{"query": "x", "until": "whenever"}', "until"),
        ("search", b'{"query": ""}', "query"),
        ("search", b'{"query": ', "body"),
        ("search", b"[" * 5000, "body"),
    ],
    ids=range(6),
)
def test_bad_input_is_a_400_that_names_the_field(api, path, body, field):
    answer = api.post(f"/api/{path}", content=body)
    assert answer.status_code == 400 and answer.json()["error"].startswith(field)


def test_a_body_over_the_limit_is_refused(box, api):
    box.configure("[limits]\nrequest_bytes = 2000")
    assert api.post("/api/memory/remember", json={"content": "x" * 5000}).status_code == 413


def test_keys_reach_no_file_and_no_web_page_reaches_memory(box, api):
    api.post("/api/memory/remember", json={"content": f"The key is {KEY}", "tags": [KEY], "who": KEY})
    api.post("/api/memory/recall", json={"query": KEY})
    box.cli("remember", f"Use {KEY} <private>quokka</private>", "--entity", KEY)
    chat = box.chat()
    chat.prompt("<private>a first quokka prompt</private>")
    chat.run("echo quokka", "quokka")
    chat.prompt(f"Use {KEY}")
    chat.run("env", f"KEY={KEY}")
    chat.hooks = False
    chat.reply(f"It is {KEY}")
    box.cli("import", chat.path)
    box.settle()
    assert len(box.json("search", "REDACTED", "--all", "--kind", "memory,turn,tool")) == 5
    assert not any(holding(box.home, text) for text in ("Zq7xZq7x", "zq7xzq7x", "quokka"))
    for path in ("/api/memory/remember", "/api/memory/recall", "/api/search", "/mcp"):
        for headers in ({"Origin": "https://page.example"}, {"Host": "page.example"}):
            assert api.post(path, json={"content": "x", "query": "x"}, headers=headers).status_code == 403


def test_a_big_store_and_a_huge_output_keep_the_injection_small_and_health_answering(box, api):
    """`benchmarks/large_store.py` has the times, at 100,000 memories."""
    services = wire(box.home)
    for first in range(0, 3000, 300):
        with services.database.write() as connection:
            for n in range(first, first + 300):
                memory = Memory(new_uid(), f"Rule {n} " + "is a rule " * 50, n, type=("fact", "constraint")[n % 2])
                saving.save(connection, memory)
    services.database.close()
    box.configure("[context]\nmax_bytes = 100000\nmemories = 100")

    def session():
        chat = box.chat()
        chat.start()
        chat.prompt("Dump the whole table")
        chat.run("dump", "a row of the table\n" * 280_000 + "the last walrus")
        return chat.compact(), box.json("search", "walrus", "--kind", "tool"), box.json("recall", "is a rule")

    with ThreadPoolExecutor() as pool:
        working = pool.submit(session)
        while not working.done():
            assert api.get("/health").json()["status"] == "ok"
    handed, outputs, rules = working.result()
    assert 5000 < len(handed.encode()) <= 9500 and "Dump the whole table" in handed
    assert (len(outputs), len(rules)) == (1, 10)
