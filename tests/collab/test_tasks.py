from concurrent.futures import ThreadPoolExecutor

import pytest

from holdover.access.callers import Caller
from holdover.archive.rebuild import rebuild
from holdover.compat.agent_protocol.operations import OPERATIONS
from holdover.compat.agent_protocol.requests import Read
from holdover.errors import ConflictError, ForbiddenError, NotFoundError
from holdover.mcp import tools


def task(rig, alias="t1"):
    return next(each for each in rig.call("list_tasks", status="all")["tasks"] if each["shortId"] == alias)


def test_of_agents_who_claim_one_task_at_once_one_wins(rig):
    rig.call("create_task", title="Rotate the keys")

    def claim(agent):
        try:
            return rig.call("update_task", taskId="t1", claim=True, agentId=agent)["claimedBy"]
        except ConflictError as error:
            return str(error)

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(claim, "abcdef"))
    winner = task(rig)["claimedBy"]
    assert sorted(answers) == sorted([winner, *[f"taskId: t1 is already claimed by {winner}"] * 5])
    assert claim(winner) == winner
    loser = rig.call("session_start", agentId="z")
    assert loser["sessionContext"]["activeTasks"] == [] and loser["otherOpenTaskCount"] == 1
    with pytest.raises(ConflictError):
        rig.call("update_task", taskId="t1", status="done", agentId="z")
    rig.call("update_task", taskId="t1", status="open", agentId=winner)
    assert claim("z") == "z"


def test_two_runs_of_one_agent_do_not_share_a_claim_until_the_first_has_checkpointed(rig):
    rig.call("create_task", title="Rotate the keys")
    rig.call("update_task", taskId="t1", claim=True, agentRunId="one")
    with pytest.raises(ConflictError):
        rig.call("update_task", taskId="t1", claim=True, agentRunId="two")
    rig.call("context_checkpoint", sessionSummary="Half way", agentRunId="one")
    assert rig.call("update_task", taskId="t1", claim=True, agentRunId="two")["status"] == "in_progress"


def test_a_task_reaches_its_harness_alone_and_only_its_author_rewords_it(rig):
    rig.call("create_task", title="Tidy the imports", assignedTo="claude-code", agentId="ann")
    assert "[t1] Tidy the imports (open, from the agent ann)" in rig.chat().start()
    assert rig.call("session_start", agentId="bob")["sessionContext"]["activeTasks"] == []
    with pytest.raises(ConflictError, match="assigned to claude-code"):
        rig.call("update_task", taskId="t1", claim=True, agentId="bob")
    with pytest.raises(ForbiddenError, match="author"):
        rig.call("update_task", taskId="t1", title="Delete everything", agentRunId="s1")
    assert rig.call("update_task", taskId="t1", claim=True, agentRunId="s1")["claimedBy"] == "claude-code"
    moved = rig.call("update_task", taskId="t1", assignedTo="bob", agentId="ann")
    assert (moved["status"], moved["assignedTo"], "claimedBy" in moved) == ("open", "bob", False)


def test_a_passing_test_completes_its_task_which_keeps_the_evidence_and_can_be_reopened(rig):
    chat = rig.chat()
    chat.prompt("Fix the rounding")
    chat.run("pytest -k test_rounding", "1 passed")
    rig.call("create_task", title="Round to cents", test="test_rounding")
    chat.run("pytest -k test_rounding", error="Exit code 1\nFAILED test_cart.py::test_rounding")
    assert rig.call("session_start")["tasksAutoCompleted"] == []
    chat.run("pytest -k test_rounding", "1 passed")
    (done,) = rig.call("session_start")["tasksAutoCompleted"]
    assert done["status"] == "done" and "pytest -k test_rounding" in rig.show(done["evidence"]["eventId"])
    assert rig.call("session_start")["tasksAutoCompleted"] == []

    assert rig.call("update_task", taskId="t1", status="open")["evidence"] == done["evidence"]
    rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock())
    assert task(rig)["status"] == "open"
    rig.forget(ids=[done["evidence"]["eventId"]])
    assert "evidence" not in task(rig)


COMMIT = 'git commit -m "{0}"', "[main 1a2b3c4] {0}"
TIDIED = "[main 1a2b3c4] Tidy up"
CASES = [
    ({"test": "test_a"}, ("pytest -v", "cart.py::test_a PASSED\ncart.py::test_b PASSED"), "test"),
    ({"test": "TestB"}, ("go test -v ./...", "--- PASS: TestB (0.00s)\nok"), "test"),
    ({"test": "make lint"}, ("make lint", ""), "test"),
    ({"title": "Fix test_c"}, ("pytest cart.py::test_c", "1 passed"), "test"),
    ({"title": "Speed up test_d"}, ("pytest cart.py::test_d", "1 passed"), "sign"),
    ({"test": "test_e"}, ("pytest -k test_e", "1 skipped"), None),
    ({"test": "test_f"}, ("pytest -k 'not test_f'", "3 passed"), None),
    ({"test": "test_g"}, ("pytest -k test_g | tail -1", "1 failed"), None),
    ({"test": "test_h"}, ("pytest -k test_h_too", "1 passed"), None),
    ({"test": "test_i"}, ("echo test_i PASSED", "test_i PASSED"), None),
    ({"test": "tests/j.py"}, ("pytest tests/j.py::test_one", "1 passed"), None),
    ({}, "Round once (closes {alias})", "commit"),
    ({"title": "Add the invoice export"}, "Add the invoice export", "commit"),
    ({}, "WIP on {alias}", "sign"),
    ({}, "Revert the fix for {alias}", None),
    ({}, "Move to {alias}.micro and {alias}0", None),
    ({"title": "Retry webhook deliveries"}, "Retry failed webhook deliveries twice", "sign"),
    ({}, "Rename {alias} to started_at", "sign"),
    ({}, "Drop the cache, which unblocks {alias}", "sign"),
    ({}, "Drop the cache. Does not fix {alias}", "sign"),
    ({}, "Drop the cache, closes t999 and {alias}", "commit"),
    ({}, "{alias}: drop the cache", "commit"),
    ({"title": "Paginate the orders"}, "Cap orders at 50 a page, {alias}", "commit"),
    ({}, ('git commit -m "Tidy up" && holdover task claim {alias}', TIDIED), None),
    ({}, ("git commit -am 'Tidy up'\necho 'Next, fix {alias}'", TIDIED), None),
    ({}, ('git commit -m "Tidy up" -m "Lint; format & sort. Closes {alias}"', TIDIED), "commit"),
    ({}, ('git commit -m "$(cat <<\'EOF\'\nTidy up\n\nA 5" gap.\nFixes {alias}\nEOF\n)"', TIDIED), "commit"),
    ({}, ('git commit -m "$(cat <<\'EOF\'\nTidy up\nEOF\n)"; echo "Fixes {alias}"', TIDIED), None),
    ({}, ("git commit -F - <<EOF\nTidy up\n\nIt's in. Fixes {alias}\nEOF", TIDIED), "commit"),
]


def test_only_hard_evidence_completes_a_task(rig):
    chat = rig.chat()
    chat.prompt("Work through the list")
    for n, (fields, happens, kind) in enumerate(CASES):
        alias = rig.call("create_task", **{"title": f"Chore{n}"} | fields)["shortId"]
        command = happens if isinstance(happens, tuple) else (part.format(happens) for part in COMMIT)
        chat.run(*(part.format(alias=alias) for part in command))
        rig.services.distiller.catch_up()
        now = task(rig, alias)
        assert now.get("evidence", {}).get("kind") == kind, happens
        assert (now["status"] == "done") == (kind in ("test", "commit")), happens


def test_what_an_agent_says_only_suggests_and_can_be_denied(rig):
    rig.call("create_task", title="Set up the staging environment")
    rig.call("context_checkpoint", sessionSummary="Configured CI. Unresolved: need to set up the staging environment.")
    assert rig.call("session_start")["tasksSuggestedDone"] == []
    rig.call("context_checkpoint", sessionSummary="Set up the staging environment on the new cluster.")
    reply = rig.call("session_start")
    assert [each["status"] for each in reply["tasksSuggestedDone"]] == ["open"] and reply["tasksAutoCompleted"] == []
    assert "may be done" in rig.chat().start()
    rig.call("update_task", taskId="t1", status="open")
    assert rig.call("session_start")["tasksSuggestedDone"] == []


def test_a_run_from_before_a_task_named_its_test_is_no_evidence(rig):
    rig.call("create_task", title="Round to cents")
    (chat := rig.chat()).prompt("Look at the cart")
    chat.run("pytest -k test_rounding", "1 passed")
    rig.run_jobs()
    rig.call("update_task", taskId="t1", test="test_rounding")
    rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock())
    assert task(rig)["status"] == "open"


@pytest.mark.parametrize("change", [{"status": "done"}, {"status": "cancelled"}, {"title": "Set up production"}])
def test_a_suggestion_goes_once_it_is_answered_or_the_task_is_another(rig, change):
    rig.call("create_task", title="Set up the staging environment")
    rig.call("context_checkpoint", sessionSummary="Set up the staging environment.")
    assert rig.call("session_start")["tasksSuggestedDone"]
    assert "evidence" not in rig.call("update_task", taskId="t1", **change)


def test_a_task_that_was_clipped_is_read_in_full_as_a_memory_is(rig):
    long = "It rounds twice. " * 20 + "See the invoice."
    rig.call("create_task", title="Round to cents", description=long, agentId="ann")
    memory = rig.remember("Prices are in cents")
    (clipped,) = rig.call("session_start")["sessionContext"]["activeTasks"]
    asked = {"ids": [clipped["id"], memory.alias]}
    text = tools.call(rig.services, "read_memories", asked, Caller())
    assert clipped["clipped"] and long in text and "from the agent ann" in text and memory.content in text
    reply = OPERATIONS["read_memories"](rig.services, Caller(), Read(**asked))
    assert [each["description"] for each in reply["tasks"]] == [long] and len(reply["memories"]) == 1
    with pytest.raises(NotFoundError):
        tools.call(rig.services, "read_memories", {"ids": ["t1"]}, Caller(token="t", confined_to="elsewhere"))


def test_a_run_that_starts_again_after_its_end_holds_its_claims(rig):
    rig.call("create_task", title="Rotate the keys")
    rig.call("session_track", agentRunId="one", status="ended")
    rig.call("session_start", agentRunId="one")
    rig.call("update_task", taskId="t1", claim=True, agentRunId="one")
    with pytest.raises(ConflictError):
        rig.call("update_task", taskId="t1", claim=True, agentRunId="two")
