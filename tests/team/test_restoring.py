"""A machine's or the server's store that goes back in time."""

from dataclasses import replace

import pytest
from sqlalchemy import update
from support.claude import files_holding
from support.team import rows_of

from holdover.app.wiring import wire
from holdover.cli import backups
from holdover.daemon.service import Daemon
from holdover.errors import HoldoverError
from holdover.store import files, schema
from holdover.team import link

pytestmark = pytest.mark.databases("sqlite")

PLANT = "quokkaberry7719"


def backed_up(rig):
    files.copy(rig.home.database, path := rig.folder / "backup.db")
    return path


def reopen(rig):
    rig.daemon = Daemon(wire(rig.home, clock=rig.clock))


@pytest.fixture
def restore(monkeypatch):
    def restore(rig, path):
        rig.close()
        monkeypatch.setenv("HOLDOVER_HOME", str(rig.home))
        backups.restore(path)
        reopen(rig)

    return restore


def test_a_restore_gets_back_what_was_sent_since_and_does_not_share_again_what_was_withdrawn(team, restore):
    alice = team.machine("alice", None)
    path = backed_up(alice)
    alice.share("sessions")
    alice.chat().prompt(f"Pick the {PLANT}")
    alice.remember(f"The {PLANT} is ripe")
    alice.sync()
    restore(alice, path)
    alice.sync()
    assert alice.texts("prompt") == [f"Pick the {PLANT}"] and alice.found("ripe")
    path.unlink()
    path = backed_up(alice)
    alice.leave()
    alice.sync()
    assert PLANT not in rows_of(team.server) and alice.found("ripe")
    restore(alice, path)
    alice.remember(f"The {PLANT} is sold")
    alice.sync()
    assert PLANT not in rows_of(team.server) and alice.standing()["projects"] == []


def test_a_laptop_seeded_from_a_backup_and_a_repaired_store_both_get_what_they_lack(team, restore, monkeypatch):
    desk, laptop = team.machine("alice", None), team.machine("alice", None)
    restore(laptop, backed_up(desk))
    for machine in (desk, laptop):
        machine.share()
    desk.remember("Prices are kept in cents")
    team.sync()
    assert laptop.found("prices") == ["Prices are kept in cents"]

    with desk.services.database.write() as connection:
        connection.execute(update(schema.memories).values(details="{"))
    desk.close()
    monkeypatch.setenv("HOLDOVER_HOME", str(desk.home))
    backups.repair()
    reopen(desk)
    assert not desk.found("prices")
    desk.sync()
    assert desk.found("prices") == ["Prices are kept in cents"]


def go_back_unawares(team, path):
    """Replace the server's store as `pg_restore` does, without Holdover."""
    team.stop()
    team.server.close()
    files.remove(team.server.home.database)
    files.copy(path, team.server.home.database)
    reopen(team.server)
    team.start(team.server)


def test_restoring_a_server_leaves_out_what_was_withdrawn_since(team, restore):
    alice, bob = team.machine("alice", "sessions"), team.machine("bob")
    alice.chat().prompt(f"Pick the {PLANT}")
    alice.remember(f"The {PLANT} is ripe")
    bob.remember("Prices are kept in cents")
    team.sync()
    path = backed_up(team.server)
    alice.leave()
    alice.sync()
    team.stop()
    restore(team.server, path)
    team.start(team.server)
    assert PLANT not in (held := rows_of(team.server)) and "kept in cents" in held


@pytest.mark.parametrize("withdrawn", ["sessions", "everything"])
def test_a_machine_withdraws_again_from_a_server_that_went_back(team, withdrawn):
    desk, laptop, bob = team.machine("alice", "sessions"), team.machine("alice", "sessions"), team.machine("bob")
    desk.chat().prompt(f"Pick the {PLANT}")
    desk.remember("The medlars are ripe")
    laptop.chat("s2").prompt("Weigh the quinces")
    laptop.remember("Prices are kept in cents")
    team.sync()
    path = backed_up(team.server)
    if withdrawn == "sessions":
        desk.share("memories")
    else:
        desk.leave()
    team.sync()
    go_back_unawares(team, path)
    bob.sync()
    team.sync()
    team.server.run_jobs()
    assert not files_holding(team.server.home.path, PLANT) and PLANT not in rows_of(laptop)
    assert bool(bob.found("medlars")) == (withdrawn == "sessions")
    assert "Weigh the quinces" in rows_of(team.server) and bob.found("prices")
    assert desk.texts("prompt") == [f"Pick the {PLANT}"] and desk.found("medlars")


def test_what_is_shared_again_is_no_longer_withdrawn(team):
    alice = team.machine("alice", "sessions")
    alice.chat().prompt(f"Pick the {PLANT}")
    alice.sync()
    alice.leave()
    alice.sync()
    alice.share("sessions")
    team.sync()
    assert PLANT in rows_of(team.server)


def test_a_withdrawal_that_the_token_may_not_repeat_is_reported(team):
    alice = team.machine("alice")
    alice.remember(f"The {PLANT} is ripe")
    alice.sync()
    path = backed_up(team.server)
    alice.leave()
    alice.sync()
    go_back_unawares(team, path)
    _, secret = team.token("alice", permissions=("recall", "remember"))
    link.save(alice.home.path, replace(link.load(alice.home.path), token=secret))
    with pytest.raises(HoldoverError, match="still has 1 record that you withdrew"):
        alice.sync()


def test_a_server_that_went_back_unawares_gets_all_again_and_forgets_again(team):
    alice, bob = team.machine("alice", "sessions"), team.machine("bob")
    alice.chat().prompt(f"Pick the {PLANT}")
    alice.remember(f"The {PLANT} is ripe")
    alice.remember("My desk is by the window")
    alice.sync()
    path = backed_up(team.server)
    alice.remember("My desk is by the window", visibility="private")
    bob.remember("Prices are kept in cents")
    alice.forget(text=PLANT)
    for fruit in ("Apples", "Pears", "Plums", "Figs", "Dates", "Limes", "Melons", "Grapes"):
        alice.remember(f"{fruit} are sold by weight")
    team.sync()
    go_back_unawares(team, path)
    alice.remember("Nuts are sold by the bag")
    team.sync()
    assert "kept in cents" in (held := rows_of(team.server)) and PLANT not in held
    assert bob.found("nuts") and not bob.found(PLANT)
    assert "by the window" not in held and alice.search("window").hits[0].record.memory.private
