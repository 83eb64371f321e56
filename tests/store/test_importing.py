import pytest

from holdover.store import import_priority

pytestmark = pytest.mark.databases("sqlite")


def test_an_import_rests_between_writes_only_once_a_hook_has_come(rig, monkeypatch):
    database, rests = rig.services.database, []
    monkeypatch.setattr(import_priority.time, "sleep", rests.append)

    def rests_after_a_write():
        rests.clear()
        with database.write():
            pass
        return bool(rests)

    with import_priority.giving_way(database):
        assert not rests_after_a_write()
        rig.chat().prompt("Go on")
        assert rests_after_a_write()
    assert not rests_after_a_write()


def test_the_daemon_leaves_indexing_to_an_import_and_not_to_one_that_was_killed(rig):
    with import_priority.giving_way(rig.services.database):
        assert "index" not in rig.daemon._quick_now() and "roll" in rig.daemon._quick_now()
    (rig.services.home.path / "holdover.db.importing").touch()
    assert "index" in rig.daemon._quick_now()
