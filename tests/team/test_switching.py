"""Connecting to another server while forgettings still wait for the first."""

import pytest
from support.rig import Rig
from support.team import Team, rows_of

from holdover.cli import team as commands
from holdover.errors import HoldoverError
from holdover.team import link

PLANT = "quokkaberry7719"


@pytest.fixture
def other(tmp_path):
    server = Rig(tmp_path / "other")
    other = Team(tmp_path / "other", server)
    yield other
    other.close()
    server.close()


@pytest.fixture
def alice(team):
    return team.machine("alice")


@pytest.fixture
def connect(alice, monkeypatch):
    """Run `holdover connect` in Alice's home, which starts no daemon."""
    monkeypatch.setenv("HOLDOVER_HOME", str(alice.home))
    monkeypatch.setattr("holdover.daemon.control.start", lambda home: None)

    def connect(to, **options):
        monkeypatch.setenv("HOLDOVER_TOKEN", to.token("alice")[1])
        commands.connect(to.url, **options)

    return connect


@pytest.fixture(autouse=True)
def waiting_forgetting(team, alice, connect):
    connect(team)
    alice.share()
    alice.remember(f"The {PLANT} is ripe")
    alice.sync()
    alice.forget(text=PLANT)
    assert PLANT in rows_of(team.server)


def test_it_is_delivered_before_the_switch(team, other, alice, connect):
    connect(other)
    assert PLANT not in rows_of(team.server) and link.load(alice.home.path).url == other.url


@pytest.mark.parametrize("obstacle", ["away", "disconnected"])
def test_the_switch_is_refused_until_it_can_be_delivered(team, other, alice, connect, obstacle):
    team.stop()
    if obstacle == "disconnected":
        commands.disconnect()
    with pytest.raises(HoldoverError, match=f"{team.url} still has 1 record .*--abandon"):
        connect(other)
    team.start(team.server)
    connect(team)
    connect(other)
    assert PLANT not in rows_of(team.server)


def test_a_server_that_is_gone_can_be_abandoned(team, other, alice, connect, capsys):
    team.stop()
    connect(other, abandon=True)
    assert "still has 1 record" in capsys.readouterr().err and link.load(alice.home.path).url == other.url
    team.start(team.server)
