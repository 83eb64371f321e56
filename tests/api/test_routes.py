from urllib.parse import quote

import httpx
import pytest


@pytest.fixture
def client(box):
    with httpx.Client(base_url=box.start(), trust_env=False, timeout=30) as client:
        yield client


def test_checkpoints_are_served_by_project_and_by_session(box, client, tmp_path):
    for key in ("a/b c", "other"):
        box.send({"hook_event_name": "UserPromptSubmit", "session_id": key, "cwd": str(box.project), "prompt": "go"})
        box.cli("checkpoint", "token=Zq7vN2pX9wLk", "--session", key)
    (tmp_path / "link").symlink_to(box.project)
    body = client.get("/api/checkpoints", params={"project": str(tmp_path / "link"), "limit": 1}).json()
    (row,) = body["checkpoints"]
    assert (body["count"], row["session_key"], row["trigger"], row["prompt_count"]) == (1, "other", "explicit", 1)
    assert row["project_normalized"] == str(box.project) and "token=[REDACTED]" in row["digest"]
    assert client.get(f"/api/checkpoints/session:{quote('a/b c')}").json()["count"] == 1
    assert client.get("/api/checkpoints", params={"project": "/no\0where"}).json() == {"checkpoints": [], "count": 0}


def test_bad_requests_name_their_cause(client):
    missing, wrong = client.get("/api/checkpoints"), client.get("/api/checkpoints?project=/a&limit=x")
    assert (missing.status_code, wrong.status_code) == (400, 400)
    assert missing.json()["error"].startswith("project") and wrong.json()["error"].startswith("limit")
    assert client.get("/api/checkpoints/nobody").status_code == 404


def test_a_web_page_is_refused(client):
    assert client.get("/health").json()["status"] == "ok"
    for headers in ({"Host": "example.com"}, {"Origin": "https://example.com"}, {"Origin": "http://localhost:1"}):
        assert client.get("/health", headers=headers).status_code == 403
