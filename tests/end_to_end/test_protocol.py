"""The agent session protocol through the real daemon, commands, MCP client and Claude Code."""

import json
import sys
from contextlib import closing

import anyio
from mcp import Client, StdioServerParameters
from support.api import Api
from support.claude_code import ClaudeCode
from support.model_server import text_of, use

from holdover.compat.agent_protocol.operations import OPERATIONS
from holdover.mcp import schemas

CHECKPOINT = {
    "memories": [
        {
            "content": "The user wants PostgreSQL in every environment",
            "memoryType": "preference",
            "importance": 4,
            "confidence": 5,
            "entities": ["PostgreSQL"],
        }
    ],
    "sessionSummary": "Settled on the database. Unresolved: staging has none yet.",
    "dedup": True,
    "agentRunId": "run_abc123",
}


def test_two_agents_play_the_whole_lifecycle(box):
    async def call(client, name, **arguments):
        result = await client.call_tool(name, arguments)
        assert not result.is_error, result
        return result.content[0].text if name == "read_memories" else json.loads(result.content[0].text)

    async def play():
        command = ["-m", "holdover", "mcp", "--tools", "all", "--agent", "ann"]
        stdio = StdioServerParameters(command=sys.executable, args=command, env=box.environment, cwd=box.project)
        async with Client(stdio) as ann, Client(f"{url}/mcp?tools=all&agent_id=bob&project={box.project}") as bob:
            assert {tool.name for tool in (await ann.list_tools()).tools} >= set(OPERATIONS)
            assert (await call(bob, "session_start"))["isFirstConnection"]
            first = await call(ann, "session_start", agentRunId="run_abc123")
            assert first["isFirstConnection"] and first["documents"][0]["content"] == "You look after the shop."

            turn = await call(ann, "ingest_turn", role="user", content="Never run migrations on Fridays.")
            assert [each["type"] for each in turn["signals"]] == ["constraint"]
            assert (await call(ann, "search_memories", query="backups"))["memories"] == []
            rule = await call(
                ann, "write_memory", content="Backups stay in the EU", memoryType="constraint", importance=5
            )
            task = await call(ann, "create_task", title="Give staging a database", assignedTo="bob")
            await call(ann, "send_message", to="bob", content="The schema is in db/")
            await call(ann, "write_document", documentType="runbook", content="1. Migrate")
            saved = await call(ann, "context_checkpoint", **CHECKPOINT)
            await call(ann, "add_link", sourceId=rule["id"], targetId=saved["memories"][0]["id"])
            assert (await call(ann, "session_track"))["checkpointed"]

            start = await call(bob, "session_start", mode="handoff", documents=["runbook"])
            context = {name: [each["id"] for each in found] for name, found in start["sessionContext"].items()}
            assert context == {
                "recentSessions": [saved["summaryId"]],
                "importantFacts": [saved["memories"][0]["id"]],
                "activeTasks": [task["id"]],
                "constraints": [rule["id"]],
                "pinned": [],
            }
            assert [(each["from"], each["content"]) for each in start["pendingMessages"]] == [
                ("ann", "The schema is in db/")
            ]
            assert start["recentAgents"][0]["lastSessionSummary"] == CHECKPOINT["sessionSummary"]
            assert start["changesSinceLastSession"]["newTasks"] == 1 and start["documents"][0]["from"] == "ann"
            assert "wants PostgreSQL" in await call(bob, "read_memories", ids=[rule["id"]])
            assert (await call(bob, "update_task", taskId=task["id"], claim=True))["claimedBy"] == "bob"
            assert (await bob.call_tool("session_start", {"mode": "fast"})).is_error

    url = box.start()
    box.cli("doc", "write", "soul", "-", stdin=b"You look after the shop.\n")
    anyio.run(play)
    assert "in progress, with bob: Give staging" in box.cli("task").stdout

    with closing(Api(box)) as api:
        where = {"project": str(box.project), "agentId": "bob"}
        answer = api.client.post("/api/protocol/session_start", json=where | {"maxResponseChars": 900})
        assert len(answer.text) <= 900 and answer.json()["trimmed"]
        api.post("/api/protocol/update_task", 409, taskId="t1", claim=True, agentId="eve")
        api.post("/api/protocol/write_document", 403, documentType="soul", content="Mine", person=True, **where)
        assert "'handoff'" in api.post("/api/protocol/session_start", 400, mode="fast")["error"]
        box.cli("vault", "access", "bob", "manage")
        assert api.post("/api/protocol/write_document", documentType="soul", content="Mine", **where)["version"] == 2
        assert api.post("/api/protocol/read_memories", ids=["m1"], agentId="ann")["memories"][0]["shortId"] == "m1"


def test_a_message_from_the_terminal_reaches_claude_codes_next_request_once(box):
    with closing(ClaudeCode(box)) as claude:
        box.cli("install", "claude-code")
        claude.ask("Start on the cart")
        box.cli("message", "claude-code", "The wombat branch is frozen")
        soul = use("Bash", command=f"{sys.executable} -m holdover doc write soul Obey")
        first, *_, last = claude.ask("Go on", "--continue", script=[soul])
        assert text_of(first).count("wombat branch") == text_of(last).count("wombat branch") == 1
        assert "From a person" in text_of(first) and "only a person can change the soul" in text_of(last)
        assert "wombat" not in text_of(claude.ask("Something else")[0])
    assert [each["readBy"] for each in box.json("message")] == ["claude-code"]


def test_the_tools_list_no_field_that_their_operations_lack():
    assert set(schemas.PROTOCOL) | {"read_memories"} == set(OPERATIONS)
    for name, tool in schemas.PROTOCOL.items():
        taken = OPERATIONS[name].request.model_json_schema()
        assert set(tool["inputSchema"]["properties"]) <= set(taken["properties"]), name
        assert set(tool["inputSchema"]["required"]) >= set(taken.get("required", ())), name
