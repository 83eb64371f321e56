from support.corrections import CORRECTION, correct, derived, fail, learn_a_fix, reread

from holdover.access.callers import Caller
from holdover.archive.rebuild import rebuild
from holdover.memory import edits


def test_a_correction_outlasts_another_machines_rebuild_and_reaches_the_team(team):
    desk, laptop, bob = team.machine("alice"), team.machine("alice"), team.machine("bob")
    learn_a_fix(desk)
    team.sync()
    (fix,) = derived(laptop, "fix")
    new = correct(laptop, fix)
    laptop.sync()
    edits.pin(
        desk.services.memory_service, Caller(person=True), fix.uid, False
    )  # A change made unaware of the correction.
    rebuild(desk.services.database, desk.services.journal.workspaces, desk.clock())
    team.sync()
    assert [reread(each, fix).superseded_by for each in (desk, laptop, bob, team.server)] == [new.uid] * 4
    assert CORRECTION in fail(desk.chat("b")) and CORRECTION in fail(bob.chat("b"))
    laptop.forget(ids=[new.alias])
    team.sync()
    assert [reread(each, fix).superseded_by for each in (desk, laptop, bob, team.server)] == [None] * 4


def test_a_teammate_is_told_whose_words_a_memory_is(team):
    alice, bob = team.machine("alice"), team.machine("bob")
    alice.remember("Deploys go out on Monday", person=True, type="note", pinned=True)
    alice.remember("The queue is SQS")
    team.sync()
    handed = bob.chat().start()
    assert "(from the teammate @alice) note: Deploys" in handed
    assert "(from an agent of the teammate @alice) The queue" in handed
