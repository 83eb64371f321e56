"""The server removes what a machine does not share, even if it has missed the withdrawal itself."""

import pytest
from sqlalchemy import delete
from support.team import rows_of

from holdover.store import changes


@pytest.mark.databases("sqlite", "postgresql")
@pytest.mark.parametrize("withdrawn", ["sessions", "everything"])
def test_it_needs_no_list_of_the_records(team, withdrawn):
    alice, bob = team.machine("alice", "sessions"), team.machine("bob", "sessions")
    alice.chat().prompt("Pick the quokkaberries")
    alice.remember("The medlars are ripe")
    bob.chat().prompt("Weigh the quinces")
    team.sync()
    if withdrawn == "sessions":
        alice.share("memories")
    else:
        alice.leave()
    with alice.services.database.write() as connection:
        connection.execute(delete(changes.changes))
    alice.sync()
    team.server.run_jobs()
    held = rows_of(team.server)
    assert "quokkaberries" not in held and "quinces" in held and ("medlars" in held) == (withdrawn == "sessions")
