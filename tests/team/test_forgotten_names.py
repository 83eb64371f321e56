"""A text that is forgotten in a branch's or a folder's name goes from the server and from the other machines."""

import pytest
from support.claude import files_holding, git
from support.team import rows_of

from holdover.store import files

PLANT = "quokkaberry7719"


@pytest.mark.parametrize("where", ["desk", "laptop", "server"])
@pytest.mark.parametrize("place", ["branch", "folder"])
def test_it_goes_everywhere_from_wherever_it_is_forgotten(team, place, where):
    desk, laptop = team.machine("alice", "sessions"), team.machine("alice", "sessions")
    chat = desk.chat()
    chat.prompt("Tidy up the checkout code")
    if place == "branch":
        git(desk.project, "checkout", "-q", "-b", f"feature/{PLANT}")
    else:
        chat.cwd = str(desk.project / PLANT)
    chat.run("date", "Monday")
    chat.reply("It is tidy.")
    team.sync()
    stores = {"desk": desk, "laptop": laptop, "server": team.server}
    assert all(PLANT in rows_of(store) for store in stores.values())
    if not team.server.services.database.is_shared:
        files.copy(team.server.home.database, team.server.home.backups / "nightly.db")
    stores[where].forget(text=PLANT)
    team.sync()
    for store in stores.values():
        store.run_jobs()
        assert PLANT not in (held := rows_of(store)) and "It is tidy." in held
        assert not files_holding(store.home.path, PLANT)
    assert not desk.standing()["projects"][0]["waiting"]
