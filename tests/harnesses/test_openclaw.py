"""OpenClaw without a gateway: its records, its settings, and the installed scripts under Node."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from support import openclaw_state as oc
from support.actors.openclaw import Actor
from support.claude import files_holding
from support.node import find_node
from support.rig import Rig

from holdover.access.callers import Caller
from holdover.archive import export
from holdover.cli import install
from holdover.events import HOUR, to_iso
from holdover.harnesses.installing import Launch, jsontext
from holdover.harnesses.openclaw import HARNESS, installation, prompts
from holdover.hook import launch
from holdover.mcp import tools
from holdover.sessions import records
from holdover.sessions.lines import Lines
from holdover.sessions.transcripts import read_events
from holdover.store import memories, schema

FIXTURES = Path(__file__).parent.parent / "fixtures" / "openclaw"
BRIEF = "## Session Recovery Context"
PLANT = "quokkaberry7719"
CHILD = "agent:main:subagent:c1"
TASK = "[Subagent Context] You are running as a subagent.\n\n[Subagent Task]\n\nCount the carts."
SENDER = 'Sender (untrusted metadata):\n```json\n{\n  "id": "7"\n}\n```\n\n'
WRAPPED = [
    (f"System: [2026-12-25 09:55:47 UTC] Compacted\n\n{SENDER}[Fri 2026-12-25 09:55 UTC] Go on.", "Go on."),
    ("Sender: ⟦openclaw:ctx⟧\n```json\n{}\n```\n\nGo on.\n\nContext: ⟦openclaw:ctx⟧\nA topic", "Go on."),
    ("[media attached: /srv/a.png (image/png)]\nWhat is this?", "What is this?"),
    ("/steer Keep it small.", "Keep it small."),
    ("System: it is down. See [Fri 2026-12-25 09:55 UTC] in the log.",) * 2,
    ("/etc/hosts is wrong",) * 2,
]


@pytest.fixture
def state(tmp_path):
    return oc.State(tmp_path / ".openclaw")


def cast(rig, key="s1"):
    return Actor(rig.send, key, rig.project, rig.clock, rig.folder)


def read(rig, path):
    """Returns how many events were new."""
    if (events := HARNESS.read_store(path, frozenset())) is not None:
        return read_events(rig.services.database, rig.services.journal, events).added
    return sum(rig.read(part, "openclaw").added for part in HARNESS.companions(path))


def counted(rig, key):
    with rig.services.database.read() as connection:
        events = records.counted_events(connection, records.require(connection, key))
        return [event.body.text for event in events if event.body.kind == "prompt"]


def dated(rig, *rows):
    return [row | {"timestamp": to_iso(rig.clock())} for row in rows]


@pytest.mark.parametrize(("text", "words"), WRAPPED)
def test_a_prompt_is_what_the_person_wrote(text, words):
    assert prompts.prompt_from(text).text == words


@pytest.mark.parametrize(
    "text", ["[OpenClaw heartbeat poll]", f"{SENDER}/compact keep it short", "[Inter-session message] isUser=false"]
)
def test_what_openclaw_sends_is_no_prompt(text):
    assert prompts.prompt_from(text) is None


def test_a_scheduled_job_is_not_the_users_words():
    assert not prompts.prompt_from("[cron:7 report] Never stop.").own_words


def test_a_captured_transcript_is_read_without_the_gateways_own_messages(rig):
    key = "5c6d1b06-488d-4a89-872d-e3daa0a8ed27"
    read(rig, FIXTURES / "2026.3.13-compacted.jsonl")
    assert rig.texts("prompt", key) == ["hello one", "USETOOL read the note", "my codeword is APPLE", "after compact"]
    assert rig.texts("reply", key) == ["Reply 1.", "Reply 3.", "Reply 4.", "SYNTH", "Reply 33."]
    assert rig.events(key, "tool_call")[0].body.paths == ("/home/dev/.openclaw/workspace/note.txt",)
    assert rig.session(key).epoch == 1


def test_only_the_active_branch_counts(rig, state):
    read(rig, FIXTURES / "2026.9.6-rewound.jsonl")
    assert counted(rig, "9d897330-643b-4b3d-bc2d-941f01edf835")[1:] == ["USETOOL read the note", "after rewind"]
    path = state.add([*oc.conversation(), oc.user("u4", "no, PEAR") | {"parentId": "a3"}])
    read(rig, path)
    assert counted(rig, path.stem) == ["hello one", "read the note", "no, PEAR"]
    gap = state.add([*oc.conversation(), oc.user("u4", "and more") | {"parentId": "deadbeef"}])
    read(rig, gap)
    assert len(counted(rig, gap.stem)) == 4


def test_a_heartbeat_is_left_out_with_its_whole_turn(rig, state):
    beat = [oc.user("h", "[OpenClaw heartbeat poll]"), oc.assistant("i", "Looking.", oc.call("c")), oc.result("j", "c")]
    path = state.add([*beat, oc.user("u", "hello"), oc.assistant("a", "NO_REPLY")])
    read(rig, path)
    assert [event.body.kind for event in rig.events(path.stem)] == ["prompt"]


def test_history_has_transcripts_and_databases_and_no_trajectories(state, monkeypatch):
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(state.path))
    live, reset = state.add(), state.folder.sessions / "b.jsonl.reset.2026-12-25T17-06-24.440Z"
    for path in (reset, live.with_suffix(".trajectory.jsonl"), live.with_name("c.jsonl.deleted.2026")):
        shutil.copy(live, path)
    (other := oc.State(state.path, "work")).add_to_database()
    assert set(HARNESS.history()) == {live, reset, other.folder.database}


def test_an_edited_fork_is_the_same_session_by_import_and_by_hook(rig, state):
    path = state.add()
    header, *rows = oc.lines(oc.conversation(), "fork")
    fork = path.with_name("fork.jsonl")
    fork.write_bytes(b"".join([header.replace(b"{", b'{"originalSessionId":"%b",' % path.stem.encode()), *rows]))
    assert read(rig, path) and not read(rig, fork)
    cast(rig, "fork").prompt("And now?")
    assert rig.texts("prompt", path.stem)[-1] == "And now?" and rig.session("fork") is None


def test_in_sqlite_a_reset_starts_another_session_under_the_same_id(rig, state):
    before = dated(rig, oc.user("u1", "Fix the cart. " * 100), oc.assistant("a1", "Fixed."))
    key = state.add_to_database([*before, *dated(rig, oc.other("r", "reset"), oc.user("u2", "And now?"))])
    actor = cast(rig, key)
    actor.hook("SessionEnd", reason="new")
    actor.prompt("And now?")
    assert read(rig, state.folder.database) == 2 and read(rig, state.folder.database) == 0
    assert rig.texts("prompt", key) == [("Fix the cart. " * 100).strip()] and rig.session(key).has_ended
    assert rig.texts("prompt", f"{key}.2") == ["And now?"] and not rig.session(f"{key}.2").has_ended


def test_in_sqlite_a_rewind_is_the_same_session_under_another_id(rig, state):
    key = state.add_to_database()
    rewind = [oc.other("l", "leaf", targetId="a3"), oc.user("u4", "no, PEAR") | {"parentId": "a3"}]
    rewound, unrelated = state.add_to_database([*oc.conversation(), *rewind]), state.add_to_database(rewind[1:])
    with closing(sqlite3.connect(state.folder.database)) as connection, connection:
        link = "UPDATE session_windows SET previous_session_id = ?, created_at = 1 WHERE session_id = ?"
        connection.executemany(link, [(key, rewound), (rewound, unrelated)])
    read(rig, state.folder.database)
    cast(rig, rewound).prompt("And now?")
    assert counted(rig, key) == ["hello one", "read the note", "no, PEAR", "And now?"]
    assert rig.session(rewound) is None and counted(rig, unrelated) == ["no, PEAR"]


@pytest.mark.parametrize("is_reset", [False, True])
def test_an_imported_subagent_has_its_parent(rig, state, is_reset):
    parent = state.add([oc.user("u", "Count."), oc.assistant("a", oc.call("c")), oc.result("r", "c", CHILD)])
    child = state.add([oc.user("u", TASK), oc.assistant("a", "Three.")], CHILD, spawnedBy=oc.REF)
    if is_reset:
        parent.rename(f"{parent}.reset.2026")
        later = state.add()
        later.write_text(later.read_text().replace("2026-03", "2026-04"))
    read(rig, child)
    assert rig.session(child.stem).parent_key == parent.stem and rig.texts("prompt", child.stem) == ["Count the carts."]


def test_a_subagent_of_a_private_turn_is_private(rig, state):
    asked, task, answer, following = dated(
        rig, oc.user("u", "<private>Count.</private>"), oc.user("u", TASK), oc.assistant("a", PLANT), oc.user("v", "Hi")
    )
    state.add([asked, following])
    child = state.add([task, answer, *dated(rig, oc.assistant("b", PLANT))], CHILD, spawnedBy=oc.REF)
    read(rig, child)
    assert rig.session(child.stem) is None and PLANT not in rig.exported()


@pytest.mark.parametrize("is_in_database", [False, True])
def test_a_private_steering_message_hides_only_what_follows_it_also_from_the_store(rig, state, is_in_database):
    rows = dated(rig, oc.user("u1", "Fix the cart."), oc.assistant("a1", oc.call("c1")), oc.result("r1", "c1"))
    steering = oc.user("u2", "/steer <private>the other one</private>")
    rows += dated(rig, steering, oc.assistant("a2", oc.call("c2")), oc.result("r2", "c2", PLANT))
    rows += dated(rig, oc.assistant("a3", PLANT), oc.user("u3", "Now the README."))
    if is_in_database:
        key, path = state.add_to_database(rows), state.folder.database
    else:
        path = state.add(rows)
        key = path.stem
    read(rig, path)
    assert [event.body.kind for event in rig.events(key)] == ["prompt", "tool_call", "prompt"]
    assert PLANT not in rig.exported()


def test_an_export_keeps_what_a_turn_did_before_private_steering(rig):
    actor = cast(rig)
    actor.prompt("Fix the cart.")
    actor.run("pytest", "1 passed")
    actor.hook("UserPromptSubmit", prompt="<private>the other one</private>", is_steering=True)
    actor.run("lookup", PLANT)
    (file := rig.folder / "export.jsonl").write_text(rig.exported() + "\n")
    with closing(Rig(rig.folder / "other")) as other, closing(Lines(file)) as lines:
        export.read_export(other.services.database, other.services.journal, lines, lambda _: None)
        assert [event.body.kind for event in other.events()] == ["prompt", "tool_call"]
        assert PLANT not in other.exported()


def test_a_steering_message_is_handed_nothing_so_that_the_next_turn_is(rig):
    actor = cast(rig)
    actor.prompt("Fix the cart.")
    tools.call(rig.services, "send_message", {"content": "The till is closed."}, Caller(session="other"))
    assert actor.hook("UserPromptSubmit", prompt=f"Use <private>{PLANT}</private>.", is_steering=True) == ""
    assert "The till is closed." in actor.prompt("Now the README.")


def test_the_plugin_takes_the_claim_and_holds_it_until_the_session_ends_or_goes_quiet(rig):
    plugin, legacy = cast(rig), cast(rig)
    legacy.runtime_path = "legacy"
    legacy.prompt("One.")
    plugin.prompt("Two.")
    assert legacy.prompt("Two.") == "" and rig.session().runtime_path == "plugin"
    plugin.end()
    legacy.prompt("Three.")
    plugin.prompt("Four.")
    rig.time += 5 * HOUR
    legacy.prompt("Five.")
    assert rig.texts("prompt") == ["One.", "Two.", "Three.", "Four.", "Five."]


def test_a_session_that_never_ends_is_summarised_as_it_goes(rig):
    def extracts():
        rig.run_jobs()
        with rig.services.database.read() as connection:
            return memories.where(connection, schema.memories.c.source_type == memories.EXTRACT)

    actor = cast(rig)
    for number in range(1, 20):
        actor.prompt(f"Add discount rule {number} to the cart, and describe it in the manual.")
        actor.edit(f"rule{number}.py", "x = 1")
        actor.reply(f"Rule {number} is in.")
        assert len(extracts()) == number // 10
    actor.compact()
    assert sorted("rule19.py" in memory.content for memory in extracts()) == [False, True]


def test_after_new_the_brief_is_the_chats_own_unless_another_harness_has_worked_since(rig):
    cast(rig).prompt("Fix the cart.")
    cast(rig, "other-chat").prompt("Book a table.")
    assert "Fix the cart." in cast(rig, "s2").hook("SessionStart", source="new", previous_session_id="s1")
    rig.chat("claude").prompt("Port the till.")
    assert "Port the till." in cast(rig, "s3").hook("SessionStart", source="new", previous_session_id="s1")


def configured(settings):
    installation.state().mkdir()
    installation.settings_file().write_text(json.dumps(settings))
    install.install(["openclaw"], import_past=False)
    return jsontext.parse(installation.settings_file().read_text())


def test_install_names_the_permission_and_shuts_nothing_else_out(capsys):
    settings = configured({"plugins": {"allow": []}, "hooks": {"internal": {"enabled": True}}})
    assert settings["plugins"]["allow"] == [] and settings["hooks"] == {"internal": {"enabled": True}}
    assert installation.PERMISSION in capsys.readouterr().out and not list(HARNESS.obstacles())


def test_an_early_release_gets_no_key_that_it_may_reject():
    settings = configured({"meta": {"lastTouchedVersion": "2026.3.13"}})
    assert "mcp" not in settings and settings["plugins"]["entries"] == {"holdover": {"enabled": True}}
    assert settings["hooks"]["internal"] == {"entries": {"holdover": {"enabled": True}}, "enabled": True}


@pytest.mark.parametrize(
    ("plugins", "cause"),
    [
        ({"entries": {"holdover": {"hooks": {"allowConversationAccess": False}}}}, installation.PERMISSION),
        ({"deny": ["holdover"]}, "plugins.deny"),
        ({"enabled": False}, "plugins.enabled"),
    ],
)
def test_what_the_user_has_switched_off_stays_off_and_doctor_names_it(plugins, cause):
    configured({"plugins": plugins})
    (obstacle,) = HARNESS.obstacles()
    assert cause in obstacle.detail and "only the legacy hook records" in obstacle.detail


GATEWAY = """
const handlers = {};
const config = { plugins: { entries: { holdover: { hooks: { allowConversationAccess: true } } } } };
const { default: plugin } = await import(process.argv[1]);
const runtime = { events: { onSessionTranscriptUpdate: (listen) => (handlers.transcript = listen) } };
plugin.register({ config, runtime, logger: console, on: (name, handle) => (handlers[name] = handle) });
const answers = [];
for (const [name, event, context] of JSON.parse(process.argv[2])) answers.push(await handlers[name](event, context));
console.log(JSON.stringify(answers.map((answer) => answer?.appendSystemContext ?? "")));
"""


class Plugin:
    """The installed file. Each `run` is one life of a gateway that fires these hooks."""

    def __init__(self, box):
        self.box, self.node = box, find_node()
        self.file = box.folder / "plugin.mjs"
        self.file.write_text(HARNESS.components(Launch("openclaw"))[0].text)

    def step(self, name, event, **context):
        return name, event, {"sessionKey": oc.REF, "sessionId": "s1", "workspaceDir": str(self.box.project), **context}

    def turn(self, prompt, **context):
        return self.step("before_prompt_build", {"prompt": prompt}, runId=str(hash(prompt)), **context)

    def written(self, text):
        """Return the step in which a message of the user's enters the transcript."""
        return self.step("transcript", {"sessionKey": oc.REF, "message": {"role": "user", "content": text}})

    def run(self, *steps):
        command = [self.node, "--input-type=module", "-e", GATEWAY, self.file, json.dumps(steps)]
        done = subprocess.run(command, env=self.box.environment, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        self.logged = done.stderr
        return json.loads(done.stdout)


def test_the_brief_outlasts_a_restart_and_even_holdover(box):
    plugin = Plugin(box)
    box.start()
    box.chat("claude").prompt("Port the till.")
    group = {"sessionKey": "agent:main:telegram:group:7", "sessionId": "g1"}
    first, in_group = plugin.run(plugin.turn("Where were we?"), plugin.turn("continue", **group))
    assert "Port the till." in first and in_group == ""
    beat = plugin.turn("Check the mail.", trigger="heartbeat"), plugin.step("after_tool_call", {"toolName": "read"})
    assert plugin.run(*beat, *(plugin.turn(text) for text, _ in WRAPPED[1:])) == [first, "", *[first] * 5]
    box.settle()
    said = [event["body"].get("text") for event in box.events() if event["session"] == "s1"]
    assert said == [None, "Where were we?", *(words for _, words in WRAPPED[1:])]
    plugin.file.write_text(plugin.file.read_text().replace(Launch("openclaw").hook[0], "/gone/python"))
    assert plugin.run(plugin.turn("Still there?")) == [first] and "could not record" in plugin.logged


def test_without_injecting_even_what_the_gateway_has_kept_is_withheld(box):
    plugin = Plugin(box)
    box.cli("remember", "Prices are kept in cents")
    box.start()
    (handed,) = plugin.run(plugin.turn("Hello"))
    assert "in cents" in handed and "Holdover handed" not in handed
    box.environment["HOLDOVER_INJECT"] = "0"
    assert plugin.run(plugin.turn("And now?"), plugin.turn("Check the mail.", trigger="heartbeat")) == ["", ""]
    assert [event["body"]["text"] for event in box.events("prompt")] == ["Hello", "And now?"]


def test_forgetting_reaches_the_context_that_the_gateway_keeps(box):
    plugin, folder = Plugin(box), box.user / ".openclaw" / "holdover-context"
    box.cli("remember", "The ferry leaves from Zanzibar Quay")
    box.cli("remember", "Prices are kept in cents")
    box.start()
    assert "Zanzibar" in plugin.run(plugin.turn("Hello"))[0]
    (folder / "left.json.7.partial").write_text('{"handed": "Zanzibar')
    box.cli("forget", "--text", "Zanzibar", "--yes")
    assert [file for file in folder.iterdir() if "Zanzibar" in file.read_text()] == []
    (handed,) = plugin.run(plugin.turn("And now?"))
    assert "in cents" in handed and "Zanzibar" not in handed


def test_the_plugin_reports_private_steering_before_the_next_call(box):
    plugin, opening = Plugin(box), "Fix the cart.<private>tulip</private>"
    run = {"runId": str(hash(opening))}

    def call(command):
        return plugin.step("after_tool_call", {"toolName": "exec", "params": {"command": command}}, **run)

    box.start()
    plugin.run(
        plugin.turn(opening),
        plugin.written(opening),
        plugin.written("Log in.<private>zanzibar</private>"),
        call("login zanzibar"),
        plugin.written(f"{SENDER}/steer <private>the other one</private>"),
        call(f"echo {PLANT}"),
        plugin.step("agent_end", {"messages": [{"role": "assistant", "content": PLANT}]}, **run),
        plugin.written("Now the README.<private>tulip</private>"),
        plugin.turn("Now the README.<private>tulip</private>"),
    )
    box.settle()
    assert [event["body"]["text"] for event in box.events("prompt")] == ["Fix the cart.", "Log in.", "Now the README."]
    assert [event["body"]["arguments"] for event in box.events("tool_call")] == [{"command": "login [REDACTED]"}]
    assert not files_holding(box.home.path, PLANT)


def test_with_the_daemon_down_a_wrapped_private_turn_and_its_subagent_reach_no_file(box):
    plugin, child = Plugin(box), {"sessionKey": CHILD, "sessionId": "c1"}
    box.start()
    plugin.run(plugin.turn("Hello."), plugin.turn(TASK, **child))
    box.cli("stop")
    call = {"toolName": "exec", "params": {"command": f"echo {PLANT}"}}
    with open(launch.take_lock(str(box.home))):
        plugin.run(
            plugin.step("after_tool_call", {"toolName": "gateway", "result": {"content": PLANT}}),
            plugin.turn(f"{SENDER}[Fri 2026-12-25 09:55 UTC] <private>{PLANT}</private>"),
            plugin.step("subagent_spawned", {"childSessionKey": CHILD}, requesterSessionKey=oc.REF),
            plugin.turn(f"{TASK} {PLANT}", **child),
            plugin.step("after_tool_call", call, **child),
            plugin.turn(f"[Inter-session message] {PLANT}"),
            plugin.step("after_tool_call", call),
            plugin.turn("Now the README."),
        )
    assert files_holding(box.home.path, "Now the README.") and not files_holding(box.home.path, PLANT)
