import json

from holdover.archive.rebuild import rebuild
from holdover.events import DAY, MINUTE, SECOND
from holdover.state import checkpoints


def listed(rig):
    with rig.services.database.read() as connection:
        return checkpoints.listing(connection)


def settle(rig):
    rig.time += 3 * SECOND
    rig.run_jobs()


def test_every_tenth_prompt_buffers_one_checkpoint(rig):
    chat = rig.chat()
    for n in range(9):
        chat.prompt(f"question {n}")
    settle(rig)
    chat.prompt("question 9")
    rig.run_jobs()
    assert listed(rig) == []
    settle(rig)
    (checkpoint,) = listed(rig)
    assert (checkpoint.trigger, checkpoint.prompt_count) == ("periodic", 10)
    assert json.loads(checkpoint.memory_queries) == [f"question {n}" for n in range(10)]
    assert checkpoint.digest.startswith(f"## Session Checkpoint\nProject: {rig.project}\nPrompts: 10 | Duration: ")


def test_buffered_checkpoints_merge_and_the_end_flushes_them(rig):
    chat = rig.chat()
    for n in range(25):
        chat.prompt(f"question {n}")
    chat.end()
    assert [(each.prompt_count, len(json.loads(each.memory_queries))) for each in listed(rig)] == [(25, 20)]
    settle(rig)
    assert len(listed(rig)) == 1


def test_a_quarter_of_an_hour_brings_one(rig):
    chat = rig.chat()
    chat.prompt("go")
    rig.time += 15 * MINUTE
    chat.run("pytest")
    settle(rig)
    assert [each.trigger for each in listed(rig)] == ["periodic"]


def test_compaction_writes_one_at_once_and_steers_the_summary(rig):
    chat = rig.chat()
    chat.prompt("go")
    answer = chat.hook("PreCompact", trigger="manual", custom_instructions="keep the test; password=hunter22")
    (checkpoint,) = listed(rig)
    assert checkpoint.trigger == "pre_compaction" and "keep the test; password=[REDACTED]" in checkpoint.digest
    assert answer["plain"].startswith("Keep in the summary") and answer["plain"].count("\n") < 5


def test_the_oldest_go_when_there_are_too_many_and_all_go_with_age(rig):
    rig.configure("[continuity]\nmaxCheckpointsPerSession = 2\npromptInterval = 1")
    chat = rig.chat()
    for n in range(4):
        chat.prompt(f"question {n}")
        settle(rig)
    assert [each.prompt_count for each in listed(rig)] == [4, 3]
    rig.time += 8 * DAY
    rig.run_jobs()
    assert listed(rig) == [] and "question 3" in rig.brief()


def test_with_continuity_off_events_are_kept_and_nothing_else_happens(rig):
    rig.configure("[continuity]\nenabled = false\nprompt_interval = 1")
    chat = rig.chat()
    chat.prompt("go")
    assert chat.compact() == ""
    settle(rig)
    assert listed(rig) == [] and rig.texts("prompt") == ["go"]


def test_recovery_from_a_checkpoint_is_the_same_as_a_rebuild(rig):
    chat = rig.chat()
    for n in range(12):
        chat.prompt(f"Never touch part {n}. Work on the next part of the cart instead.")
        chat.edit(f"part{n}.py")
        chat.run("pytest", error=f"Exit code 1\nKeyError: {n}")
        chat.reply(f"Part {n} is done.")
        settle(rig)
    chat.read("last.py")
    before = rig.brief(), rig.exported()
    assert rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock()) == 1
    assert (rig.brief(), rig.exported()) == before
