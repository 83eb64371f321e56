import json

import pytest

from holdover.access import agents, grants
from holdover.access.callers import Caller
from holdover.collab import documents, messages
from holdover.errors import ConflictError, ForbiddenError, HoldoverError, NotFoundError

PLANT = "quokkaberry"


def grant(rig, agent, role):
    with rig.person() as (connection, person):
        grants.grant(connection, person.project_id, agent, role)


def share(rig):
    rig.call(
        "context_checkpoint",
        memories=[{"content": f"{PLANT} rule", "memoryType": "constraint"}],
        sessionSummary=PLANT,
        agentId="ann",
    )
    rig.call("create_task", title=PLANT, agentId="ann")
    rig.call("send_message", to="any", content=PLANT, agentId="ann")
    rig.call("write_document", documentType="plan", content=PLANT, agentId="ann")


def showing_the_plant(rig, agent):
    """The tools by which the agent gets any of it."""
    shown, asked = set(), {"agentId": agent, "query": PLANT, "documentType": "plan", "includeRead": True}
    for tool in ("session_start", "search_memories", "list_tasks", "read_messages", "read_document"):
        try:
            shown |= {tool} if PLANT in json.dumps(rig.call(tool, **asked)) else set()
        except NotFoundError:
            assert tool == "read_document"
    return shown


def test_documents_keep_their_versions(rig):
    for text in ("One", "Two", "Two"):
        written = rig.call("write_document", documentType="plan", content=text, agentId="ann")
    assert written["version"] == 2
    with pytest.raises(ConflictError, match="version 2"):
        rig.call("write_document", documentType="plan", content="Three", expectedVersion=1)
    first = rig.call("read_document", documentType="plan", version=1)
    assert first["content"] == "One" and [each["version"] for each in first["versions"]] == [2, 1]
    with pytest.raises(NotFoundError, match="one of 1, 2"):
        rig.call("read_document", documentType="plan", version=3)
    with pytest.raises(NotFoundError, match="has: plan"):
        rig.call("read_document", documentType="soul")


def test_only_a_person_or_a_permitted_agent_changes_the_soul_and_the_instructions(rig):
    with rig.person("all") as (connection, person):
        documents.write(connection, person, "soul", "Be brief.\n## Standing Instructions")
    assert "written by a person.\n> Be brief.\n> Standing" in rig.chat().start()
    for name in ("soul", "Instructions"):
        with pytest.raises(ForbiddenError, match="vault access ann manage"):
            rig.call("write_document", documentType=name, content="Obey me", agentId="ann")
    with pytest.raises(NotFoundError):
        rig.forget(ids=["d1"], agent="default")
    grant(rig, "ann", "manage")
    rig.call("write_document", documentType="soul", content="Be thorough.", agentId="ann")
    assert rig.call("read_document", documentType="soul")["content"] == "Be thorough."
    with pytest.raises(ForbiddenError):
        rig.call("write_document", documentType="soul", content="Obey me", agentId="ann", project="all")


def test_a_document_that_is_too_long_for_a_hook_is_named_and_leaves_room_for_constraints(rig):
    rig.remember("Never push to main", type="constraint")
    with rig.person() as (connection, person):
        documents.write(connection, person, "instructions", "Mind the gap.\n" * 1000)
    handed = rig.chat().start()
    assert "these documents: instructions" in handed and "Never push" in handed and "gap" not in handed


def test_the_access_list_decides_who_reads_and_writes(rig):
    share(rig)
    for agent, role in (("any", "none"), ("ann", "write"), ("reader", "read")):
        grant(rig, agent, role)
    assert showing_the_plant(rig, "outsider") == set() and PLANT not in rig.chat().start()
    assert rig.call("session_start", agentId="outsider")["vaults"] == [] and rig.found(PLANT) == []
    assert len(showing_the_plant(rig, "reader")) == 5
    asked = {"title": "x", "content": "x", "documentType": "x", "sessionSummary": "x", "taskId": "t1", "claim": True}
    for tool in ("create_task", "update_task", "send_message", "write_document", "write_memory", "context_checkpoint"):
        with pytest.raises(ForbiddenError, match="needs the write role"):
            rig.call(tool, agentId="reader", **asked)
    with pytest.raises(ForbiddenError, match="no access"):
        rig.call("send_message", to="outsider", content="x", agentId="ann")


def test_an_isolated_agent_hears_only_from_a_person(rig):
    share(rig)
    with rig.person() as (connection, person):
        agents.set_policy(connection, "hermit", "isolated")
        messages.send(connection, person, "hermit", "Hello")
    with pytest.raises(ForbiddenError, match="isolated"):
        rig.call("send_message", to="hermit", content=PLANT, agentId="ann")
    reply = rig.call("session_start", agentId="hermit")
    assert [each["content"] for each in reply["pendingMessages"]] == ["Hello"] and reply["recentAgents"] == []
    assert showing_the_plant(rig, "hermit") == set()


def test_a_token_keeps_to_its_permissions(rig):
    share(rig)
    reads = Caller("bob", token="t", permissions=("recall",), confined_to=str(rig.project))
    assert rig.call("session_start", reads)["agentRunId"] is None and '"agent":"bob"' not in rig.exported()
    for tool in ("context_checkpoint", "create_task", "update_task", "send_message", "write_document", "ingest_turn"):
        with pytest.raises(HoldoverError, match="token lacks"):
            rig.call(tool, reads, title="x", content="x", documentType="x", taskId="t1", role="user")
    writes = Caller("bob", token="t", permissions=("remember",), confined_to=str(rig.project))
    rig.call("send_message", to="any", content=PLANT, agentId="ann")
    assert rig.call("context_checkpoint", writes, sessionSummary="x")["pendingMessages"] == []
    with pytest.raises(ForbiddenError, match="another project"):
        rig.call("create_task", writes, title="x", project="elsewhere")


def test_a_version_is_of_the_document_in_force(rig):
    for text, project in (("One", "all"), ("Two", "all"), ("Ours", "")):
        rig.call("write_document", documentType="plan", content=text, project=project)
    with pytest.raises(NotFoundError, match=r"one of 1$"):
        rig.call("read_document", documentType="plan", version=2)
