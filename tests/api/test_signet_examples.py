"""Each example request of Signet's hooks and sessions API. Only the staging folder is the test's own."""

import json

from support.stored import artifact, artifacts

TALK = "User: How do I set up dark mode?\nAssistant: " + "Use CSS variables for the theme tokens. " * 20
SESSION = {"harness": "claude-code", "sessionKey": "session-uuid", "runtimePath": "plugin"}
SECTIONS = [
    "Global Head (Tier 1)",
    "Thread Heads (Tier 2)",
    "Session Ledger (Last 30 Days)",
    "Open Threads",
    "Durable Notes & Constraints",
    "Temporal Index",
]


def test_session_start(routes):
    optional = {
        "agentId": "optional-signet-agent-id",
        "harnessAgentId": "optional-harness-subagent-id",
        "parentSessionKey": "optional-parent-session-key",
    }
    routes.post("/api/memory/remember", content="Tabs, always", agentId=optional["agentId"])
    answer = routes.hook("session-start", **SESSION, project="/workspace/repo", **optional)
    assert answer["identity"] == {"name": optional["agentId"]} and "Tabs, always" in answer["inject"]
    assert answer["memories"][0]["content"] == "Tabs, always"


def test_a_session_from_its_prompt_to_its_files(box, routes, staging):
    (path := staging / "session-transcript.txt").write_text(TALK)
    question = "How do I set up dark mode?"
    earlier = "Earlier we discussed using CSS variables for theme tokens."
    said = {"userMessage": question, "userPrompt": question, "lastAssistantMessage": earlier}
    assert routes.hook("user-prompt-submit", **SESSION, **said, transcriptPath=str(path))["inject"] == ""

    listed = routes.get("/api/sessions")
    (status,) = listed["sessions"]
    assert (listed["count"], status["key"], status["runtimePath"], status["bypassed"]) == (
        1,
        "session-uuid",
        "plugin",
        False,
    )
    assert status["claimedAt"] < status["expiresAt"]
    for key in ("session-uuid", "session:session-uuid"):
        assert routes.get(f"/api/sessions/{key}") == status
        for enabled in (True, False):
            assert routes.post(f"/api/sessions/{key}/bypass", enabled=enabled) == {
                "key": "session-uuid",
                "bypassed": enabled,
            }

    assert "word for word" in routes.hook("pre-compaction", **SESSION)["summaryPrompt"]
    summary = "Session covered dark mode setup and vim configuration..."
    compacted = routes.hook("compaction-complete", **SESSION, summary=summary, project="/workspace/repo")
    assert compacted == {"success": True, "memoryId": compacted["memoryId"], "contextEpoch": 1}
    (memory,) = routes.post("/api/memory/recall", query="vim configuration")["results"]
    assert (memory["id"], memory["source_id"], memory["project"]) == (compacted["memoryId"], "session-uuid", "repo")

    assert routes.hook("session-end", **SESSION, sessionId="session-uuid", transcriptPath=str(path))["queued"]
    lines = artifact(box.home, "memory/claude-code/transcripts/transcript.jsonl").splitlines()
    assert [json.loads(line)["role"] for line in lines] == ["user", "assistant"]
    transcript = {"sessionKey": "session-uuid", "agentId": "default", "content": TALK.strip()}
    assert routes.get("/api/sessions/session:session-uuid/transcript") == transcript
    assert routes.get("/api/sessions")["count"] == 0
    box.settle()
    manifest = artifact(box.home, "memory/*--manifest.md")
    for kind, text in (("summary", question), ("compaction", summary)):
        ((name, written),) = artifacts(box.home, f"memory/*--*--{kind}.md").items()
        assert text in written and f'{kind}_path: "{name}"' in manifest

    node, compaction, *_ = routes.get("/api/sessions/summaries")["summaries"]
    shown = [node[name] for name in ("kind", "depth", "source_type", "source_ref", "meta_json")]
    assert shown == ["session", 0, "summary", "session-uuid", '{"source":"summary-worker"}']
    assert (compaction["source_type"], compaction["score"]) == ("compaction", 0.95)
    expanded = routes.post(
        "/api/sessions/summaries/expand", id=node["id"], includeTranscript=True, transcriptCharLimit=2000
    )
    assert expanded["node"]["sourceType"] == "summary" and expanded["transcript"]["excerpt"] == TALK.strip()
    assert sorted(child["score"] for child in expanded["children"]) == [0.55, 0.95]
    assert [parent["kind"] for parent in expanded["parents"]] == ["arc"] and expanded["linkedMemories"]


def test_remember_and_recall(routes):
    assert routes.hook("remember", **SESSION, content="User wants dark mode by default")["saved"]
    filters = {"project": "/workspace/repo", "type": "preference", "tags": "ui,editor", "who": "claude-code"}
    asked = {
        **SESSION,
        **filters,
        "query": "user UI preferences",
        "keywordQuery": '"dark mode" OR theme',
        "limit": 5,
        "since": "2026-01-01T00:00:00Z",
        "until": "2026-04-01T00:00:00Z",
        "aggregate": True,
        "aggregateBudget": "small",
        "saveAggregate": True,
        "agentId": "alice",
        "includeRecalled": False,
    }
    nothing = routes.hook("recall", **asked)
    assert [nothing[name] for name in ("results", "memories", "count", "message")] == [
        [],
        [],
        0,
        "No matching memories found.",
    ]
    assert nothing["meta"]["noHits"] and nothing["aggregate"]["stoppedReason"] == "no_evidence"
    saved = routes.post(
        "/api/memory/remember", content="The theme is Nord", agentId="alice", createdAt="2026-02-01", **filters
    )
    found = routes.hook("recall", **asked)
    assert found["aggregate"]["sourceMemoryIds"] == [saved["id"]] and found["aggregate"]["saved"]
    assert found["memories"] == found["results"] and found["count"] == 2 and "Nord" in found["message"]


def test_checkpoint_extract(box, routes, staging):
    rows = [
        {"type": "message", "message": {"role": role, "content": [{"type": "text", "text": TALK[6:]}]}}
        for role in ("user", "toolResult")
    ]
    (path := staging / "session.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    asked = {
        **SESSION,
        "harness": "openclaw",
        "agentId": "agent-id",
        "project": "/workspace/repo",
        "transcriptPath": str(path),
    }
    queued = routes.hook("session-checkpoint-extract", **asked)
    assert queued["queued"] and routes.hook("session-checkpoint-extract", **asked) == {"skipped": True}
    box.settle()
    node = routes.post("/api/sessions/summaries/expand", id=queued["jobId"], agentId="agent-id")["node"]
    assert (node["sourceType"], node["score"]) == ("checkpoint", 0.85) and "dark mode" in node["content"]
    assert routes.get("/api/sessions/session-uuid", agent_id="agent-id")["runtimePath"] == "plugin"
    assert not artifacts(box.home, "memory/*--summary.md")


def test_synthesis(box, routes):
    assert routes.get("/api/hooks/synthesis/config")["model"] == "projection"
    routes.post("/api/memory/remember", content="Never push to main", type="constraint", agentId="optional-agent-id")
    box.settle()
    whose = {"agentId": "optional-agent-id", "sessionKey": "optional-session-key"}
    made = routes.post("/api/hooks/synthesis", **whose)
    head = "agents/optional-agent-id/MEMORY.md"
    assert [line[3:] for line in made["prompt"].splitlines() if line.startswith("## ")] == SECTIONS
    assert made["model"] == "projection" and made["indexBlock"] in made["prompt"] == artifact(box.home, head)
    assert "Never push" in made["prompt"] and "Never push" not in routes.post("/api/hooks/synthesis")["prompt"]
    routes.post("/api/hooks/synthesis/complete", 409, **whose | {"sessionKey": "another"}, content="# Mine")
    assert routes.post("/api/hooks/synthesis/complete", **whose, content="# Memory\n\n...") == {"success": True}
    backup = artifact(box.home, "memory/MEMORY.backup-*")
    assert (artifact(box.home, head), backup) == ("# Memory\n\n...", made["prompt"])


def test_session_search(routes):
    said = "keep the Juniper EX4300 VLAN audit focused on trunk ports"
    where = {"agentId": "nicholai", "project": "/workspace/repo"}
    for key in ("agent:nicholai:main", "other", "optional-specific-session"):
        routes.hook("user-prompt-submit", sessionKey=key, userMessage=said, **where)
    asked = {"query": "Juniper trunk ports", "currentSessionKey": "agent:nicholai:subagent:abc123", "limit": 5, **where}

    def keys(**changed):
        return sorted(hit["sessionKey"] for hit in routes.post("/api/sessions/search", **asked | changed)["hits"])

    assert keys(sessionKey="optional-specific-session") == ["optional-specific-session"]
    assert keys(currentSessionKey="other") == ["agent:nicholai:main", "optional-specific-session"]
    assert len(keys(currentSessionKey="x", limit=0)) == 1
    (hit,) = routes.post("/api/sessions/search", **asked)["hits"]
    assert (hit["sessionKey"], hit["project"], hit["excerpt"]) == ("agent:nicholai:main", "/workspace/repo", said)
    assert hit["rank"] < 0 and hit["updatedAt"].endswith("Z")
