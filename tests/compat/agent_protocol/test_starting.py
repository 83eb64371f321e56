import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.rig import Rig

from holdover.access.callers import Caller
from holdover.collab import documents, messages
from holdover.compat.agent_protocol import budget as fitting
from holdover.errors import HoldoverError
from holdover.events import HOUR
from holdover.mcp import tools

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
LISTS = ("recentSessions", "importantFacts", "activeTasks", "constraints")
SECTIONS = {
    *("agentLabel", "sessionContext", "vaults", "recentAgents", "isFirstConnection", "documents", "availableDocuments"),
    *("pendingMessages", "changesSinceLastSession", "otherOpenTaskCount", "tasksAutoCompleted", "tasksSuggestedDone"),
}


def fill(rig, each=11):
    kinds = ("episodic", "fact", "constraint")
    entries = [{"content": f"The {kind} numbered {n}", "memoryType": kind} for kind in kinds for n in range(each)]
    rig.call("context_checkpoint", memories=entries)
    for n in range(each):
        rig.call("create_task", title=f"The task numbered {n}")


def test_each_profile_has_its_counts(rig):
    fill(rig)
    for mode, counts in {
        "default": [3, 5, 5, 10],
        "planning": [1, 8, 8, 10],
        "incident": [5, 8, 3, 10],
        "handoff": [5, 5, 8, 10],
        "deep": [5, 10, 5, 10],
        "minimal": [1, 2, 2, 5],
        "none": [0, 0, 0, 0],
    }.items():
        reply = rig.call("session_start", mode=mode)
        assert set(reply) >= SECTIONS and reply["trimmed"] == {}
        assert [len(reply["sessionContext"][name]) for name in LISTS] == counts, mode


def test_hooks_get_the_same_sections_under_the_profile_in_the_settings(rig):
    fill(rig)
    rig.time += 5 * HOUR
    rig.configure('[context]\nprofile = "minimal"')
    handed, context = rig.chat().start(), rig.call("session_start", mode="minimal")["sessionContext"]
    assert [handed.count(f"The {kind} numbered") for kind in ("episodic", "fact", "task", "constraint")] == [1, 2, 2, 5]
    assert all(f"[{each['shortId']}]" in handed for name in LISTS for each in context[name])
    rig.configure('[context]\nprofile = "none"\n')
    assert "numbered" not in rig.chat("s2").start()


def test_only_what_is_important_comes_and_summaries_are_clipped(rig):
    long = "Invoices are rounded " + "line by line and " * 20
    for content, importance in ((long, 3), ("Lunch is at noon", 2)):
        for kind in ("fact", "constraint"):
            rig.call("write_memory", content=f"{kind}: {content}", memoryType=kind, importance=importance)
    context = rig.call("session_start")["sessionContext"]
    (fact,), (rule,) = context["importantFacts"], context["constraints"]
    assert 100 < len(fact["content"]) <= 120 and fact["clipped"] and rule["importance"] == 3
    (whole,) = rig.call("session_start", summaryOnly=False)["sessionContext"]["importantFacts"]
    assert whole["content"] == f"fact: {long.strip()}" and long.strip() in rig.show(fact["id"])


def test_a_first_connection_gets_the_soul_and_no_changes(rig):
    with rig.person() as (connection, person):
        documents.write(connection, person, "soul", "You are the shop's release manager.")
        documents.write(connection, person, "glossary", "SKU: a thing on sale")
    first = rig.call("session_start", agentId="ann", agentRunId="one")
    assert first["isFirstConnection"] and first["changesSinceLastSession"] is None and "Introduce" in first["guidance"]
    assert [each["documentType"] for each in first["documents"]] == ["soul"]
    assert first["availableDocuments"] == ["glossary", "soul"] and first["agentLabel"] == "ann"
    assert rig.call("session_start", agentId="ann", agentRunId="one")["isFirstConnection"]

    rig.call("write_memory", agentId="bob", content="Prices are in cents", memoryType="note")
    rig.call("create_task", agentId="bob", title="Check the prices", assignedTo="claude-code")
    later = rig.call("session_start", agentId="ann", documents=["Glossary"])
    assert not later["isFirstConnection"] and later["guidance"] is None and later["otherOpenTaskCount"] == 1
    assert later["changesSinceLastSession"]["summary"] == "1 new memory, 1 new task"
    assert [each["content"] for each in later["documents"]] == ["SKU: a thing on sale"]
    assert [(each["name"], each["noteCount"], each["documentCount"]) for each in later["vaults"]] == [("shop", 1, 2)]


def test_a_session_from_hooks_is_recovered_and_summed_up(rig):
    chat = rig.chat()
    chat.prompt("Make the cart round to whole cents")
    chat.edit("cart.py")
    chat.reply()
    rig.run_jobs()
    reply = rig.call("session_start", harness="cursor")
    assert reply["recoveryBrief"].startswith("## Session Recovery Context") and "cart.py" in reply["recoveryBrief"]
    assert "whole cents" in reply["sessionContext"]["recentSessions"][0]["content"]
    assert [each["label"] for each in reply["recentAgents"]] == ["claude-code"] and reply["agentLabel"] == "cursor"
    rig.time += 5 * HOUR
    assert rig.call("session_start")["recoveryBrief"] is None


def test_an_agent_under_hooks_stays_in_its_session(rig):
    rig.chat().prompt("Fix the cart")
    caller = Caller(folder=str(rig.project), session="s1")
    assert rig.call("session_start", caller)["agentRunId"] == "s1"
    assert not rig.call("ingest_turn", caller, role="user", content="Fix the cart")["recorded"]
    rig.call("context_checkpoint", caller, sessionSummary="Next: the rounding", agentRunId="its-own-name")
    assert rig.texts("note") == ["Next: the rounding"] and rig.texts("prompt") == ["Fix the cart"]


def test_a_message_that_is_trimmed_goes_on_waiting(rig):
    with rig.person() as (connection, person):
        for n in range(7):
            messages.send(connection, person, "any", f"{n} " + "word " * 100)
    cut = rig.call("session_start", maxResponseChars=1500)
    assert len(cut["pendingMessages"]) == 1 and cut["trimmed"]["pendingMessages"] == 4
    later = [rig.call("session_start")["pendingMessages"] for _ in range(3)]
    assert [[each["content"][0] for each in found] for found in later] == [list("12345"), ["6"], []]


@pytest.mark.parametrize(
    ("tool", "arguments", "allowed"),
    [
        ("session_start", {"mode": "fast"}, "'planning', 'incident', 'handoff'"),
        ("session_start", {"maxResponseChars": 50}, r"at least \d{3}\."),
        ("session_start", {"maxResponseChars": -1}, r"at least \d{3}\."),
        ("session_start", {"documents": ["diary"]}, "soul, instructions"),
        ("write_memory", {"content": "x", "memoryType": "rumour"}, "'fact', 'preference'"),
        ("write_memory", {"content": "x", "importance": 6}, "1, 2, 3, 4 or 5"),
        (
            "context_checkpoint",
            {"memories": [{"content": "x"}, {"content": "y", "importance": 0}]},
            "memories.1.*4 or 5",
        ),
        ("context_checkpoint", {"memories": [{"content": "x"}, {"content": "y", "supersedes": ["m9"]}]}, "memories.1"),
        ("context_checkpoint", {"memories": [{"content": "x"}], "sessionSummary": "<private>y</private>"}, "private"),
        ("context_checkpoint", {}, "summary, memories"),
        ("create_task", {"title": "x", "assignedTo": "nobody"}, "any, user, claude-code"),
        ("create_task", {"title": " "}, "title: it is empty"),
        ("send_message", {"content": "x", "to": "nobody"}, "any, user, claude-code"),
        ("send_message", {"content": "x" * 6001, "to": "any"}, "6,000 bytes"),
        ("write_memory", {"content": "x", "importance": True}, "1, 2, 3, 4 or 5"),
        ("session_start", {"harness": "bob"}, "harness: .*claude-code, codex"),
        ("read_messages", {"harness": "user"}, "harness: .*claude-code, codex"),
        ("send_message", {"content": "x", "agentId": "user"}, "agentId: .*another name"),
        ("session_start", {"agentId": "any"}, "agentId: .*another name"),
        ("session_start", {"agentRunId": "<private>x</private>"}, "agentRunId: .*private"),
        ("session_start", {"agentId": KEY}, "agentId: .*secret"),
        ("session_start", {"project": KEY}, "project: .*secret"),
        ("ingest_turn", {"role": "user", "content": "x", "turnId": KEY}, "turnId: .*secret"),
        ("list_tasks", {"status": "late"}, "'open', 'in_progress'"),
        ("ingest_turn", {"role": "system", "content": "x"}, "'user' or 'assistant'"),
        ("write_document", {"documentType": "../x", "content": "x"}, "soul, instructions"),
        ("add_link", {"sourceId": "m1", "targetId": "m2", "relation": "likes"}, "'related', 'supports'"),
    ],
)
def test_bad_input_says_what_is_allowed_and_writes_nothing(rig, tool, arguments, allowed):
    with pytest.raises(HoldoverError, match=allowed):
        rig.call(tool, **{"agentId": "ann", "agentRunId": "run"} | arguments)
    assert rig.exported() == ""


TEXTS = st.builds(str.__mul__, st.text('ab "\\\n\té漢😀', min_size=1, max_size=12), st.integers(1, 60))
STORES = st.lists(
    st.tuples(st.sampled_from(["constraint", "fact", "episodic", "task", "message", "doc"]), TEXTS), max_size=16
)


@settings(max_examples=20, suppress_health_check=list(HealthCheck))
@given(STORES, st.lists(st.integers(0, 6000), min_size=3, max_size=3), st.booleans())
def test_the_budget_holds_over_random_stores(tmp_path_factory, store, budgets, summary_only):
    rig = Rig(tmp_path_factory.mktemp("store"))
    for n, (kind, text) in enumerate(store):
        tool, arguments = {
            "task": ("create_task", {"title": f"Task {n}", "description": text}),
            "message": ("send_message", {"content": f"{n} {text}", "to": "any"}),
            "doc": ("write_document", {"documentType": "notes", "content": f"{n} {text}"}),
        }.get(kind, ("write_memory", {"content": f"{n} {text}", "memoryType": kind}))
        rig.call(tool, agentId="bob", **arguments)
    kinds, delivered = [kind for kind, _ in store], []
    asked = {"agentId": "ann", "summaryOnly": summary_only, "documents": ["notes"] * ("doc" in kinds)}
    for budget in budgets:
        try:
            text = tools.call(
                rig.services,
                "session_start",
                asked | {"maxResponseChars": budget},
                Caller(folder=str(rig.project)),
            )
        except HoldoverError as error:
            assert budget < int(str(error).rstrip(".").split()[-1]) < 900
            continue
        reply = json.loads(text)
        context, trimmed = reply["sessionContext"], reply["trimmed"]
        assert len(text) <= budget and set(reply) >= SECTIONS
        assert len(context["constraints"]) + trimmed.get("constraints", 0) == min(kinds.count("constraint"), 10)
        assert len(context["activeTasks"]) + trimmed.get("activeTasks", 0) == min(kinds.count("task"), 5)
        if "constraints" in trimmed:
            assert not (
                context["importantFacts"] or context["activeTasks"] or reply["pendingMessages"] or reply["vaults"]
            )
        delivered += reply["pendingMessages"]
    delivered += rig.call("read_messages", agentId="ann", limit=100)["messages"]
    assert len({each["id"] for each in delivered}) == len(delivered) == kinds.count("message")
    rig.close()


@given(st.fixed_dictionaries(dict.fromkeys(fitting.PRIORITY, st.lists(TEXTS, max_size=1))), st.integers(0, 3000))
@settings(max_examples=60)
def test_a_refusal_names_a_budget_that_is_enough(sections, budget):
    try:
        reply = fitting.fit({}, sections, budget)
    except HoldoverError as error:
        budget = int(str(error).rstrip(".").split()[-1])
        reply = fitting.fit({}, sections, budget)
    assert len(fitting.serialised(reply)) <= budget
