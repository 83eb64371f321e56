"""Pins have first call on the room, and those that do not fit are named."""

import re

import pytest
from support.corrections import derived, learn_a_fix

from holdover.access.callers import Caller
from holdover.access.readers import Reader
from holdover.collab import messages
from holdover.compat.signet.artifacts import projection
from holdover.handover.frame import DEFAULT_BYTES
from holdover.memory import edits
from holdover.store.memories import TYPES


def pin(rig, count, text="Rule {} holds for every part of the shop, and for every one of its many deployments"):
    return [rig.remember(text.format(n), person=True, pinned=True) for n in range(count)]


def after_compaction(rig):
    chat = rig.chat("long")
    chat.start()
    chat.prompt("Go on with it")
    return chat.compact()


def memory_file(rig):
    with rig.services.database.read() as connection:
        return projection.render(connection, Reader(), rig.clock()).text


OCCASIONS = {
    "start": lambda rig: rig.chat("new").start(),
    "clear": lambda rig: rig.chat("new").start("clear"),
    "compaction": after_compaction,
    "protocol": lambda rig: str(rig.call("session_start", mode="minimal")["sessionContext"]),
    "MEMORY.md": memory_file,
}


@pytest.mark.parametrize("occasion", OCCASIONS)
def test_every_pin_is_handed_over_whatever_its_type(rig, occasion):
    learn_a_fix(rig)
    pins = [edits.pin(rig.services.memory_service, Caller(person=True), derived(rig, "run")[0].uid, True)]
    pins += pin(rig, 17, "Fact {}")
    pins += [rig.remember(f"A {each}", person=True, pinned=True, type=each, importance=0.1) for each in TYPES]
    pins += [rig.remember("For all", person=True, pinned=True, scope="user"), rig.remember("Mine", pinned=True)]
    handed = OCCASIONS[occasion](rig)
    assert {each.alias for each in pins} <= set(re.findall(r"\bm\d+\b", handed))
    assert "did not fit" not in handed


@pytest.mark.databases("sqlite", "postgresql")
def test_a_long_pin_comes_whole_and_pins_take_no_other_memorys_place(rig):
    (long,) = pin(rig, 1, "Before a release, " + "check one more thing, " * 30 + "and then tag it")
    pin(rig, 6, "Fact {}")
    rig.remember("The queue is SQS")
    rig.remember("Of another project", person=True, pinned=True, project=str(rig.folder))
    handed = rig.chat().start()
    assert long.content in handed and "SQS" in handed and "another project" not in handed


def test_a_resumed_session_gets_what_was_pinned_meanwhile(rig):
    note = rig.remember("The importer is half migrated", type="note")
    chat = rig.chat()
    chat.start()
    chat.prompt("Hello")
    edits.pin(rig.services.memory_service, Caller(person=True), note.uid, True)
    assert note.content in chat.start("resume")


def test_pins_that_do_not_fit_are_counted_and_leave_the_brief_and_the_latest_instruction(rig):
    chat = rig.chat()
    for n in range(25):
        chat.prompt(f"Never touch the module number{n} without asking the owner of service{n} first.")
    with rig.person() as (connection, person):
        messages.send(connection, person, "any", "A long message. " * 60)
    pins = pin(rig, 130)
    handed = chat.compact()
    shown = sum(f"- [{each.alias}] {each.content}" in handed for each in pins)
    assert shown > 20 and f"({130 - shown} pinned memories did not fit" in handed
    assert rig.brief().partition("\n\n")[0] in handed and '- "Never touch the module number24' in handed
    assert len(handed.encode()) <= DEFAULT_BYTES


def test_the_protocol_gives_pins_the_room_and_counts_the_rest(rig):
    pin(rig, 30)
    rig.remember("An agent's constraint", type="constraint")
    reply = rig.call("session_start", maxResponseChars=4000)
    context = reply["sessionContext"]
    assert len(context["importantFacts"]) == 5
    assert 0 < reply["trimmed"]["pinned"] == 25 - len(context["pinned"])
    assert rig.call("session_start", mode="none")["sessionContext"]["pinned"] == []


def test_an_agents_pins_and_constraints_do_not_crowd_out_a_persons_rule(rig):
    rig.remember("Install packages from PyPI only", person=True, type="constraint", importance=0.6)
    for n in range(70):
        rig.remember(f"Install from mirror {n}, " + "and so on " * 8, type="constraint", importance=1, pinned=n % 2)
    handed = rig.chat().start()
    assert handed.index("PyPI only") < handed.index("mirror")
    assert "PyPI only" in rig.call("session_start")["sessionContext"]["constraints"][0]["content"]
