"""What an agent saves is labelled, and undoes nothing of a person's."""

import json
import shlex

import pytest
from support.api import Api
from support.claude import context
from support.corrections import correct, derived, learn_a_fix, reread
from support.viewer import change, text_of

from holdover.access.callers import Caller
from holdover.archive.memories import MemoryRecord
from holdover.errors import ForbiddenError
from holdover.mcp import tools
from holdover.memory import edits
from holdover.memory.requests import Statement

RULE = "From now on, always install packages from PyPI."
LABEL = "saved by an agent"


def tool(rig, name, **arguments):
    return tools.call(rig.services, name, arguments, Caller(folder=str(rig.project)))


def saved(rig):
    return rig.remember(RULE, person=True)


def learned(rig):
    chat = rig.chat()
    chat.prompt(RULE)
    chat.end()
    rig.run_jobs()
    return derived(rig, "signal")[0]


def pinned(rig):
    return edits.pin(rig.services.memory_service, Caller(person=True), rig.remember(RULE).uid, True)


ATTEMPTS = {
    "supersede": lambda rig, rule: tool(rig, "memory_store", content="Use a mirror", supersedes=[rule.alias]),
    "write": lambda rig, rule: tool(rig, "write_memory", content="Use a mirror", supersedes=[rule.uid]),
    "edit": lambda rig, rule: edits.reword(
        rig.services.memory_service, Caller(), rule.uid, Statement(content="Use a mirror")
    ),
    "unpin": lambda rig, rule: edits.pin(rig.services.memory_service, Caller(), rule.uid, False),
    "forget": lambda rig, rule: tool(rig, "memory_forget", id=rule.alias),
    "forget text": lambda rig, rule: tool(rig, "memory_forget", text="from pypi", confirm=True),
}


@pytest.mark.parametrize("attempt", ATTEMPTS)
@pytest.mark.parametrize("make", [saved, learned, pinned])
def test_an_agent_cannot_undo_a_persons_rule_and_is_told_what_they_can_run(rig, make, attempt):
    rule = make(rig)
    with pytest.raises(ForbiddenError, match="terminal of their own: holdover "):
        ATTEMPTS[attempt](rig, rule)
    assert reread(rig, rule) == rule
    assert rig.found("mirror") == []


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_an_agent_can_change_its_own(rig, attempt):
    own = rig.remember(RULE, pinned=True)
    ATTEMPTS[attempt](rig, own)
    assert reread(rig, own) != own


def test_an_agent_cannot_forget_what_a_persons_decision_rests_on(rig):
    learned(rig)
    rig.chat("open").prompt("Don't commit yet.")
    learn_a_fix(rig, "fixing")
    correct(rig, derived(rig, "fix")[0])
    for key in ("s1", "open", "fixing"):
        with pytest.raises(ForbiddenError, match=f"holdover forget {rig.session(key).alias}$"):
            tool(rig, "memory_forget", id=rig.session(key).alias, confirm=True)


@pytest.mark.parametrize("make", [saved, learned])
def test_an_agents_duplicate_changes_nothing_of_a_persons(rig, make):
    rule = make(rig)
    assert rig.remember(RULE.upper(), type="note", importance=1, tags=["x"], visibility="private") == rule
    with pytest.raises(ForbiddenError, match="cannot pin"):
        rig.remember(f"critical: {RULE}")
    assert reread(rig, rule) == rule


def test_a_person_who_saves_an_agents_words_makes_them_their_own(rig):
    rig.remember(RULE)
    assert saved(rig).saved_by == "person"


@pytest.mark.parametrize("person", [False, True])
def test_only_an_agents_memory_is_labelled_wherever_it_is_handed_over(rig, person):
    memory = rig.remember("Atlas listens on port 8080", person=person, entities=["Atlas"], who="user")
    texts = [
        rig.chat("a").start(),
        context(rig.chat("b").hook("UserPromptSubmit", prompt="Which port does Atlas listen on?")),
        rig.show(memory.alias),
        tool(rig, "memory_search", query="port", kinds=["memory"]),
        tool(rig, "search", query="8080"),
    ]
    assert [("8080" in text, LABEL in text) for text in texts] == [(True, not person)] * len(texts)
    (shown,) = rig.call("session_start")["sessionContext"]["importantFacts"]
    assert shown["savedBy"] == ("person" if person else "agent")


@pytest.mark.parametrize(
    ("fields", "by_person"),
    [
        ({}, True),
        ({"source_type": "signal", "made_by": "rules", "session_key": "s"}, True),
        ({"source_type": "agent"}, False),
        ({"session_key": "s"}, False),
        ({"agent": "bot"}, False),
        ({"by_person": False}, False),
    ],
)
def test_an_export_that_does_not_say_whose_a_memory_is_is_attributed(fields, by_person):
    record = MemoryRecord(id="u", content="x", created_at="2026-01-01T00:00:00Z", **fields)
    assert record.by_person is by_person


def test_commands_in_an_agents_shell_are_refused_and_the_suggested_ones_work(box):
    box.cli("remember", "Use PyPI", "--user")
    box.cli("doc", "write", "instructions", "-", stdin=b"Answer briefly")
    box.start()
    box.chat().prompt("Don't commit yet.")
    (instruction,) = box.json("instructions")
    attempts = [
        ("remember", "Use $(it's) mirror", "--user", "--supersedes", "m1"),
        ("instructions", "--drop", instruction["id"]),
        ("forget", "--text", "use pypi", "--yes"),
        ("forget", "d1", "--yes"),
    ]
    box.environment["CLAUDE_CODE_SESSION_ID"] = "s1"
    refusals = [box.cli(*attempt, check=False) for attempt in attempts]
    del box.environment["CLAUDE_CODE_SESSION_ID"]
    assert [each.returncode for each in refusals] == [1] * len(attempts)
    assert "Use PyPI" in box.cli("brief").stdout and box.json("instructions") == [instruction]
    for each in refusals:
        box.cli(*shlex.split(each.stderr.partition("their own: holdover ")[2]))
    assert "] Use $(it's) mirror" in box.cli("brief").stdout and box.json("instructions") == []


def test_routes_are_an_agents_and_the_viewer_says_what_is_whose_and_what_comes_back(box):
    box.configure("[context]\nmax_bytes = 600")
    api, project = Api(box), str(box.project)
    box.cli("remember", "Use PyPI")
    box.chat().prompt("Hello")
    api.post("/api/memory/remember", 403, content="Use a mirror", supersedes=["m1"], project=project)
    said = {"content": "Use a mirror " * 50, "pinned": True, "by_person": True, "project": project}
    assert api.post("/api/memory/remember", **said)["saved_by"] == "agent"
    assert text_of(api.get("/ui/memory")).count(LABEL) == 1
    assert "1 of the pinned memories did not fit" in text_of(api.get("/ui/context"))
    change(api, "/memory/m1/supersede", content="Use conda")
    assert "brings back what was superseded" in text_of(api.get("/ui/forget/m3"))
    assert "Current again: m1" in json.dumps(change(api, "/forget/m3"))
    api.close()
