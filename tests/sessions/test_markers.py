"""What was hidden stays hidden."""

import pytest
from support.claude import files_holding


def private_turn(chat):
    chat.prompt("before")
    chat.prompt("<private>look at quokka</private>")
    chat.run("grep quokka notes", "quokka")
    chat.hook("SubagentStart", agent_id="a1", agent_type="Explore")
    chat.reply("It is about quokka.")
    chat.prompt("<task-notification>quokka</task-notification>")
    chat.reply("More on quokka.")
    chat.prompt("after")
    chat.hook("PostToolUse", agent_id="a1", tool_name="Grep", tool_input={"pattern": "quokka"}, tool_use_id="late")
    chat.run("pytest")
    chat.compact("The user asked about quokka.")


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize("hooks", [True, False])
def test_a_wholly_private_prompt_hides_its_turn_and_no_more(rig, ids, hooks):
    chat = rig.chat(ids=ids)
    chat.hooks = hooks
    private_turn(chat)
    rig.run_jobs()
    rig.read(chat.path)
    assert rig.texts("prompt") == ["before", "after"]
    assert [event.body.command for event in rig.events(kind="tool_call")] == ["pytest"]
    assert not files_holding(rig.home.path, "quokka")


def test_a_private_turn_is_hidden_across_readings_of_the_transcript(rig):
    chat = rig.chat(ids=False)
    chat.hooks = False
    chat.prompt("<private>quokka</private>")
    rig.read(chat.path)
    chat.run("echo quokka")
    rig.read(chat.path)
    assert not files_holding(rig.home.path, "quokka")


def test_a_lagging_transcript_does_not_hide_the_turn_after(rig):
    chat = rig.chat(ids=False)
    chat.hooks = False
    chat.prompt("<private>quokka</private>")
    rig.send(chat.payload("UserPromptSubmit", prompt="after"))
    rig.read(chat.path)
    chat.hooks = True
    chat.run("pytest")
    assert len(rig.events(kind="tool_call")) == 1


def test_a_summary_is_kept_only_while_the_session_has_had_nothing_private(rig):
    chat = rig.chat()
    chat.prompt("hello")
    chat.compact("A greeting.")
    chat.prompt("the name is <private>quokka</private>")
    chat.compact("The name is quokka.")
    rig.run_jobs()
    assert [e.body.text for e in rig.events(kind="compaction") if e.body.phase == "after"] == ["A greeting.", ""]


def test_a_compaction_within_a_private_turn_still_brings_the_brief(rig):
    chat = rig.chat()
    chat.prompt("Round the totals")
    chat.prompt("<private>quokka</private>")
    assert "Round the totals" in chat.compact()


@pytest.mark.parametrize("ids", [True, False])
def test_what_happened_while_a_project_was_off_is_not_read_later(rig, ids):
    chat = rig.chat(ids=ids)
    chat.prompt("before")
    rig.configure(f'[projects]\noff = ["{rig.project}"]')
    chat.prompt("quokka")
    chat.run("echo quokka")
    assert chat.compact() == "" and rig.chat("new").start() == ""
    rig.configure("")
    chat.prompt("after")
    chat.reply()
    rig.run_jobs()
    assert rig.texts("prompt") == ["before", "after"]
    assert not files_holding(rig.home.path, "quokka")


def test_in_opt_in_mode_only_chosen_projects_are_recorded(rig, tmp_path):
    rig.configure(f'[projects]\nopt_in = true\non = ["{rig.project}"]')
    rig.chat("chosen").prompt("hello")
    rig.chat("other", tmp_path).prompt("hello")
    assert rig.session("chosen") and not rig.session("other")


def test_an_old_transcript_skipped_while_off_can_be_read_once_on(rig):
    chat = rig.chat()
    chat.hooks = False
    chat.prompt("hello")
    rig.configure("[projects]\nopt_in = true")
    assert rig.read(chat.path).switched_off == 1
    rig.configure("")
    assert rig.read(chat.path).added == 1
