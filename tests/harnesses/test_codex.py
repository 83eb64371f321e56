import json

import pytest
from support.captures import FIXTURES, rows, story, written

from holdover.events import from_iso

MAIN, CODE_MODE = "01a2ac9f-4c12-7c90-ba93-e015736036b2", "01a2ac9f-4c12-7ca0-963e-4111450dadfb"
LAST = "reply: Added apply_discount. test_rounding still fails; I decided to use Decimal instead of float next."
STORY = [
    "prompt: Add a percent discount to the cart and test it.",
    "reply: I will read the cart first.",
    "run cat cart.py: ok",
    "plan",
    "edit /home/dev/shop/cart.py: ok",
    "edit /home/dev/shop/cart.py: failed",
    "edit /home/dev/shop/test_cart.py: ok",
    "run python3 -m unittest test_cart.T.test_total: ok",
    "run python3 -m unittest: failed",
    "other mcp__mem__recall: ok",
    "run git status --short: ok",
    LAST,
    "prompt: What is left to do?",
    "reply: Done.",
]


def send(rig, name):
    rig.time = from_iso("2026-12-25T09:54:10Z")
    for payload in rows(f"codex/{name}.jsonl"):
        rig.send(payload, harness="codex")


@pytest.mark.parametrize("hooked", [True, False])
def test_hooks_and_the_rollout_tell_one_story_with_the_rollouts_exit_codes(rig, hooked):
    if hooked:
        send(rig, "hooks")
        assert "run python3 -m unittest: unknown" in story(rig.events(MAIN))
    rig.read(FIXTURES / "codex/rollout.jsonl", "codex")
    assert story(rig.events(MAIN)) == STORY
    assert rig.session(MAIN).epoch == 1 and "The user wants a discount" in rig.texts("compaction", MAIN)[-1][:30]


def test_a_rollout_that_is_read_as_it_grows_gives_the_same(rig):
    found = rows("codex/rollout.jsonl")
    for end in range(1, len(found) + 1):
        rig.read(written(rig.folder / "rollout.jsonl", found[:end]), "codex")
    assert story(rig.events(MAIN)) == STORY


@pytest.mark.parametrize("hooked", [True, False])
def test_code_mode_and_a_subagent_are_recorded_once_in_the_parents_session(rig, hooked):
    if hooked:
        send(rig, "hooks-codemode-subagent")
    for name in ("rollout-codemode", "rollout-subagent"):
        rig.read(FIXTURES / f"codex/{name}.jsonl", "codex")
    calls = [event for event in rig.events(CODE_MODE, "tool_call") if event.body.action != "other"]
    assert story(event for event in calls if not event.subagent) == [STORY[4], STORY[6], STORY[8]]
    assert story(event for event in calls if event.subagent) == ["run cat README.md: ok"]
    assert len(rig.events(CODE_MODE, "tool_call")) == 6 and rig.texts("reply", CODE_MODE)[-1] in LAST


def said(text, role="user"):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def call(number, name, output, **arguments):
    kind = "custom_tool_call" if "input" in arguments else "function_call"
    given = arguments if "input" in arguments else {"arguments": json.dumps(arguments)}
    return [
        {"type": kind, "name": name, "call_id": f"c{number}", **given},
        {"type": f"{kind}_output", "call_id": f"c{number}", "output": output},
    ]


def read_old(rig, *items, **meta):
    notices = ("thread_rolled_back", "task_started", "agent_message")
    wrapped = [{"type": "event_msg" if item["type"] in notices else "response_item", "payload": item} for item in items]
    first = {"type": "session_meta", "payload": {"id": "s1", "cwd": "/shop", **meta}}
    rig.read(written(rig.folder / "old.jsonl", [first, *wrapped]), "codex")
    return story(rig.events())


def test_the_first_format_has_bare_items(rig):
    output = json.dumps({"output": "boom", "metadata": {"exit_code": 2}})
    found = [
        {"id": "s1", "timestamp": "2025-08-01T10:00:00Z", "instructions": None},
        {"record_type": "state"},
        said("<environment_context>\n<cwd>/shop</cwd>\n</environment_context>"),
        said("Fix it"),
        *call(1, "shell", output, command=["bash", "-lc", "make test"]),
        *call(2, "shell", "Success.", command=["apply_patch", "*** Begin Patch\n*** Update File: a.py\n"]),
        said("Fixed.", "assistant"),
    ]
    rig.read(written(rig.folder / "old.jsonl", found), "codex")
    assert story(rig.events()) == ["prompt: Fix it", "run make test: failed", "edit /shop/a.py: ok", "reply: Fixed."]


def test_a_long_command_ends_as_its_last_poll_says(rig):
    head = "Chunk ID: 1\nWall time: 1 seconds\nProcess "
    told = read_old(
        rig,
        *call(1, "exec_command", f"{head}running with session ID 7\nOutput:\none\n", cmd="go test ./..."),
        *call(2, "write_stdin", f"{head}exited with code 1\nOutput:\nProcess exited with code 0", session_id=7),
    )
    assert told == ["run go test ./...: failed"] and rig.events()[0].body.output.startswith("one\nProcess")


def test_commands_are_taken_from_the_javascript_of_a_version_that_records_none(rig):
    one = 'text(await tools.exec_command({cmd: "make \\\'a\\\'", workdir: "/shop/x"}))'
    two = 'await Promise.all([tools.exec_command({cmd: "ls"}), tools.exec_command({"cmd":"pwd"})])'
    done = [{"text": "Script completed\nWall time 1 seconds\nOutput:\n"}, {"text": '{"exit_code": 2, "output": "no"}'}]
    told = read_old(rig, *call(1, "exec", done, input=one), *call(2, "exec", done, input=two))
    assert told == ["run make 'a': failed", "run ls: unknown", "run pwd: unknown"] and rig.events()[0].cwd == "/shop/x"


def test_only_what_the_user_typed_and_kept_is_a_request(rig):
    added = ("# AGENTS.md instructions for /shop", "<subagent_notification>a</subagent_notification>", "<turn_aborted>")
    in_editor = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nKeep this"
    told = read_old(rig, *map(said, (*added, in_editor, "Undo this")), {"type": "thread_rolled_back", "num_turns": 1})
    assert told == ["prompt: Keep this", "prompt: Undo this"]
    assert "Keep this" in rig.brief() and "Undo this" not in rig.brief()


def test_a_forked_subagents_copy_of_its_parent_is_left_out(rig):
    ran = "Exit code: 0\nOutput:\n"
    told = read_old(
        rig,
        {"type": "task_started", "turn_id": "t1", "root_turn_id": "t1"},
        *call(1, "shell_command", ran, command="parents"),
        {"type": "task_started", "turn_id": "t2", "root_turn_id": "t1"},
        said("A task that the agent wrote"),
        *call(2, "shell_command", ran, command="own"),
        id="child",
        session_id="s1",
        forked_from_id="s1",
    )
    assert told == ["run own: ok"] and rig.events()[0].subagent == "child"


def test_a_command_that_codex_stopped_did_not_fail(rig):
    stopped = call(1, "exec_command", "Wall time: 9 seconds\nProcess exited with code -1\nOutput:\n", cmd="npm start")
    assert read_old(rig, *stopped) == ["run npm start: unknown"]


def test_a_forks_summary_is_not_kept(rig):
    meta = {"type": "session_meta", "payload": {"id": "s1", "cwd": "/shop", "forked_from_id": "s0"}}
    rig.read(
        written(rig.folder / "fork.jsonl", [meta, {"type": "compacted", "payload": {"message": "quokka"}}]), "codex"
    )
    assert rig.texts("compaction") == [""]


def test_a_forgotten_session_does_not_come_back_from_an_older_forked_subagent(rig):
    def rollout(name, **meta):
        items = [("session_meta", {"id": name, "cwd": "/shop", **meta}), *(("response_item", said(t)) for t in "ab")]
        found = [{"timestamp": "2026-04-11T20:00:00Z", "type": kind, "payload": item} for kind, item in items]
        rig.read(written(rig.folder / f"{name}.jsonl", found), "codex")

    fork = {"forked_from_id": "s1", "source": {"subagent": {"thread_spawn": {"parent_thread_id": "s1"}}}}
    rollout("s1")
    rollout("before", **fork)
    assert rig.session("before").parent_key == "s1"
    rig.forget(session=rig.session())
    rollout("after", **fork)
    assert rig.events("after") == []


@pytest.mark.parametrize("second", [None, {}, {"id": "other"}])
def test_a_rollout_keeps_its_session_when_the_first_header_names_no_thread(rig, second):
    first = {"type": "session_meta", "payload": {"session_id": "s1", "cwd": "/shop"}}
    built = call(1, "exec_command", "Wall time: 1 seconds\nProcess exited with code 0\nOutput:\n", cmd="make")
    asked, answered = ({"type": "response_item", "payload": item} for item in built)
    found = [first, {"type": "response_item", "payload": said("Build it.")}, asked]
    found += [{"type": "session_meta", "payload": second}, answered]
    rig.read(written(rig.folder / "damaged.jsonl", found), "codex")
    assert story(rig.events()) == ["prompt: Build it.", "run make: ok"]
