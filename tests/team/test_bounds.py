"""What stays on a machine, and how far forgetting and withdrawing reach."""

import pytest
from support.team import REPOSITORY, rows_of

from holdover.access import grants
from holdover.access.callers import Caller
from holdover.events import MINUTE
from holdover.mcp import tools
from holdover.memory import edits, format
from holdover.memory.requests import Statement
from holdover.sessions import projects
from holdover.team import repositories, server

PLANT = "quokkaberry7719"


def search(machine, query, session=""):
    caller = Caller(folder=str(machine.project), session=session)
    return tools.call(machine.daemon.services, "memory_search", {"query": query}, caller)


@pytest.mark.parametrize(
    "url",
    [
        "persistent-https://ann:hunter2@code.example.com/acme/shop.git",
        "gcrypt::https://ann:hunter2@code.example.com/acme/shop",
        "https://ann:hunter2/more@code.example.com/acme/shop",
        "https://code.example.com/acme/shop.git?private_token=hunter2",
    ],
)
def test_no_credential_is_part_of_a_repositorys_name(url):
    assert repositories.canonical(url) == REPOSITORY


def test_the_server_hears_of_no_choice_taken_back_no_secret_and_no_search_that_is_private_or_off(team, monkeypatch):
    alice = team.machine("alice")
    alice.leave()
    alice.sync()
    assert REPOSITORY not in rows_of(team.server)

    alice.share()
    asked, answer = [], server.Hub.search
    monkeypatch.setattr(server.Hub, "search", lambda self, each: asked.append(each.search.query) or answer(self, each))
    alice.sync()
    search(alice, f"prices <private>{PLANT}</private>")
    alice.chat().prompt("<private>Look for my salary</private>")
    search(alice, "salary", "s1")
    alice.configure(f'[projects]\noff = ["{alice.project}"]\n')
    search(alice, "totals")
    assert [query.strip() for query in asked] == ["prices"]


def test_a_members_machines_learn_no_folder_from_a_memory_and_forget_what_had_not_arrived(team):
    desk, laptop = team.machine("alice", "sessions"), team.machine("alice")
    (desk.project / "cart.py").write_text("x = 1")
    memory = desk.remember("Totals are rounded in cart.py")
    team.sync()
    edits.pin(laptop.services.memory_service, Caller(person=True), memory.uid, True)
    team.sync()
    assert str(desk.project) not in rows_of(team.server) + rows_of(laptop)
    (here,), (there,) = (each.search("totals").hits for each in (desk, laptop))
    assert here.record.memory.pinned and here.record.memory.details == memory.details and "gone" in there.record.stale

    desk.chat().prompt(f"Pick the {PLANT}")
    desk.remember(f"The {PLANT} is ripe")
    desk.call("create_task", title=f"Sell the {PLANT}")
    desk.sync()
    laptop.time = desk.time
    laptop.forget(text=PLANT)
    laptop.sync()
    desk.sync()
    assert PLANT not in rows_of(team.server) + rows_of(desk) + rows_of(laptop)

    desk.time = laptop.time
    chat = desk.chat("s2")
    chat.prompt("Begin the invoice export")
    chat.prompt("Run the tests again")
    desk.sync()
    desk.forget(ids=[desk.events("s2", kind="prompt")[-1].id])
    desk.sync()
    chat.prompt("Run the tests again")
    desk.sync()
    assert "Run the tests again" in desk.texts("prompt", "s2") and "Run the tests again" in rows_of(team.server)


def test_a_teammates_memory_is_theirs_to_reword_and_can_be_forgotten_by_its_id(team):
    alice, bob = team.machine("alice"), team.machine("bob")
    alice.chat().prompt("From now on, never commit generated files.")
    team.sync()
    (hit,) = bob.search("generated files", kinds=["memory"]).hits
    assert format.as_hit(hit)["speaker"] == format.as_memory(hit.record.memory)["who"] == "@alice"
    edits.reword(
        alice.services.memory_service, Caller(person=True), hit.record.uid, Statement(content="Never commit lockfiles")
    )
    team.sync()
    assert bob.found("lockfiles") == ["Never commit lockfiles"]

    memory = alice.remember(f"The {PLANT} is ripe")
    team.sync()
    bob.forget(ids=[memory.uid])
    assert not bob.found(PLANT)
    team.server.forget(ids=[memory.uid])
    alice.sync()
    assert not alice.found(PLANT)

    # What the server derives from sessions of its own stays with their agent.
    team.server.remember("Prices are kept in cents", project="shop")
    with team.server.services.database.write() as connection:
        place = team.server.services.journal.workspaces.locate(str(team.server.project))
        projects.ensure(connection, place, projects.described(connection, projects.named(connection, "shop")).uid)
    team.server.chat().prompt(f"From now on, never sell a {PLANT}.")
    team.server.time += MINUTE
    team.server.run_jobs()
    alice.sync()
    assert team.server.found(PLANT, kinds=["memory"]) and alice.found("prices") and PLANT not in rows_of(alice)


def test_a_member_who_leaves_keeps_no_quotation_gets_all_back_and_can_search_without_writing(team):
    alice, bob = team.machine("alice", "sessions"), team.machine("bob")
    task = alice.call("create_task", title=f"Pick the {PLANT}")["id"]
    team.sync()
    assert PLANT in bob.chat().start()
    bob.call("update_task", taskId=task, claim=True)
    bob.sync()
    bob.leave()
    bob.sync()
    left = rows_of(bob)
    bob.share()
    bob.sync()
    assert [each["id"] for each in bob.call("list_tasks")["tasks"]] == [task] and PLANT not in left

    alice.chat().prompt(f"Pick the {PLANT}")
    alice.sync()
    with team.server.services.database.write() as connection:
        grants.grant(connection, projects.named(connection, "shop"), "bob", "read")
    bob.remember("This will be refused")
    assert not bob.daemon.sync_worker.refresh(30, sending=True)
    assert "[@alice]" in search(bob, PLANT)
