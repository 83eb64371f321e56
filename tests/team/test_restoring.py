"""A machine's or the server's store that goes back in time."""

import pytest
from support.team import rows_of

from holdover.cli import backups
from holdover.daemon.service import Service
from holdover.daemon.wiring import wire
from holdover.store import files

PLANT = "quokkaberry7719"


def backed_up(rig):
    files.copy(rig.home.database, path := rig.folder / "backup.db")
    return path


def reopen(rig):
    rig.service = Service(wire(rig.home, clock=rig.clock))


@pytest.fixture
def restore(monkeypatch):
    def restore(rig, path):
        rig.close()
        monkeypatch.setenv("HOLDOVER_HOME", str(rig.home))
        backups.restore(path)
        reopen(rig)

    return restore


def test_a_restore_does_not_share_again_what_was_withdrawn(team, restore):
    alice = team.machine("alice")
    alice.remember(f"The {PLANT} is ripe")
    path = backed_up(alice)
    alice.sync()
    alice.leave()
    alice.sync()
    restore(alice, path)
    alice.remember(f"The {PLANT} is sold")
    alice.sync()
    assert PLANT not in rows_of(team.server) and alice.standing()["projects"] == []


def test_what_was_sent_since_the_backup_comes_back_and_can_be_withdrawn(team, restore):
    alice = team.machine("alice", None)
    path = backed_up(alice)
    alice.share("sessions")
    alice.chat().prompt(f"Pick the {PLANT}")
    alice.remember(f"The {PLANT} is ripe")
    alice.sync()
    restore(alice, path)
    alice.sync()
    assert alice.texts("prompt") == [f"Pick the {PLANT}"] and alice.found("ripe")
    alice.leave()
    alice.sync()
    assert PLANT not in rows_of(team.server) and alice.found("ripe")


def test_a_laptop_that_began_as_a_backup_of_another_hears_from_it(team, restore):
    desk, laptop = team.machine("alice", None), team.machine("alice", None)
    restore(laptop, backed_up(desk))
    for machine in (desk, laptop):
        machine.share()
    desk.remember("Prices are kept in cents")
    team.sync()
    assert laptop.found("prices") == ["Prices are kept in cents"]


def test_a_server_that_went_back_unawares_gets_all_again_and_forgets_again(team):
    alice, bob = team.machine("alice", "sessions"), team.machine("bob")
    alice.chat().prompt(f"Pick the {PLANT}")
    alice.remember(f"The {PLANT} is ripe")
    alice.sync()
    path = backed_up(team.server)
    bob.remember("Prices are kept in cents")
    alice.forget(text=PLANT)
    for fruit in ("Apples", "Pears", "Plums", "Figs", "Dates", "Limes", "Melons", "Grapes"):
        alice.remember(f"{fruit} are sold by weight")
    team.sync()
    team.stop()
    team.server.close()
    files.remove(team.server.home.database)
    files.copy(path, team.server.home.database)  # As `pg_restore` does, without Holdover.
    reopen(team.server)
    team.start(team.server)
    alice.remember("Nuts are sold by the bag")
    team.sync()
    assert "kept in cents" in (held := rows_of(team.server)) and PLANT not in held
    assert bob.found("nuts") and not bob.found(PLANT)
