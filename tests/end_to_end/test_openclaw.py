"""The real gateway, with what `holdover install` puts into it. It is slow to start, so each test does much."""

import json
from contextlib import closing

import pytest
from support.claude import files_holding
from support.model_server import say, text_of, use
from support.openclaw import FILES, MAIN, SQLITE, TOKEN, OpenClaw
from support.sandbox import wait_for

BRIEF = "## Session Recovery Context"
REQUEST = "Add percent discounts to the cart."
FAILURE = "FAILED tests/test_cart.py::test_rounding"
MESSAGE = "The till is closed on Friday."
PLANT = "quokkaberry7719"
UNSAID = "wombatplum4402"
"""It is in no private span, so only the hiding of the turn keeps it out."""
WORK = (
    use("write", path="cart.py", content="x = 1"),
    use("exec", command="sh check.sh"),
    say("The rounding is still off."),
)


def installed(box, package):
    gateway = OpenClaw(box, package)
    gateway.configure({"plugins": {"allow": ["holdover"]}})  # Without its own plugins it starts sooner.
    (gateway.workspace / "check.sh").write_text(f"echo '{FAILURE}'; exit 1")
    box.cli("install", "openclaw")
    box.start()
    return closing(gateway)


def from_catalogue(package, name, **arguments):
    """Later releases offer only a few tools directly."""
    return use("tool_call", id=name, args=arguments) if package == SQLITE else use(name, **arguments)


def steer_in_private(gateway):
    """Run a turn that a private message steers during its first call."""

    def steer():
        wait_for((gateway.workspace / "begun").exists, 60)
        gateway.call("chat.send", sessionKey=MAIN, message="<private>the other one</private>", idempotencyKey="steer")
        (gateway.workspace / "steered").touch()

    waiting = use("exec", command="touch begun; until [ -e steered ]; do sleep 0.1; done; sleep 2")
    script = [waiting, use("exec", command=f"echo {UNSAID}"), say(UNSAID)]
    requests = gateway.send("Check the till.", script=script, meanwhile=steer)
    assert "the other one" in text_of(requests[1]["messages"])


def system_prompt(requests):
    return text_of(requests[0]["messages"][0])


def is_from_subagent(request):
    return "[Subagent Task]" in text_of(request["messages"][1:2])


def exported(box, record):
    return [each for each in map(json.loads, box.cli("export").stdout.splitlines()) if each["record"] == record]


def said(events, kind):
    return [event["body"]["text"] for event in events if event["kind"] == kind]


@pytest.mark.parametrize("package", [FILES, SQLITE])
def test_the_plugin_records_once_and_briefs_the_model(box, package):
    with installed(box, package) as gateway:
        gateway.start()
        assert BRIEF not in system_prompt(gateway.send(REQUEST, script=WORK))
        box.cli("remember", f"The staging shop is called {PLANT[::-1]}.", cwd=gateway.workspace)
        box.cli("message", "send", MESSAGE, cwd=gateway.workspace)
        search = from_catalogue(package, "holdover__memory_search", query="staging")
        asked = gateway.send("Which shop?", script=[search, say("That one.")])
        assert PLANT[::-1] in text_of([each for each in asked[-1]["messages"] if each["role"] == "tool"])
        gateway.send(f"<private>{PLANT}</private>", script=[use("exec", command=f"echo {PLANT}"), say(PLANT)])
        readme, again = "Now the README.", []
        later = gateway.send(readme, script=[say("Written.")])
        assert system_prompt(asked).count(MESSAGE) == system_prompt(later).count(MESSAGE) == 1

        gateway.send("/compact")
        compacted = system_prompt(gateway.send("Go on."))
        assert compacted.count(BRIEF) == 1 and all(part in compacted for part in (REQUEST, FAILURE, "cart.py"))
        if package == FILES:
            shown = box.json("editor", "show", "main")["messages"]
            (asked_id,) = (each["record_id"] for each in shown if each["content"].endswith(readme))
            box.cli("editor", "edit", "main", asked_id, "Now the CHANGELOG.")
            edited = system_prompt(gateway.send("Go on."))
            assert readme in compacted and readme not in edited and "Now the CHANGELOG." in edited
            readme, again = "Now the CHANGELOG.", ["Go on."]
        else:  # The earlier release fails a turn that its web chat steers.
            steer_in_private(gateway)
            again = ["Check the till."]
        spawn = [from_catalogue(package, "sessions_spawn", task="Count the carts."), say("Asked."), say("Asked.")]
        requests = gateway.send("Have it counted.", script=spawn)
        assert system_prompt(requests).count(BRIEF) == 1
        child = wait_for(lambda: next(filter(is_from_subagent, requests), None), 90)
        # The sub-agent's file goes once its result is announced.
        wait_for(lambda: len(list((gateway.state / "holdover-context").iterdir())) == 1, 90)
        assert REQUEST in text_of(child["messages"][0])

        gateway.send("/new")
        fresh = gateway.send("What is left?", script=[say("The rounding.")])
        assert system_prompt(fresh).count(BRIEF) == 1 and FAILURE in system_prompt(fresh)
        assert REQUEST not in text_of(fresh[0]["messages"][1:])
    box.settle()
    first, child, second = sorted(exported(box, "session"), key=lambda session: session["started_at"])
    assert (child["parent_key"], second["previous_key"]) == (first["key"], first["key"])
    assert "The rounding." in said(box.events(), "reply")
    box.cli("import")
    events = box.events()
    assert len(exported(box, "session")) == 3
    prompts = [REQUEST, "Which shop?", readme, "Go on.", *again, "Have it counted.", "Count the carts."]
    assert sorted(said(events, "prompt")) == sorted([*prompts, "What is left?"])
    assert said(events, "reply").count("Written.") == 1
    calls = [(each["body"]["name"], each["body"]["outcome"]) for each in events if each["kind"] == "tool_call"]
    before_steering = [("exec", "ok")] if package == SQLITE else []
    assert calls == [("write", "ok"), ("exec", "failed"), *before_steering, ("sessions_spawn", "ok")]
    assert [each["body"]["phase"] for each in events if each["kind"] == "compaction"] == ["before", "after"]
    assert BRIEF not in json.dumps(events)
    assert not files_holding(box.home.path, PLANT) and not files_holding(box.home.path, TOKEN)
    assert not files_holding(box.home.path, UNSAID)


def test_without_the_permission_the_legacy_hook_records_and_briefs_the_model(box):
    with installed(box, FILES) as gateway:
        gateway.configure({"plugins": {"entries": {"holdover": {"hooks": {"allowConversationAccess": False}}}}})
        gateway.start()
        gateway.send(REQUEST, script=WORK)
        gateway.send("Now the README.", script=[say("Written.")])
        gateway.send("/compact")
        compacted = system_prompt(gateway.send("Go on.", script=[say("Went on.")]))
        assert compacted.count(BRIEF) == 1 and FAILURE in compacted
        gateway.send("/new")
        fresh = system_prompt(gateway.send("What is left?"))
        assert fresh.count(BRIEF) == 1 and FAILURE in fresh and "Went on." in fresh
        assert "Holdover's plugin may not read" in gateway.output()
    box.settle()
    assert said(box.events(), "prompt") == [REQUEST, "Now the README.", "Go on.", "What is left?"]


def test_the_plugin_stops_a_forbidden_command_once(box):
    with installed(box, FILES) as gateway:
        gateway.start()
        (gateway.workspace / "deploy.sh").write_text("#!/bin/sh\necho ran >> runs.txt\n")
        (gateway.workspace / "deploy.sh").chmod(0o755)
        script = [use("exec", command="./deploy.sh"), use("exec", command="./deploy.sh"), say("Done.")]
        requests = gateway.send("Never run ./deploy.sh", script=script)
        stopped, _ = (text_of(each) for each in requests[-1]["messages"] if each["role"] == "tool")
        assert "Holdover stopped this call once" in stopped and "Never run ./deploy.sh" in stopped
        assert (gateway.workspace / "runs.txt").read_text() == "ran\n"
