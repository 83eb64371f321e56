import unicodedata

import pytest
from support.claude import files_holding, repository

from holdover.archive.rebuild import rebuild
from holdover.errors import HoldoverError
from holdover.events import DAY
from holdover.store.shredding import holding_writes

PLANT = "quokkaberry7719"


def work(chat, word=PLANT):
    chat.start()
    chat.prompt("Tidy up the checkout code and keep its tests green")
    chat.reply("It is tidy.")
    chat.prompt(f"The customer is {word}. Never mention {word.upper()} in commits.")
    chat.run(f"grep -r {word} .", f"notes.txt: {word}")
    chat.edit(f"{word}.py")
    chat.reply(f"I found {word}.")
    chat.compact(f"We looked for {word}.")
    chat.prompt("Now add a changelog entry for the checkout")
    chat.reply("Added.")


def is_gone(home, word=PLANT):
    # The index keeps a word without the start that it shares with the word before it.
    return not (files_holding(home.path, word[3:]) or files_holding(home.path, word.upper()))


@pytest.mark.parametrize("how", ["text", "session", "project", "date"])
def test_a_planted_string_is_in_no_byte_and_stays_gone(box, how):
    chat = box.chat()
    work(chat)
    box.cli("checkpoint", f"Still on {PLANT}")
    box.environment["CLAUDE_CODE_SESSION_ID"] = "s1"
    box.cli("remember", f"Ledger belongs to {PLANT}", "--tag", PLANT, "--entity", PLANT)
    del box.environment["CLAUDE_CODE_SESSION_ID"]
    follower = box.chat("s2")
    assert PLANT in follower.start()
    follower.prompt("Carry on with the checkout work from before")
    follower.compact()
    box.settle()
    backup, export = box.cli("backup", box.folder / "outside.db").stdout.strip(), box.folder / "export.jsonl"
    box.cli("backup")
    export.write_text(box.cli("export").stdout)
    assert box.json("search", PLANT) and not is_gone(box.home)

    chosen = {"text": ("--text", PLANT), "session": ("--session", "s1"), "project": ("--project", box.project)}
    done = box.cli("forget", *chosen.get(how, ("--since", "today")), "--yes")
    assert "Rewriting the database" in done.stderr and is_gone(box.home)

    copy = box.folder / "copy.jsonl"
    copy.write_bytes(chat.path.read_bytes())
    for command in (("import", chat.path, copy, export), ("rebuild",), ("restore", backup), ("import", copy)):
        box.cli(*command)
        box.settle()
        assert is_gone(box.home), command
    assert box.json("search", PLANT) == []
    assert ("changelog entry" in box.cli("export").stdout) == (how == "text")


def test_without_yes_it_only_shows_what_would_go(box):
    box.cli("remember", f"About {PLANT}")
    done = box.cli("forget", "--text", PLANT)
    assert "1 memory" in done.stdout and PLANT in done.stdout and "--yes" in done.stderr
    assert len(box.json("recall", PLANT)) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "say what to forget"),
        (("m1", "m99"), "id: nothing has the id 'm99'"),
        (("--text", ""), "text: it is empty"),
        (("--project", ""), "project:"),
        (("--session", "nobody"), "no session"),
        (("--since", "whenever"), "since:"),
    ],
)
def test_bad_input_changes_nothing(box, arguments, message):
    box.cli("remember", "Prices are in cents")
    assert message in box.cli("forget", *arguments, "--yes", check=False).stderr
    assert "cents" in box.cli("export").stdout


def test_it_is_unreachable_before_the_bytes_are_gone_and_the_rest_stays(rig):
    work(rig.chat())
    rig.run_jobs()
    event = rig.search(f'"I found {PLANT}"', kinds="turn").hits[0].record
    rig.forget(ids=[event.alias])
    assert rig.found(f'"I found {PLANT}"') == [] and rig.found("changelog")
    with pytest.raises(HoldoverError, match="nothing has the id"):
        rig.show(event.alias)
    rig.chat().path.write_text("\n" + rig.chat().path.read_text())
    rig.read(rig.chat().path)
    assert f"I found {PLANT}" not in rig.exported()


def test_a_date_or_a_project_takes_only_its_own(rig):
    other = repository(rig.folder / "blog")
    rig.chat("old").prompt("An old thought on herons")
    rig.chat("blog", other).prompt("A blog thought on herons")
    rig.time += 10 * DAY
    rig.chat("old").prompt("A new thought on herons")
    rig.forget(until=rig.time - DAY, project_id=rig.session("old").project_id)
    assert sorted(rig.found("herons", project="all")) == ["A blog thought on herons", "A new thought on herons"]


def test_a_session_that_is_forgotten_while_it_runs_records_only_what_follows(rig):
    chat = rig.chat()
    work(chat)
    rig.forget(session=rig.session())
    chat.prompt("Start on the shipping page")
    chat.reply("Started.")
    rig.run_jobs()
    rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock())
    assert rig.texts("prompt") == ["Start on the shipping page"] and is_gone(rig.home)


def test_an_agents_own_memory_calls_are_not_recorded_again(rig):
    chat = rig.chat()
    chat.prompt("Forget that customer")
    chat.tool("mcp__holdover__memory_search", {"query": PLANT}, PLANT)
    chat.run(f"holdover forget --text {PLANT} --yes", f"This forgets {PLANT}")
    chat.reply()
    rig.run_jobs()
    assert PLANT not in rig.exported()


def test_hooks_keep_working_while_the_database_is_rewritten(box):
    from holdover.store.migrate import connect

    chat = box.chat()
    chat.start()
    chat.prompt("Tidy up the checkout code and keep its tests green")
    database = connect(box.home.database)
    with holding_writes(database), database.write():
        chat.run("make check")
        assert "Tidy up the checkout" in box.chat("s2").start()
    database.close()
    assert len(box.events("tool_call")) == 1


def test_old_tool_output_expires_and_memories_do_not(rig):
    chat = rig.chat()
    chat.prompt("Run the checks")
    chat.run("cat notes", f"a {PLANT} note")
    chat.run("pytest", error=f"Exit code 1\nsome {PLANT} noise\nKeyError: 'sku'")
    chat.reply()
    rig.remember("Prices are in cents")
    rig.run_jobs()
    rig.time += 89 * DAY
    rig.run_jobs()
    assert rig.found(PLANT, kinds="tool")
    rig.time += 2 * DAY
    rig.run_jobs()
    chat.path.write_text("\n" + chat.path.read_text())
    rig.read(chat.path)
    assert rig.found(PLANT) == [] and PLANT not in rig.exported()
    assert rig.found("KeyError sku", kinds="tool") and rig.found("cents") and rig.found("checks")


@pytest.mark.parametrize("forms", [("NFC", "NFD"), ("NFD", "NFC")])
def test_accents_match_however_they_are_encoded(rig, forms):
    said, asked = (unicodedata.normalize(form, "Zoë Müllerson") for form in forms)
    rig.chat().prompt(f"Write to {said} about it")
    rig.forget(text=asked)
    assert not files_holding(rig.home.path, "llerson")
