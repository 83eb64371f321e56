"""Commits stay on the machine that read them."""

import pytest
from support.history import commit, stored, visit

pytestmark = pytest.mark.usefixtures("with_history")


def test_commits_are_not_sent_whether_they_were_read_before_or_after_the_sharing(team, rig):
    ada, bo = team.machine("ada"), team.machine("bo", "sessions")
    commit(ada, "Read before the sharing")
    visit(ada)
    ada.share("sessions")
    commit(ada, "Read after the sharing")
    visit(ada)
    ada.remember("Sharing works")
    team.sync()
    assert len(stored(ada)) == 2
    assert bo.found("sharing") == ["Sharing works"]
    assert stored(rig) == stored(bo) == []
    ada.leave()
    team.sync()
    assert len(stored(ada)) == 2
