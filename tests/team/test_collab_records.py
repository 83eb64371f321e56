"""Tasks and messages between members."""

import json

import pytest
from support.claude import repository
from support.team import rows_of

from holdover.access.callers import Caller
from holdover.collab import messages
from holdover.errors import ConflictError, ForbiddenError, HoldoverError
from holdover.mcp import tools


@pytest.fixture
def three(team):
    machines = [team.machine(name) for name in ("alice", "bob", "carol")]
    task = machines[0].call("create_task", title="Round the totals")
    team.sync()
    return *machines, task["id"]


def the_task(machine):
    (task,) = machine.call("list_tasks", status="all")["tasks"]
    return task


def test_a_message_reaches_its_teammate_once_with_its_sender_and_nobody_else(team, three):
    alice, bob, carol, _ = three
    with alice.person() as (connection, actor):
        messages.send(connection, actor, "@bob", "Leave the ledger alone")
        messages.send(connection, actor, "any", "A note for my own agents")
    team.sync()
    chat = bob.chat()
    assert 'From the teammate @alice, just now: "Leave the ledger alone"' in chat.prompt("Go on with the work")
    assert "ledger" not in chat.prompt("And on") and "my own agents" not in rows_of(bob)
    team.sync()
    assert "ledger alone" not in rows_of(carol)
    with alice.person() as (connection, actor):
        assert {each.read_by for each in messages.listing(connection, actor, 5)} == {"", "@bob/claude-code"}


def test_a_teammate_cannot_be_addressed_from_a_project_that_is_not_shared(three):
    alice = three[0]
    other = Caller(folder=str(repository(alice.folder / "other")))
    with pytest.raises(HoldoverError, match="holdover share"):
        alice.call("send_message", other, to="@bob", content="Hello")


def test_of_two_claims_made_apart_the_first_to_reach_the_server_stands(team, three):
    alice, bob, carol, task = three
    for machine in (carol, bob):
        machine.call("update_task", taskId=task, claim=True)
    alice.call("update_task", taskId=task, title="Round the totals to cents")
    bob.sync()
    team.sync()
    assert [the_task(each)["claimedBy"] for each in (alice, bob, carol)] == ["@bob", "default", "@bob"]
    assert {the_task(each)["title"] for each in (alice, bob, carol)} == {"Round the totals to cents"}


def test_with_the_server_there_the_loser_of_a_claim_is_told_at_once(three):
    _, bob, carol, task = three

    def claim(machine):
        asked = {"taskId": task, "claim": True}
        return tools.call(machine.daemon.services, "update_task", asked, Caller(folder=str(machine.project)))

    assert json.loads(claim(bob))["status"] == "in_progress"
    with pytest.raises(ConflictError, match="claimed by @bob"):
        claim(carol)


def test_work_that_was_done_apart_stays_done(team, three):
    alice, bob, carol, task = three
    bob.call("update_task", taskId=task, claim=True)
    bob.sync()
    carol.call("update_task", taskId=task, status="done")
    team.sync()
    assert {the_task(each)["status"] for each in (alice, bob, carol)} == {"done"}


def test_a_task_for_a_teammate_is_in_their_start_and_only_its_author_rewords_it(team, three):
    alice, bob, carol, task = three
    alice.call("update_task", taskId=task, assignedTo="@bob")
    team.sync()
    assert "Round the totals (open, from the agent @alice)" in bob.chat().start()
    assert "Round the totals" not in carol.chat().start()
    with pytest.raises(ForbiddenError, match="only the task's author"):
        bob.call("update_task", taskId=task, title="Something else")
