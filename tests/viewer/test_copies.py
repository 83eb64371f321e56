"""The copies of what agents were handed: kept, bounded, and reached by forgetting and retention."""

import pytest
from support.claude import files_holding, repository

from holdover.collab import documents, messages, tasks
from holdover.events import DAY, HOUR, now
from holdover.sessions import delivered
from holdover.store import measures


def kept(rig):
    with rig.services.database.read() as connection:
        return delivered.copies_where(connection)[::-1]


def test_each_text_for_a_start_or_a_prompt_is_kept_and_a_tools_hook_keeps_none(rig):
    first = rig.chat("first")
    first.start()
    first.prompt("Fix the gate. Never oil it.")
    first.run("pytest", error="Exit code 1\nFAILED test_gate")
    compacted = first.compact()
    first.end("clear")
    second = rig.chat("second")
    texts = [compacted, second.start("clear"), second.prompt("continue")]
    assert [(copy.occasion, copy.text) for copy in kept(rig)] == list(
        zip(("compact", "clear", "prompt"), texts, strict=True)
    )
    assert kept(rig)[-1].told_of == rig.session("first").id


@pytest.mark.parametrize("name", ["m1", "t1", "msg1", "d1", "e1", "s1", None])
def test_forgetting_reaches_the_copies_that_quote_it(rig, name):
    words = {"m1": "quince", "t1": "tamarind", "msg1": "mulberry", "d1": "damson", "e1": "elderberry"}
    rig.remember(f"The jam is {words['m1']}")
    with rig.person() as (connection, person):
        tasks.create(connection, person, tasks.Change(f"Pick the {words['t1']}"))
        messages.send(connection, person, "any", f"Taste the {words['msg1']}")
        documents.write(connection, person, "instructions", f"Stone the {words['d1']}")
    rig.chat("first").hook("UserPromptSubmit", prompt=f"Bottle the {words['e1']}")
    rig.chat("second").start()
    (elsewhere := rig.chat("elsewhere", repository(rig.folder / "blog"))).prompt("Write a post")
    elsewhere.compact()
    word = words.get(name, words["e1"])
    assert any(word in copy.text for copy in kept(rig))

    rig.forget(**{"ids": [name]} if name else {"text": word})
    assert not files_holding(rig.home.path, word)
    assert kept(rig)[-1].is_whole and "Write a post" in kept(rig)[-1].text


def test_a_text_built_before_something_was_forgotten_is_not_kept(rig):
    memory = rig.remember("The jam is quince")
    rig.chat().prompt("Make jam")
    with rig.services.database.read() as connection:
        handover = rig.services.handovers(connection).at_start(rig.session(), "compact")
    assert "quince" in handover.text
    rig.forget(ids=[memory.alias])
    handover.deliver(rig.services.database, rig.session())
    assert [copy.text for copy in kept(rig)] == [""]


def test_copies_are_bounded_in_number_and_expire_with_tool_output(rig, monkeypatch):
    monkeypatch.setattr(delivered, "KEPT", 3)
    rig.remember("The jam is quince")
    for n in range(5):
        rig.chat(f"chat{n}").start()
    assert [copy.id for copy in kept(rig)] == [3, 4, 5]
    rig.time += 91 * DAY
    rig.run_jobs()
    assert kept(rig) == []


def test_hook_times_are_saved_once_and_give_their_quantiles(rig):
    gauges = rig.daemon.gauges
    for milliseconds in [1000] * 18 + [30_000] * 2:
        head = rig.head()
        head[4] = str(now() - milliseconds * 1000).encode()
        gauges.note_wait(head)
    gauges.note_wait([b"deliver", b"1", b"codex", b"id", b"soon"])
    for _ in range(2):
        rig.time += HOUR
        gauges.save_if_due(rig.services)
    with rig.services.database.read() as connection:
        (histogram,) = measures.by_day(connection, measures.HOOK_TIME).values()
        assert all(day[0] > 0 for day in measures.by_day(connection, measures.STORE_BYTES).values())
    assert histogram.total() == 20 and not gauges.unsaved()
    assert measures.quantile(histogram, 0.5) < 10e6 < measures.quantile(histogram, 0.95)
