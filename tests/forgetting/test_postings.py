"""Tasks, messages and documents keep the promises that memories do."""

import json
from contextlib import closing

import pytest
from support.claude import files_holding
from support.rig import Rig

from holdover.access import agents, grants
from holdover.archive import export
from holdover.archive.rebuild import rebuild
from holdover.ingest import catch_up
from holdover.store import files

PLANT = "quokkaberry"


def share(rig, text=PLANT, run="r"):
    rig.call("create_task", title="Look into it", description=text, agentRunId=run)
    rig.call("send_message", to="user", content=text, agentRunId=run)
    rig.call("write_document", documentType="plan", content=text, agentRunId=run)


def read_back(rig, exported):
    (path := rig.folder / "export.jsonl").write_text(exported)
    with catch_up.open_lines(rig.services, path) as lines:
        assert export.read_export(rig.services.database, rig.services.journal, lines, lambda _: None).broken == 0


def test_private_spans_and_secrets_are_not_kept(rig):
    key = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    share(rig, f"Use <private>{PLANT}</private> {key} today")
    rig.call("update_task", taskId="t1", title=f"See <private>{PLANT}</private>", test=key)
    rig.chat().run(f'holdover message any "{PLANT}"', "Left msg2")
    assert files_holding(rig.home.path, "today")
    assert not files_holding(rig.home.path, PLANT) and not files_holding(rig.home.path, key)


@pytest.mark.parametrize("by", ["text", "session", "project_id", "until", "ids"])
def test_forgetting_reaches_them_in_backups_and_keeps_them_out_of_imports(rig, by):
    share(rig)
    values = {"text": PLANT.upper(), "session": rig.session("r"), "project_id": 1, "until": rig.clock()}
    if by != "project_id":
        share(rig, "Harmless", "later")
    exported = rig.exported()
    files.copy(rig.services.database.path, rig.home.backups / "earlier.db")
    rig.forget(**{by: values.get(by, ["t1", "msg1", "d1"])})
    assert not files_holding(rig.home.path, PLANT)
    read_back(rig, exported)
    assert PLANT not in rig.exported() and rig.exported().count("Harmless") == 3 * (by != "project_id")


def test_forgetting_the_session_that_reworded_a_task_takes_it(rig):
    rig.call("create_task", title="Look into it", agentRunId="first")
    rig.call("update_task", taskId="t1", description=PLANT, agentRunId="second")
    rig.forget(session=rig.session("second"))
    assert not files_holding(rig.home.path, PLANT)


def test_they_survive_a_rebuild_and_a_move_to_another_store(rig, tmp_path):
    def shared(store):
        return [line for line in store.exported().splitlines() if json.loads(line)["record"] in kinds]

    kinds = ("task", "message", "document", "vault", "agent")
    share(rig)
    share(rig, "Second")
    with rig.person() as (connection, person):
        grants.grant(connection, person.project_id, "ann", "manage")
        agents.set_label(connection, "ann", "Release bot")
    with closing(Rig(tmp_path / "other")) as other:
        read_back(other, rig.exported())
        chat = rig.chat()
        chat.prompt("Finish it")
        chat.run('git commit -m "Close t1"', "[main 1a2b3c4] Close t1")
        rig.run_jobs()
        before = shared(rig)
        rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock())
        for _ in range(2):
            read_back(other, rig.exported())
        assert shared(other) == shared(rig) == before and len(before) == 8 and "Close t1" in before[2]
        assert all(json.loads(line)["origin"] == rig.services.database.origin for line in before[2:])


@pytest.fixture
def other(tmp_path):
    with closing(Rig(tmp_path / "other")) as store:
        yield store


def test_agents_still_know_each_other_after_a_move(rig, other):
    for agent in ("ann", "default"):
        rig.call("write_memory", content=f"The rule of {agent}", memoryType="constraint", agentId=agent)
    with rig.person() as (connection, _):
        agents.register(connection, "bob")
    read_back(other, rig.exported())
    assert other.call("send_message", to="bob", content="Hello", agentId="eve")["to"] == "bob"
    start = other.call("session_start", agentId="bob", project=str(rig.project))
    assert {each["agentId"] for each in start["sessionContext"]["constraints"]} == {"ann", "default"}


def test_an_import_does_not_end_an_isolation_or_replace_a_label(rig, other):
    for store, label, policy in ((rig, "Theirs", "shared"), (other, "Ours", "isolated")):
        with store.person() as (connection, _):
            agents.set_label(connection, "ann", label)
            agents.set_policy(connection, "ann", policy)
    read_back(other, rig.exported())
    assert '"name":"ann","read_policy":"isolated","label":"Ours"' in other.exported()


def test_an_older_version_from_an_import_does_not_come_into_force(rig, other):
    rig.call("write_document", documentType="plan", content="Old", project="all")
    other.time = rig.time
    for text in ("Newer", "Newest"):
        other.call("write_document", documentType="plan", content=text, project="all")
    read_back(other, rig.exported())
    read = [other.call("read_document", documentType="plan", version=n)["content"] for n in (1, 2, 3, None)]
    assert read == ["Old", "Newer", "Newest", "Newest"]


def test_a_commit_in_another_store_names_none_of_our_tasks_by_its_short_id(rig, other):
    other.call("create_task", title="Ours", project=str(rig.project))
    rig.time = other.time
    rig.call("create_task", title="Theirs")
    (chat := rig.chat()).prompt("Finish it")
    chat.run('git commit -m "Close t1"', "[main 1a2b3c4] Close t1")
    rig.run_jobs()
    read_back(other, rig.exported())
    other.services.distiller.catch_up()
    listed = other.call("list_tasks", status="all", project="all")["tasks"]
    assert {each["title"]: each["status"] for each in listed} == {"Ours": "open", "Theirs": "done"}
