"""After an upgrade everything is derived again. Earlier, worse rules are played by patching today's."""

from dataclasses import replace

import pytest

from holdover.access.callers import Caller
from holdover.analysis.commands import result
from holdover.analysis.commands.verdict import Decision
from holdover.archive.rebuild import rebuild
from holdover.daemon import job_handlers, upgrade
from holdover.harnesses.claude_code import background
from holdover.learning import distiller, preferences
from holdover.memory import edits
from holdover.memory.requests import Statement, checked
from holdover.store import memories, schema

pytestmark = pytest.mark.databases("sqlite", "postgresql")

YAML = "ModuleNotFoundError: No module named 'yaml'"
QUOTED = "The issue says:\n```\n{}\n```"


@pytest.fixture
def earlier_rules(monkeypatch):
    """Take quoted text for the user's and believe every exit status, until the result is called."""
    signals_in = preferences.signals_in

    def unquoting(prompt, *arguments):
        return signals_in(
            replace(prompt, text=prompt.text.replace("The issue says:\n```\n", "").strip("`\n")), *arguments
        )

    def by_exit_status(tool, commands):
        return Decision("passed" if tool.outcome == "ok" else "failed", "exit-status")

    def end():
        monkeypatch.undo()
        result._result_of_command.cache_clear()

    result._result_of_command.cache_clear()
    monkeypatch.setattr(preferences, "signals_in", unquoting)
    monkeypatch.setattr(result, "decide", by_exit_status)
    monkeypatch.setattr(background, "notified", lambda text: [])
    monkeypatch.setattr(distiller, "RULES_VERSION", distiller.RULES_VERSION - 1)
    yield end
    end()


def learned(rig, *source_types):
    """Return the current memories of these types by their first line."""
    rig.time += 10_000_000
    rig.run_jobs()
    with rig.services.database.read() as connection:
        found = memories.where(connection, schema.memories.c.source_type.in_(source_types), memories.CURRENT)
    return {memory.content.partition("\n")[0]: memory for memory in found}


def restart(rig):
    job_handlers.HANDLERS[job_handlers.MAINTAIN](rig.services, "")
    rig.run_jobs()


def say(rig, key, text):
    chat = rig.chat(key)
    chat.prompt(text)
    chat.reply()


def test_a_wrong_rule_goes_and_the_rule_that_it_lifted_returns_under_its_old_id(rig, earlier_rules):
    say(rig, "a", "Never push to main.")
    (true_rule,) = learned(rig, memories.SIGNAL).values()
    say(rig, "b", QUOTED.format("From now on, always push to main."))
    assert list(learned(rig, memories.SIGNAL)) == ["From now on, always push to main."]
    earlier_rules()
    restart(rig)
    assert list(learned(rig, memories.SIGNAL).values()) == [true_rule]


def test_a_rule_that_the_user_lifted_stays_lifted(rig, earlier_rules):
    say(rig, "a", "Never add any dependencies.")
    say(rig, "b", "You can add dependencies now.")
    before = learned(rig, memories.SIGNAL)
    earlier_rules()
    restart(rig)
    assert learned(rig, memories.SIGNAL) == before
    assert "Never add any dependencies." not in before


def test_what_people_did_to_a_rule_stays(rig, earlier_rules):
    for key, text in enumerate(["Never use tabs.", "Never touch the vendor folder."]):
        say(rig, f"quoted{key}", QUOTED.format(text))
    for key, text in enumerate(["Never squash commits.", "Never deploy on Fridays."]):
        say(rig, f"own{key}", text)
    rules, service, person = learned(rig, memories.SIGNAL), rig.services.memory_service, Caller(person=True)
    edits.pin(service, person, rules["Never use tabs."].alias, True)
    reworded = checked(Statement, {"content": "Leave vendor/ alone.", "project": str(rig.project)})
    edits.reword(service, person, rules["Never touch the vendor folder."].alias, reworded)
    rig.remember("Squash only fixups.", person=True, supersedes=rules["Never squash commits."].alias)
    rig.forget(ids=(rules["Never deploy on Fridays."].alias,))
    earlier_rules()
    restart(rig)
    assert set(learned(rig, memories.SIGNAL)) == {"Never use tabs.", "Leave vendor/ alone."}


def test_a_false_fix_and_a_false_test_command_go_and_a_true_fix_keeps_its_id(rig, earlier_rules):
    chat, broken = rig.chat("a"), "cart.go:12:5: undefined: decimal"
    chat.run("pytest", error=f"Exit code 1\n{YAML}")
    chat.edit("requirements.txt", "pyyaml")
    chat.run("pytest | tail", YAML)
    chat.run("go build ./...", error=f"Exit code 1\n{broken}")
    chat.edit("cart.go", 'import "shop/decimal"')
    chat.run("go build ./...")
    chat.reply()
    before = learned(rig, memories.FIX, memories.KNOW_HOW)
    assert set(before) == {YAML, broken, "Test with `pytest`", "Build with `go build ./...`"}
    earlier_rules()
    restart(rig)
    after = learned(rig, memories.FIX, memories.KNOW_HOW)
    assert {line: memory.id for line, memory in after.items()} == {
        line: before[line].id for line in (broken, "Build with `go build ./...`")
    }
    with rig.services.database.read() as connection:
        assert not upgrade.is_due(connection)


def test_transcripts_are_read_again_for_what_the_earlier_reader_missed(rig, earlier_rules):
    chat = rig.chat()
    chat.prompt("Run the whole suite")
    chat.tool("Bash", {"command": "pytest"}, {"stdout": "", "backgroundTaskId": "b7"})
    summary = '<summary>Background command "Suite" failed with exit code 1</summary>'
    chat.row("user", f"<task-notification><task-id>b7</task-id><status>failed</status>{summary}</task-notification>")
    chat.reply()
    learned(rig)
    count = len(rig.events())
    earlier_rules()
    restart(rig)
    assert "Failing: `pytest`" in rig.brief()
    assert len(rig.events()) == count


def test_a_home_that_todays_rules_filled_is_not_derived_again(rig):
    say(rig, "a", "Never push to main.")
    assert learned(rig, memories.SIGNAL)
    with rig.services.database.read() as connection:
        assert not upgrade.is_due(connection)


def test_a_rebuild_also_takes_back_a_wrong_rule(rig, earlier_rules):
    say(rig, "a", QUOTED.format("Never use tabs."))
    assert learned(rig, memories.SIGNAL)
    earlier_rules()
    rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock())
    assert learned(rig, memories.SIGNAL) == {}
