import json

import anyio
from mcp import Client
from support.stored import artifact, holding

READ = {"tool_name": "Read", "tool_input": {"file_path": "/src/index.ts"}, "tool_response": "file contents..."}


def test_the_documented_lifecycle_with_each_example_request(box, routes):
    assert routes.get("/api/context/inject", project="default") == ""
    started = routes.post("/sessions/init", sessionId="claude-session-123", project="shop", userPrompt="Add coupons")
    by_id = f"/sessions/{started['sessionDbId']}/init"
    for number, prompt in ((1, "Add coupons"), (2, "User's actual prompt text")):
        answer = routes.post(by_id, project="shop", userPrompt=prompt, promptNumber=number)
        assert (answer["sessionDbId"], answer["promptNumber"]) == (started["sessionDbId"], number)
    saved = {
        "tool_name": "FileSave",
        "tool_input": {"path": "/src/cart.ts"},
        "tool_response": "File saved successfully",
    }
    for prefix, name in (("/api", "claudeSessionId"), ("", "sessionId")):
        session = {name: "claude-session-123"}
        for used in (saved, READ | {"cwd": "/path/to/shop"}):
            assert routes.post(f"{prefix}/sessions/observations", **session, **used) == {"status": "queued"}
        said = {"last_user_message": "User's actual prompt text", "last_assistant_message": "Saved it."}
        assert routes.post(f"{prefix}/sessions/summarize", **session, **said) == {"status": "queued"}
        assert routes.post("/api/processing", isProcessing=False)["status"] == "ok"
        assert routes.post(f"{prefix}/sessions/complete", **session, reason="exit") == {"status": "accepted"}
    box.settle()
    assert [len(box.events(kind)) for kind in ("prompt", "tool_call", "session_ended")] == [2, 4, 1]
    assert "Files changed: /src/cart.ts" in routes.get("/api/context/inject", project="shop")
    routes.post("/sessions/999/init", 404, userPrompt="x")


def test_an_observation_reaches_the_next_native_session_and_memory_md(box, routes):
    routes.post("/api/sessions/init", contentSessionId="c", project="shop", prompt="Add coupons to the cart")
    routes.post(
        "/api/sessions/observations", contentSessionId="c", tool_name="Edit", tool_input={"file_path": "/x/coupons.py"}
    )
    box.settle()
    title = "Changed coupons.py for “Add coupons to the cart”"
    assert title in box.chat().start() and title in artifact(box.home, "MEMORY.md")


def test_the_released_dialect_says_what_it_skips(box, routes):
    session = {"contentSessionId": "c", "project": "shop"}

    def reason(path, **body):
        return routes.post(f"/api/sessions/{path}", **session, **body).get("reason")

    assert [reason("init", prompt="Add coupons") for _ in range(2)] == [None, "duplicate"]
    assert reason("observations", tool_name="TodoWrite", tool_input={}) == "tool_excluded"
    assert [reason("observations", **READ, toolUseId="t", agentId="helper") for _ in range(2)] == [None, None]
    assert reason("summarize", agentId="helper") == "subagent_context"
    assert reason("init", prompt="<private>quokka</private>") == "private"
    assert reason("observations", tool_name="Bash", tool_input={"command": "echo quokka"}) == "private"
    assert reason("summarize", last_assistant_message="quokka") == "private"
    assert [reason("init", prompt="Add coupons"), reason("summarize", last_assistant_message="Done")] == [None, None]
    assert routes.post("/api/sessions/session-end", contentSessionId="nobody") == {"status": "unknown_session"}
    assert routes.post("/api/sessions/init", 400, prompt="x")["error"].startswith("contentSessionId")
    (call,) = box.events("tool_call")
    assert (call["agent"], call["subagent"]) == ("default", "helper") and not holding(box.home, "quokka")


def test_a_bare_name_is_the_most_recently_active_project_of_that_name(box, routes):
    for place, request in (("a", "Rework the invoices"), ("b", "Rework the coupons")):
        (folder := box.folder / place / "api").mkdir(parents=True)
        box.chat(place, folder).prompt(request)
    handed = routes.get("/api/context/inject", projects="unknown,api")
    assert "coupons" in handed and "invoices" not in handed
    routes.get("/api/context/inject", 400)


def test_the_reading_routes_and_tools(box, routes):
    chat = box.chat()
    chat.prompt("Fix the plum counter")
    chat.edit("src/plums.py")
    chat.reply()
    box.settle()
    saved = routes.post("/api/memory/save", text="The lamp turns every 12 s", title="Lamp period", project="shop")
    page = routes.get("/api/observations", limit=1, project="shop")
    assert (page["items"][0]["id"], page["items"][0]["type"], page["hasMore"]) == (saved["id"], "discovery", True)
    (row,) = routes.get("/api/observations", offset=1)["items"]
    assert (row["type"], row["files_modified"], row["platform_source"], row["prompt_number"]) == (
        "bugfix",
        '["src/plums.py"]',
        "claude",
        1,
    )
    assert routes.get(f"/api/observation/{row['id']}") == row and routes.post(
        "/api/observations/batch", ids=[row["id"]]
    ) == [row]
    assert routes.get("/api/observations/by-file", path=f"{box.project}/src/plums.py") == {
        "observations": [row],
        "count": 1,
    }
    (summary,), (prompt,) = (routes.get(f"/api/{name}")["items"] for name in ("summaries", "prompts"))
    assert (
        routes.get(f"/api/session/{summary['id']}")["request"]
        == routes.get(f"/api/prompt/{prompt['id']}")["prompt_text"]
    )
    found = routes.get("/api/search", query="plum counter", format="json")
    assert (found["observations"], found["sessions"], found["prompts"], found["totalResults"]) == (
        [row],
        [summary],
        [prompt],
        3,
    )
    assert routes.get("/api/search", obs_type="feature", format="json")["totalResults"] == 0
    assert routes.get("/api/search", 400)["code"] == "INVALID_SEARCH_REQUEST" and routes.get("/api/timeline")["isError"]
    for path, query in (
        ("search", {"query": "plum", "dateStart": "yesterday"}),
        ("search/observations", {"query": "plum"}),
        ("search/by-file", {"filePath": "plums.py"}),
        ("timeline", {"anchor": row["id"]}),
        ("timeline/by-query", {"query": "plum"}),
        ("context/recent", {"project": "shop"}),
    ):
        assert "plum counter" in routes.get(f"/api/{path}", **query)["content"][0]["text"]
    assert routes.post("/api/context/semantic", q="lamp", project="shop")["count"] == 1
    (used,) = routes.get("/api/tool-uses")["toolUses"]
    assert (
        used["tool_input_bytes"]
        and "plums.py" in routes.post("/api/tool-uses/batch", ids=[used["id"]])[0]["tool_input"]
    )
    routes.get("/api/observation/999", 404)

    box.settle()
    assert routes.get("/api/projects") == {
        "projects": ["shop"],
        "sources": ["claude"],
        "projectsBySource": {"claude": ["shop"]},
    }
    assert (
        routes.get("/api/stats")["database"]["observations"] == 2
        and not routes.get("/api/processing-status")["isProcessing"]
    )
    assert routes.get("/api/readiness")["status"] == "ready" and routes.get("/api/health")["initialized"]
    health = routes.get("/health")
    assert (health["status"], health["activeSessions"], health["db"]) == ("ok", 1, True)
    assert health["version"] == routes.get("/api/version")["version"]

    async def tools():
        async with Client(f"{routes.client.base_url}/mcp?tools=all") as client:
            table = await client.call_tool("search", {"query": "plum", "type": "observations"})
            rows = await client.call_tool("get_observations", {"ids": [row["id"]]})
        assert f"| #{row['id']} |" in table.content[0].text and json.loads(rows.content[0].text) == [row]

    anyio.run(tools)


def test_a_search_filters_and_orders_before_it_limits(box, routes):
    for source, prompt in (("codex", "Add coupons"), ("claude", "Add invoices"), ("claude", "Add refunds")):
        session = {"contentSessionId": prompt, "project": "shop", "platformSource": source}
        routes.post("/api/sessions/init", **session, prompt=prompt)
        routes.post("/api/sessions/observations", **session, **READ)
    box.settle()
    for asked, first in (
        ({"platformSource": "codex"}, "Add coupons"),
        ({"orderBy": "date_asc"}, "Add coupons"),
        ({"platformSource": "claude", "orderBy": "date_asc"}, "Add invoices"),
        ({"platformSource": "claude"}, "Add refunds"),
    ):
        found = routes.get("/api/search", project="shop", limit=1, format="json", **asked)
        assert [row["prompt_text"] for row in found["prompts"]] == [first]
        assert [row["memory_session_id"] for row in found["observations"]] == [first]


def test_the_stream_tells_of_what_is_new(box, routes):
    with routes.client.stream("GET", "/stream") as response:
        messages = (json.loads(line[6:])["type"] for line in response.iter_lines() if line)
        assert next(messages) == "connected"
        chat = box.chat()
        chat.prompt("Fix the plum counter")
        chat.edit("plums.py")
        chat.end()
        wanted = {"new_prompt", "new_observation", "new_summary", "session_completed", "processing_status"}
        while wanted:
            wanted.discard(next(messages))
