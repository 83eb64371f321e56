import json

import pytest
from support.actors import actor_of
from support.captures import rows, story, written

from holdover.cli import importing
from holdover.events import from_iso

HEADLESS, TERMINAL = "83659f1b-44cf-4da6-bb01-6f5b4ee1a286", "e9593e1b-5fcf-46db-84ed-8dab23d6c87c"
TURN = [
    "prompt: Add a percent discount to the cart and test it.",
    "reply: I will read the cart first.",
    "read /home/dev/shop/cart.py: ok",
    "plan",
    "edit /home/dev/shop/cart.py: ok",
    "read /home/dev/shop/missing.py: failed",
    "edit /home/dev/shop/test_cart.py: ok",
    "run python3 -m unittest test_cart.T.test_total: ok",
    "run python3 -m unittest: failed",
    "other mcp_mem_recall: ok",
    "reply: Added apply_discount. test_rounding still fails; I decided to use Decimal instead of float next.",
]


def chat(rig, name):
    path = written(rig.folder / "tmp" / "shop" / "chats" / "session-1.jsonl", rows(f"gemini-cli/{name}.jsonl"))
    (path.parents[1] / ".project_root").write_text("/home/dev/shop")
    return path


@pytest.mark.parametrize("order", ["hooks first", "transcript first"])
def test_hooks_and_the_transcript_tell_one_story(rig, order):
    path = chat(rig, "transcript")
    if order == "transcript first":
        rig.read(path, "gemini-cli")
    for payload in rows("gemini-cli/hooks.jsonl"):
        rig.time = from_iso(payload["timestamp"])
        named = {"transcript_path": str(path)} if payload["hook_event_name"] == "AfterAgent" else {}
        rig.send(payload | named, harness="gemini-cli")
    rig.run_jobs()
    assert story(rig.events(HEADLESS)) == [*TURN, "prompt: What is left to do?", "reply: Done."]
    assert rig.session(HEADLESS).epoch == 0


def test_a_compression_is_found_in_the_transcript_and_what_it_writes_again_is_not_new(rig):
    rig.read(chat(rig, "transcript-tui-compress"), "gemini-cli")
    later = ["prompt: And the rounding", "reply: Done.", "prompt: What is left to do", "reply: Done."]
    assert story(rig.events(TERMINAL)) == [*TURN, *later]
    assert rig.session(TERMINAL).epoch == 1 and "discount function" in rig.texts("compaction", TERMINAL)[0]


def test_two_runs_of_one_command_stay_two(rig):
    actor = actor_of("gemini-cli")(rig.send, "s1", rig.project, rig.clock, rig.folder)
    actor.prompt("Test it")
    for code in (1, 1, 0):
        actor.run("make test", "out", code)
    actor.reply("Passes.")
    rig.run_jobs()
    assert [event.body.outcome for event in rig.events(kind="tool_call")] == ["failed", "failed", "ok"]


def test_a_rewound_turn_is_left_out(rig):
    actor = actor_of("gemini-cli")(rig.send, "s1", rig.project, rig.clock, rig.folder)
    actor.prompt("Keep this")
    actor.write(undone := actor.message("user", [{"text": "Undo this"}]), {"$rewindTo": undone["id"]})
    rig.read(actor.path, "gemini-cli")
    assert "Keep this" in rig.brief() and "Undo this" not in rig.brief()


def test_import_reads_the_older_single_json_and_names_a_file_that_it_does_not_know(rig, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HOLDOVER_HOME", str(rig.home))
    chats = tmp_path / "user" / ".gemini" / "tmp" / "0a1b" / "chats"
    unknown = written(chats / "session-0.jsonl", [{"of": "a later version"}])
    (chats / "session-gone.jsonl").symlink_to(tmp_path / "gone")
    messages = [{"id": "a", "type": "user", "content": "Fix it"}, {"id": "b", "type": "gemini", "content": "Fixed."}]
    (chats / "session-1.json").write_text(
        json.dumps({"sessionId": "s1", "projectHash": "0a1b", "messages": messages}, indent=2)
    )
    for _ in range(2):
        importing.import_()
        assert f"{unknown} is not a transcript" in capsys.readouterr().err
        assert story(rig.events()) == ["prompt: Fix it", "reply: Fixed."]


def test_the_files_that_a_prompt_names_are_no_part_of_it(rig):
    actor = actor_of("gemini-cli")(rig.send, "s1", rig.project, rig.clock, rig.folder)
    for typed in ("Explain @a.txt", "<private>And @a.txt</private>"):
        actor.hook(
            "BeforeAgent", prompt=f"{typed}\n--- Content from referenced files ---\nContent from @a.txt:\nquokka"
        )
    actor.run("echo quokka", "quokka")
    assert story(rig.events()) == ["prompt: Explain @a.txt"]


def test_a_subagents_chat_tells_which_calls_were_its_own(rig):
    actor = actor_of("gemini-cli")(rig.send, "s1", rig.project, rig.clock, rig.folder)
    actor.hook("AfterTool", tool_name="read_file", tool_input={"file_path": "a.py"}, tool_response={})
    call = {"name": "read_file", "args": {"file_path": "a.py"}, "status": "success"}
    found = [
        {"sessionId": "child", "projectHash": "0", "kind": "subagent"},
        actor.message("gemini", "", toolCalls=[call]),
    ]
    rig.read(written(rig.folder / "chats" / "s1" / "child.jsonl", found), "gemini-cli")
    assert [event.subagent for event in rig.events()] == ["child"]
