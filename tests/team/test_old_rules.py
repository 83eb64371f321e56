"""What a person did to a rule under the first release holds for the team."""

from support.old_rules import EXPECTED, FORGOTTEN, PINNED, SUPERSEDED, UNTOUCHED, import_and_rebuild, rules

from holdover.archive.rebuild import rebuild


def test_markers_pins_and_supersessions_survive_a_sync(team):
    laptop, desktop = team.machine("alice", None), team.machine("alice", "sessions")
    bob = team.machine("bob")
    import_and_rebuild(laptop)
    laptop.share("sessions")
    team.sync()
    rebuild(desktop.services.database, desktop.services.journal.workspaces, desktop.clock())
    team.sync()
    assert rules(laptop) == rules(desktop) == EXPECTED
    shared = {text for text, state in rules(bob) if state != "superseded"}
    assert shared & {FORGOTTEN, PINNED, SUPERSEDED, UNTOUCHED} == {PINNED, UNTOUCHED}
