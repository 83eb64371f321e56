"""The real OpenCode, with only its language model scripted."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.claude import files_holding
from support.model_server import say, text_of, use
from support.opencode import FULL, MODEL, SUMMARY, OpenCode, injected
from support.sandbox import Sandbox, wait_for

from holdover.cli import install

PLANT = "quokkaberry7719"
REQUEST = 'Add a "percent" discount to the cart. Don\'t add any dependencies.'
TEST = "import unittest\nclass Cart(unittest.TestCase):\n    def test_rounding(self): self.assertEqual(8.991, 8.99)\n"
RUN = f"{sys.executable} -B -m unittest"


@pytest.fixture
def opencode(box):
    with closing(OpenCode(box)) as opencode:
        install.install(["opencode"], import_past=False)
        box.start()
        yield opencode


def bash(command, **more):
    return use("bash", command=command, description="Run it", **more)


def calls(events, key):
    found = (event for event in events if (event["kind"], event["session"]) == ("tool_call", key))
    return [(e["body"]["name"], e["body"]["outcome"], bool(e["subagent"])) for e in found]


def conversation(events):
    kinds = ("prompt", "reply", "tool_call", "plan", "subagent")
    found = (event for event in events if event["kind"] in kinds)
    return sorted(json.dumps([e["session"], e["turn"], e["subagent"], e["body"]], sort_keys=True) for e in found)


def test_a_session_is_recorded_survives_compaction_and_a_new_one_gets_its_brief(box, opencode):
    todos = [{"content": "Round with Decimal", "status": "in_progress", "priority": "high"}]
    requests = opencode.run(
        REQUEST,
        script=[
            use("todowrite", todos=todos),
            use("write", filePath=str(box.project / "test_cart.py"), content=TEST),
            use("read", filePath=str(box.project / "absent.py")),
            use("task", description="Look", prompt="Look around.", subagent_type="general"),
            bash("echo in $OPENCODE_SESSION_ID"),
            say("Nothing there."),
            use("holdover_memory_store", content="The shop's prices are in Swiss francs."),
            bash(RUN, input_tokens=FULL),
            use("holdover_memory_search", query="francs"),
            say("The rounding test still fails."),
        ],
    )
    assert "Keep in the summary, word for word" in text_of(opencode.model.requests)
    assert "Don't add any dependencies." in injected(requests[4]), "the sub-agent has the instructions"
    assert "Swiss francs" in text_of(requests[-1]["messages"][-1]), "the MCP server answers"
    (first,) = [session["key"] for session in box.json("sessions")]
    assert f"in {first}" in text_of(requests[5]["messages"][-1])

    with opencode.serving():
        new = opencode.post("/session")["id"]
        in_new = [opencode.ask(new, "Hello")[0], opencode.ask(new, "And now?")[0]]
        in_another_process = opencode.ask(first, "What is left?")[0]
        for brief in map(injected, (*requests[-2:], *in_new, in_another_process)):
            assert brief.count("## Session Recovery Context") == 1 and "discount to the cart" in brief
            assert f"Failing: `{RUN}` → FAIL: test_rounding" in brief and "Files changed: test_cart.py" in brief
            assert "[in progress] Round with Decimal" in brief

        opencode.ask(first, f"<private>Write {PLANT}</private>", [bash(f"echo {PLANT}"), say(PLANT)])
        opencode.post(f"/session/{first}/summarize", **MODEL)
        brief = injected(opencode.ask(first, "Go on.")[0])
        assert brief.count("## Session Recovery Context") == 1 and "Latest request: What is left?" in brief

        fork = opencode.post(f"/session/{first}/fork")["id"]
        opencode.http.patch(
            f"/session/{fork}", json={"permission": [{"permission": "bash", "pattern": "*", "action": "ask"}]}
        )
        with ThreadPoolExecutor() as pool:
            turn = pool.submit(opencode.ask, fork, "Tidy up.", [bash("rm test_cart.py")])
            (asked,) = wait_for(lambda: opencode.http.get("/permission").json())
            opencode.post(f"/permission/{asked['id']}/reply", reply="reject", message="Never delete tests.")
            turn.result()

        path, lacks_import = str(box.project / "test_cart.py"), TEST.replace("8.991", "float(Decimal('8.99'))")
        mistake = [use("write", filePath=path, content=lacks_import), bash(RUN)]
        fix = use("edit", filePath=path, oldString="class Cart", newString="from decimal import Decimal\nclass Cart")
        opencode.ask(new, "Fix it.", [*mistake, fix, bash(RUN)])
        box.settle()
        *_, told = opencode.ask(first, "Undo that.", mistake)
        assert "test_cart.py" in injected({"messages": told["messages"][-1]}), "the known fix comes with the failure"
        opencode.post("/instance/dispose")
        wait_for(lambda: len(box.events("session_ended")) == 4)

    stored = box.events()
    assert [e["body"]["text"] for e in stored if e["kind"] == "prompt" and e["session"] == first] == [
        REQUEST,
        "What is left?",
        "Go on.",
        "Undo that.",
    ]
    assert calls(stored, first) == [
        ("write", "ok", False),
        ("read", "failed", False),
        ("bash", "ok", True),
        ("task", "ok", False),
        ("bash", "failed", False),
        ("write", "ok", False),
        ("bash", "failed", False),
    ]
    assert calls(stored, fork) == [("bash", "rejected", False)]
    assert "Never delete tests." in box.cli("instructions", "--session", fork).stdout
    starts = [(e["session"], e["body"]["source"]) for e in stored if e["kind"] == "session_started"]
    assert [source for key, source in starts if key == first] == ["startup", "compact", "resume", "compact"]
    assert {start for start in starts if start[0] != first} == {(new, "startup"), (fork, "fork")}
    summaries = [e["body"]["text"] for e in stored if e["kind"] == "compaction" and e["body"]["phase"] == "after"]
    assert summaries == [SUMMARY, ""]
    assert "Session Recovery Context" not in json.dumps(stored)

    assert "Imported 0 new events from 1 file" in box.cli("import").stdout
    assert not files_holding(box.home.path, PLANT)
    with closing(Sandbox(box.folder / "elsewhere")) as other:
        other.cli("import", box.user / ".local/share/opencode")
        assert conversation(other.events()) == conversation(stored)
        assert not files_holding(other.home.path, PLANT)


def test_opencode_works_on_once_holdover_is_deleted(box, opencode):
    for path in (opencode.settings, opencode.settings.parent / "plugins" / "holdover.js"):
        path.write_text(path.read_text().replace("plugin.mjs", "gone.mjs").replace(sys.executable, "/gone/python"))
    requests = opencode.run("Say it", script=[bash("echo $((6 * 7))")])
    assert "42" in text_of(requests[-1]["messages"][-1]) and box.json("sessions") == []
