"""What several sessions bear out stays when one of them is forgotten."""

from dataclasses import replace

import pytest
from sqlalchemy import select
from support.claude import files_holding

from holdover.archive.rebuild import rebuild
from holdover.forgetting import purge
from holdover.memory import saving
from holdover.sessions import markers
from holdover.store import files, memories, migrate, schema
from holdover.store.schema import events, sessions, sources

FIRST, SECOND = "Never push to main!", "Please never push to main."
ERROR = "Exit code 1\nTraceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'"


def say(rig, key, text):
    chat = rig.chat(key)
    chat.prompt(text)
    chat.reply()
    rig.run_jobs()


def learned(database, source_type=memories.SIGNAL):
    """Return each current record's text, with the keys of the sessions that it cites."""
    cited = select(sessions.c.key).join(events).join(sources, sources.c.event_id == events.c.id)
    with database.read() as connection:
        return [
            (memory.content, set(connection.scalars(cited.where(sources.c.memory_id == memory.id))))
            for memory in memories.where(connection, schema.memories.c.source_type == source_type, memories.CURRENT)
        ]


def rebuilt(rig):
    rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock())
    return rig.services.database


def the_rule(connection):
    (rule,) = memories.where(connection, schema.memories.c.source_type == memories.SIGNAL)
    return rule


@pytest.mark.parametrize("how", ["session", "date", "text", "event"])
def test_a_rule_stands_in_the_words_of_the_session_that_remains(rig, how):
    say(rig, "a", f"Tidy up the quokka page. {FIRST}")
    between = rig.clock()
    say(rig, "b", SECOND)
    assert learned(rig.services.database) == [(FIRST, {"a"})]
    choices = {
        "session": {"session": rig.session("a")},
        "date": {"until": between},
        "text": {"text": "quokka"},
        "event": {"ids": [rig.events("a", "prompt")[0].id]},
    }
    rig.forget(**choices[how])
    assert learned(rig.services.database) == learned(rebuilt(rig)) == [(SECOND, {"b"})]
    assert SECOND in rig.chat("c").start() and not files_holding(rig.home.path, FIRST)


def test_a_rule_goes_with_the_last_session_that_stated_it(rig):
    for key in "abc":
        say(rig, key, FIRST)
    for key, left in (("a", [(FIRST, {"b"})]), ("b", [(FIRST, {"c"})]), ("c", [])):
        rig.forget(session=rig.session(key))
        assert learned(rig.services.database) == left


def test_a_rule_that_was_forgotten_on_purpose_does_not_come_back_that_way(rig):
    say(rig, "a", FIRST)
    with rig.services.database.read() as connection:
        alias = the_rule(connection).alias
    rig.forget(ids=[alias])
    say(rig, "b", SECOND)
    rig.forget(session=rig.session("b"))
    assert learned(rebuilt(rig)) == []


def test_a_pinned_rule_stays_pinned(rig):
    say(rig, "a", FIRST)
    say(rig, "b", SECOND)
    with rig.services.database.write() as connection:
        rule = the_rule(connection)
        saving.change(connection, rule, replace(rule, pinned=True, pinned_by_person=True))
    rig.forget(session=rig.session("a"))
    with rig.services.database.read() as connection:
        assert (the_rule(connection).content, the_rule(connection).pinned) == (SECOND, True)


@pytest.mark.databases("sqlite")
def test_a_backup_from_before_learns_it_again_too(rig):
    say(rig, "a", FIRST)
    say(rig, "b", SECOND)
    files.copy(rig.home.database, backup := rig.folder / "backup.db")
    rig.forget(session=rig.session("a"))
    with rig.services.database.read() as connection:
        purge.bring_in_line(backup, markers.every(connection))
    copy = migrate.connect(backup, is_copy=True)
    replace(rig.services.distiller, database=copy).catch_up()
    assert learned(copy) == [(SECOND, {"b"})]
    copy.close()


@pytest.mark.parametrize("source_type", [memories.KNOW_HOW, memories.FIX])
def test_a_command_and_a_fix_are_learned_from_the_session_that_remains(rig, source_type):
    for key in "ab":
        chat = rig.chat(key)
        chat.prompt("Get the tests to pass")
        chat.run("pytest", error=ERROR)
        chat.run("pip install pyyaml", "Successfully installed")
        chat.run("pytest", "3 passed")
        chat.reply()
        rig.run_jobs()
    ((content, cited),) = learned(rig.services.database, source_type)
    assert cited == {"a"}
    rig.forget(session=rig.session("a"))
    assert learned(rig.services.database, source_type) == learned(rebuilt(rig), source_type) == [(content, {"b"})]
