import os
import re

import pytest
from support.stored import artifact, artifacts, holding

from holdover.access.callers import Caller
from holdover.access.readers import Reader
from holdover.compat.signet.artifacts.folder import front_matter
from holdover.compat.signet.artifacts.tree import SummaryTree
from holdover.errors import ConflictError
from holdover.events import DAY, HOUR, from_iso
from holdover.ingest.connector_session import ConnectorSession

PLANT = "quokkaberry7719"
HOOKS = {
    "session-start": {},
    "user-prompt-submit": {"userMessage": f"About {PLANT}"},
    "remember": {"content": PLANT},
    "recall": {"query": "herons"},
    "pre-compaction": {"sessionContext": PLANT},
    "compaction-complete": {"summary": PLANT},
    "session-checkpoint-extract": {"transcript": f"User: {PLANT} " * 100},
    "session-end": {"transcript": f"User: Last of {PLANT}"},
}


def content(routes, key="k"):
    return routes.get(f"/api/sessions/{key}/transcript")["content"]


def test_one_runtime_path_holds_a_session_until_it_ends(routes):
    routes.hook("session-start", runtimePath="plugin")
    for name, body in HOOKS.items():
        refused = routes.hook(name, 409, {"x-signet-runtime-path": "legacy"}, runtimePath="plugin", **body)
        assert "plugin" in refused["error"]
    routes.hook("session-start", runtimePath="legacy", agentId="another")
    routes.hook("session-start")
    routes.hook("session-end", runtimePath="plugin")
    assert routes.hook("session-end", runtimePath="plugin")["duplicateSessionEnd"]
    routes.hook("session-start", runtimePath="legacy")
    assert routes.get("/api/sessions/k")["runtimePath"] == "legacy"
    routes.hook("session-start", 409, runtimePath="plugin")


def test_a_claim_expires_four_hours_after_the_last_call(rig):
    def call(path):
        return ConnectorSession(rig.services, Caller(), "openclaw", "k").open(path).session.runtime_path

    for _ in range(2):
        call("plugin")
        rig.time += 3 * HOUR
        with pytest.raises(ConflictError):
            call("legacy")
    rig.time += 2 * HOUR
    assert call("legacy") == "legacy"


def test_internal_and_bypassed_calls_do_nothing_then_or_later(box, routes):
    routes.post("/api/memory/remember", content="The herons nest in May")
    for name, body in HOOKS.items():
        assert routes.hook(name, headers={"x-signet-no-hooks": "1"}, **body)["internal"]
    assert box.events() == []
    routes.hook("user-prompt-submit", userMessage="First")
    routes.post("/api/sessions/k/bypass", enabled=True)
    for name, body in HOOKS.items():
        answer = routes.hook(name, **body)
        assert answer["bypassed"] and "herons nest" not in str(answer)
    for name in ("synthesis", "synthesis/complete"):
        assert routes.hook(name, content=PLANT)["bypassed"]
    assert routes.post("/api/memory/remember", content="Tools still work", sessionKey="k")["id"]
    routes.post("/api/sessions/k/bypass", enabled=False)
    routes.hook("session-end", transcript=f"User: First\nUser: About {PLANT}\nAssistant: Yes, {PLANT}\nUser: Third")
    box.settle()
    assert content(routes) == "User: First\nUser: Third" and not holding(box.home, PLANT)


def test_a_bypass_holds_for_native_hooks_and_their_transcript(box, routes):
    chat = box.chat()
    chat.prompt("Tidy the checkout code and keep its tests green")
    routes.post("/api/sessions/s1/bypass", enabled=True)
    chat.prompt(PLANT)
    chat.run(f"echo {PLANT}")
    assert chat.compact(PLANT) == ""
    routes.post("/api/sessions/s1/bypass", enabled=False)
    chat.prompt("Now the shipping code")
    chat.reply()
    box.settle()
    assert len(box.events("prompt")) == 2 and not holding(box.home, PLANT)


def test_only_a_completed_compaction_advances_the_epoch(routes):
    routes.post("/api/memory/remember", content="The herons nest in May")

    def counts():
        return len(routes.post("/api/memory/recall", query="herons", sessionKey="k")["results"]), routes.hook(
            "recall", query="herons"
        )["count"]

    assert counts() == (1, 0)
    for epoch in (1, 2):
        routes.hook("pre-compaction")
        assert counts() == (0, 0)
        assert routes.hook("compaction-complete", summary="Birds")["contextEpoch"] == epoch
        assert counts() == (1, 0)


def test_a_transcript_sent_again_and_again_is_recorded_once_and_in_order(routes):
    routes.hook("user-prompt-submit", userMessage="yes")
    routes.hook("user-prompt-submit", userMessage="yes")
    whole = "User: yes\nAssistant: One\nUser: yes\nAssistant: Two\nUser: yes"
    routes.hook("user-prompt-submit", userMessage="yes", transcript=whole)
    for _ in range(2):
        routes.hook("session-end", transcript=f"{whole}\nTool: noise\nAssistant: Three")
    assert content(routes) == f"{whole}\nAssistant: Three"


def test_private_text_in_a_transcript_stays_out(box, routes):
    text = f"User: <private>{PLANT}</private>\nAssistant: {PLANT}"
    text += f"\nUser: Hi <private>\nUser: {PLANT}</private>\nAssistant: Hello"
    routes.hook("session-end", transcript=text)
    assert routes.hook("compaction-complete", summary=PLANT)["memoryId"] is None
    box.settle()
    assert content(routes) == "User: Hi\nAssistant: Hello" and not holding(box.home, PLANT)


def test_the_extraction_cursor_waits_for_500_new_characters(routes):
    def is_queued(chars):
        return "queued" in routes.hook("session-checkpoint-extract", transcript=("word " * 400)[:chars])

    assert not is_queued(0)
    assert [is_queued(chars) for chars in (499, 500, 990, 1005, 1005, 0)] == [False, True, False, True, False, False]
    assert content(routes).count("word") == 201
    routes.hook("user-prompt-submit", sessionKey="stored", userMessage="word " * 120)
    assert routes.hook("session-checkpoint-extract", sessionKey="stored")["queued"]


def test_a_transcript_path_must_be_a_regular_file_under_the_root_and_not_too_large(box, routes, staging):
    (outside := box.folder / "signet-beside.txt").write_text(f"User: {PLANT}")
    (staging / "link").symlink_to(outside)
    os.mkfifo(staging / "pipe")
    (staging / "large").write_text("x" * 400_001)
    cases = {outside: 403, staging / "link": 403, staging / ".." / outside.name: 403, "relative": 403}
    for path, status in (cases | {staging: 400, staging / "pipe": 400, staging / "large": 413}).items():
        for name in ("user-prompt-submit", "session-end", "session-checkpoint-extract"):
            assert routes.hook(name, status, transcriptPath=str(path))["error"].startswith("transcriptPath")
    assert routes.hook("session-checkpoint-extract", transcriptPath=str(staging / "none")) == {"skipped": True}
    assert routes.hook("session-checkpoint-extract", transcript="x " * 300, transcriptPath=str(outside))["queued"]
    assert not holding(box.home, PLANT)


def test_a_subagent_gets_its_parents_context_however_the_lineage_is_known(box, routes):
    where = {"project": str(box.project)}
    routes.hook(
        "user-prompt-submit",
        sessionKey="agent:ops:main",
        userMessage="Audit the VLANs. Don't reboot anything.",
        **where,
    )
    for child in (
        {"sessionKey": "agent:ops:subagent:1"},
        {"sessionKey": "explicit", "parentSessionKey": "session:agent:ops:main"},
        {"sessionKey": "inferred", "harnessAgentId": "a1"},
        {"sessionKey": "agent:ops:main", "harnessAgentId": "a2"},
    ):
        answer = routes.hook("session-start", **child, **where)
        assert answer["parentSessionKey"] == "agent:ops:main" and '- "Don\'t reboot anything."' in answer["inject"]
    routes.hook("user-prompt-submit", sessionKey="explicit", userMessage="Always reboot the switch first.")
    box.settle()
    assert "Audit the VLANs" in routes.hook("session-start", sessionKey="next", **where)["inject"].splitlines()[3]
    assert routes.post("/api/memory/recall", query="reboot")["results"] == []


def test_presence_shows_other_agents_unless_the_asker_is_isolated(box, routes):
    path = "/api/cross-agent/presence"
    assert (
        routes.post(path, harness="codex", sessionKey="a", agentId="ann", provider="x")["presence"]["key"]
        == "session:a"
    )
    box.chat("b").start()
    assert [each["agentId"] for each in routes.get(path, session_key="b")["sessions"]] == ["ann"]
    assert routes.get(path, session_key="b", include_self=True)["count"] == 2
    assert [each["key"] for each in routes.get("/api/sessions", agent_id="ann")["sessions"]] == ["a"]
    box.cli("agent", "default", "--policy", "isolated")
    assert [each["sessionKey"] for each in routes.get(path)["sessions"]] == ["b"]
    assert [routes.delete(f"{path}/a{query}")["removed"] for query in ("", "?agent_id=ann", "?agent_id=ann")] == [
        False,
        True,
        False,
    ]


def test_entities_claims_and_aliases_reach_a_prompt_and_survive_a_rebuild(box, routes):
    def apply(operation, status=200, **payload):
        return routes.post("/api/ontology/operations/apply", status, operation=operation, payload=payload).get("result")

    def injected(prompt):
        return routes.hook(
            "user-prompt-submit", sessionKey=os.urandom(4).hex(), userMessage=prompt, project=f"/{os.urandom(4).hex()}"
        )["inject"]

    entity = apply("create_entity", name="Atlas", entity_type="system")["entityId"]
    slot = {"entity": "Atlas", "aspect": "network", "claim_key": "port"}
    for port in ("8080", "9090"):
        assert apply("set_claim_value", **slot, value=port, kind="constraint", force=True)["entityId"] == entity
    apply("set_claim_value", 409, **slot, value="1")
    routes.post(
        "/api/ontology/operations/apply", operation="add_claim_value", payload=slot | {"value": "7"}, dry_run=True
    )
    routes.post(
        "/api/ontology/operations/batch",
        400,
        operations=[{"operation": "add_claim_value", "payload": each} for each in (slot | {"value": "7"}, {})],
    )
    aliases = f"/api/ontology/entities/{entity}/aliases"
    alias = routes.post(aliases, 201, alias="billing engine")["item"]
    routes.post(aliases, 409, alias="Billing Engine")
    box.cli("rebuild")
    handed = injected("Which port is the billing engine on?")
    assert "port: 9090" in handed and handed.count("\n- ") == 1
    assert routes.delete(f"{aliases}/{alias['id']}")["item"]["status"] == "archived"
    assert injected("Which port is the billing engine on?") == "" and "9090" in injected("Which port is Atlas on?")
    assert [len(routes.get(aliases)["items"]), len(routes.get(f"{aliases}?status=all")["items"])] == [0, 1]
    routes.get(aliases, 404, agent_id="another")


def test_an_aggregate_follows_leads_and_goes_with_its_evidence(box, routes):
    first = routes.post("/api/memory/remember", content="Invoices are rendered by Atlas")
    second = routes.post("/api/memory/remember", content=f"Atlas runs on {PLANT}")
    made, again = (routes.post("/api/memory/recall", query="invoices", aggregate=True) for _ in range(2))
    assert made["aggregate"]["sourceMemoryIds"] == [first["id"], second["id"]] and again["aggregate"]["deduped"]
    assert made["results"][0]["source_type"] == "aggregate-recall" and len(made["aggregate"]["queries"]) <= 3
    routes.post("/api/memory/recall", 400, query="invoices", aggregate=True, aggregateBudget="huge")
    box.cli("forget", second["id"], "--yes")
    assert not holding(box.home, PLANT)


def test_a_month_is_drilled_into_from_one_node(rig):
    rig.time = from_iso("2027-03-01T09:00")
    for day in range(28):
        chat = rig.chat(f"day{day}")
        chat.prompt(f"Work on part {day} of the checkout page")
        chat.reply()
        rig.time += DAY
    rig.run_jobs()
    with rig.services.database.read() as connection:
        tree = SummaryTree(connection, Reader())
        (month,) = nodes = tree.periods("epoch")
        for _ in range(3):
            nodes = [child for node in nodes for child in tree.children(tree.find(node.id))]
        assert len({tree.content(node) for node in nodes}) == 28 and tree.heading(month) == "shop, 2027-03: 28 sessions"
    assert f"id={month.id}" in artifact(rig.home, "MEMORY.md")


@pytest.mark.parametrize("chosen", [("--text", PLANT), ("--session", "k")])
def test_forgetting_reaches_every_artifact_and_a_resent_transcript(box, routes, chosen):
    text = f"User: Who is {PLANT}?\nAssistant: {PLANT} is a customer.\nUser: Thanks, now the weather"
    routes.hook("session-end", sessionKey="other", transcript="User: Unrelated")
    routes.hook("user-prompt-submit", userMessage=f"Who is {PLANT}?")
    routes.hook("compaction-complete", summary=f"We spoke of {PLANT}")
    routes.hook("session-end", transcript=text)
    box.settle()
    routes.post("/api/hooks/synthesis/complete", content=f"# {PLANT}")
    assert sum(path.startswith("memory/") for path in holding(box.home, PLANT)) == 4
    box.cli("forget", *chosen, "--yes")
    assert not holding(box.home, PLANT)
    routes.hook("session-end", transcript=text)
    box.settle()
    assert not holding(box.home, PLANT)
    assert sum(path.startswith("memory/") for path in holding(box.home, "Unrelated")) == 2


def test_an_agent_is_served_its_own_files_and_no_others(box, routes):
    for agent in ("ann", "bob"):
        routes.hook("session-end", agentId=agent, transcript=f"User: Tell {agent} of the herons\nAssistant: They wade.")
    box.settle()
    manifest, _ = front_matter(routes.get("/api/artifacts", agent_id="ann", session_key="k"))
    assert "Tell ann" in routes.get("/api/artifacts", agent_id="ann", path=manifest["summary_path"])
    turns = routes.get("/api/artifacts", agent_id="ann", path=manifest["transcript_path"])
    assert len(turns.splitlines()) == 2 and "bob" not in turns
    assert routes.get("/api/artifacts", agent_id="ann") == artifact(box.home, "agents/ann/MEMORY.md")
    for path in (manifest["summary_path"], "agents/ann/MEMORY.md", "logs/daemon.log", "memory/../daemon.lock", "/"):
        routes.get("/api/artifacts", 404, agent_id="bob", path=path)
    assert bool(list(box.home.path.rglob("*.md"))) == (not box.home.database_url)


def test_markdown_transcripts_are_backfilled_once(box):
    box.home.create()
    (box.home.path / "memory").mkdir()
    old = box.home.path / "memory/2026-03-01T10-00-00.000Z--abc--transcript.md"
    front = 'kind: "transcript"\nsession_key: "old"\nharness: openclaw\ncaptured_at: "2026-03-01T10:00:00.000Z"'
    old.write_text(f"---\n{front}\n---\nUser: Who is {PLANT}?\nAssistant: A customer.\n")
    for _ in range(2):
        box.start()
        box.settle()
        box.cli("stop")
    assert [event["at"][:10] for event in box.events("prompt")] == ["2026-03-01"]
    assert len(artifact(box.home, "memory/openclaw/transcripts/transcript.jsonl").splitlines()) == 2
    box.cli("forget", "--session", "old", "--yes")
    assert not holding(box.home, PLANT)


@pytest.mark.parametrize("enabled", [False, True])
def test_native_sessions_get_files_only_by_a_setting(rig, enabled):
    rig.configure(f"[artifacts]\nnative_sessions = {str(enabled).lower()}")
    chat = rig.chat()
    chat.prompt("Tidy the checkout code")
    chat.compact()
    chat.reply()
    chat.end()
    rig.run_jobs()
    found = [re.split("--|/", path)[-1] for each in ("*.md", "*/*/*") for path in artifacts(rig.home, f"memory/{each}")]
    assert sorted(found) == ["compaction.md", "manifest.md", "summary.md", "transcript.jsonl"] * enabled


@pytest.mark.databases("sqlite")
def test_a_file_that_was_edited_by_hand_is_backed_up_before_it_is_replaced(rig):
    for text in ("One thing", "Another thing"):
        rig.remember(text)
        rig.run_jobs()
    (rig.home.path / "MEMORY.md").write_text("My notes")
    rig.remember("A third thing")
    rig.run_jobs()
    assert [path.read_text() for path in rig.home.path.glob("memory/MEMORY.backup-*")] == ["My notes"]


def test_no_name_steers_a_file_out_of_the_home(box, routes):
    before = set(box.folder.rglob("*"))
    for name in ("../../../up", str(box.folder / "absolute"), "..", ".", "a\0b", "x" * 3000, "é/\\"):
        names = {"harness": name, "agentId": name, "sessionKey": name}
        routes.hook("compaction-complete", summary="Birds", **names)
        routes.hook("session-end", transcript="User: Tell me of the herons", **names)
        routes.post("/api/hooks/synthesis/complete", content="# Memory", **names)
    assert box.settle()["problems"] == []
    assert all(path.is_relative_to(box.home.path) for path in set(box.folder.rglob("*")) - before)
    assert len(artifacts(box.home, "memory/*/transcripts/*")) == len(artifacts(box.home, "agents/*/*")) == 7


def test_bad_input_names_its_field(routes):
    for name, body in HOOKS.items():
        assert routes.post(f"/api/hooks/{name}", 400, sessionKey="k", **body)["error"].startswith("harness")
    for name, field in (("remember", "content"), ("recall", "query"), ("compaction-complete", "summary")):
        assert routes.hook(name, 400)["error"].startswith(field)
    assert routes.hook("session-start", 400, sessionKey=7)["error"].startswith("sessionKey")
    routes.hook("session-start", somethingNew=[1])
    assert routes.post("/api/sessions/k/bypass", 400, enabled="yes")["error"].startswith("enabled")
    routes.post("/api/sessions/nobody/bypass", 404, enabled=True)
    routes.post("/api/sessions/summaries/expand", 404, id="nothing")
    for path in ("nobody", "nobody/transcript", "k/transcript"):
        routes.get(f"/api/sessions/{path}", 404)


def test_a_native_prompt_is_found_by_session_search(box, routes):
    box.chat().prompt("Keep the audit focused on trunk ports")
    assert [hit["sessionKey"] for hit in routes.post("/api/sessions/search", query="trunk ports")["hits"]] == ["s1"]


PRIVATE = f"<private>{PLANT}</private>"
SECRET = f"Noted: {PLANT}"
LONG = "I have looked at all of it, and there is nothing to change."


def prompt(text, **more):
    return "user-prompt-submit", {"userMessage": text, **more}


def sent(text, name="session-end"):
    return name, {"transcript": text.replace("U:", "User:").replace("A:", "Assistant:").replace("|", "\n")}


FLOWS = {
    "a private turn that only a transcript tells of": (
        [sent(f"U: one|U: {PRIVATE}", "session-checkpoint-extract"), prompt("two", lastAssistantMessage=SECRET)],
        "U: one|U: two",
    ),
    "a bypassed turn's reply comes after the bypass": (
        [prompt("one"), True, prompt("hidden"), False, prompt("two", lastAssistantMessage=SECRET)],
        "U: one|U: two",
    ),
    "a private turn's reply comes twice": (
        [prompt(PRIVATE), prompt("one", lastAssistantMessage=SECRET), prompt("two", lastAssistantMessage=SECRET)],
        "U: one|U: two",
    ),
    "a transcript starts within a private turn": (
        [prompt(PRIVATE), prompt("one"), sent(f"A: {SECRET}|U: one|A: ok")],
        "U: one|A: ok",
    ),
    "a compaction within a private turn": (
        [prompt("one"), prompt(PRIVATE), ("pre-compaction", {"sessionContext": SECRET})],
        "U: one",
    ),
    "the reply before a private turn": (
        [prompt("one"), prompt(PRIVATE), sent(f"U: one|A: ok|U: {PRIVATE}|A: {SECRET}")],
        "U: one|A: ok",
    ),
    "a transcript starts afresh after a compaction": (
        [
            sent("U: hi|A: Now?|U: yes", "session-checkpoint-extract"),
            ("compaction-complete", {"summary": "x"}),
            sent("U: go|A: Now?|U: yes"),
        ],
        "U: hi|A: Now?|U: yes|U: go|A: Now?|U: yes",
    ),
    "a window slides": (
        [sent("U: yes|A: one|U: go", "session-checkpoint-extract"), sent("U: go|A: two|U: yes")],
        "U: yes|A: one|U: go|A: two|U: yes",
    ),
    "the transcript has the prompt in an envelope": (
        [prompt("How is the weather?"), sent("U: [chat] How is the weather?|A: ok")],
        "U: How is the weather?|A: ok",
    ),
    "a prompt holds a label": ([prompt("See\nUser: this"), sent("U: See|U: this|A: ok")], "U: See|U: this|A: ok"),
    "the last reply comes twice": (
        [prompt("one"), prompt("two", lastAssistantMessage=LONG), prompt("three", lastAssistantMessage=LONG)],
        f"U: one|A: {LONG}|U: two|U: three",
    ),
}


def test_each_turn_of_a_connector_is_kept_once_unless_it_is_hidden(box, routes):
    kept = {}
    for key, (steps, _) in FLOWS.items():
        for step in steps:
            if isinstance(step, bool):
                routes.post(f"/api/sessions/{key}/bypass", enabled=step)
            else:
                routes.hook(step[0], sessionKey=key, **step[1])
        kept[key] = content(routes, key)
    assert kept == {key: sent(expected)[1]["transcript"] for key, (_, expected) in FLOWS.items()}
    box.settle()
    assert not holding(box.home, PLANT)


def test_forgetting_a_compactions_memory_takes_its_text_and_leaves_another_agents_files(box, routes):
    for text in ("First draft", "Second draft"):
        routes.post("/api/hooks/synthesis/complete", agentId="bob", content=text)
    box.cli("forget", routes.hook("compaction-complete", summary=f"We spoke of {PLANT}")["memoryId"], "--yes")
    assert not holding(box.home, PLANT) and len(holding(box.home, " draft")) == 2
